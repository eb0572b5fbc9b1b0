"""`grainsort build`: a model's Verilog, board project and bitstream."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grainsort.cli import options
from grainsort.cli.console import note, print_json, warn
from grainsort.files import refuse_overwrite


@click.command()
@options.model
@click.option("-o", "--output", metavar="DIR", required=True, type=options.PATH, help="Write here.")
@options.core
@click.option("--board", metavar="NAME", default="pynq-z2", show_default=True, help="The board.")
@click.option(
    "--toolchain",
    type=click.Choice(["vivado", "open"], case_sensitive=False),
    help="Go on to a bitstream, which takes minutes.  [default: only write the files]",
)
@click.option(
    "--clock",
    metavar="MHZ",
    type=click.IntRange(1, 500),
    default=100,
    show_default=True,
    help="Unrolled core: place its pipeline registers for this clock.",
)
@click.option(
    "--dsps",
    metavar="N",
    type=click.IntRange(0, 220),
    default=0,
    show_default=True,
    help="Unrolled core: how many weights may take a DSP.",
)
@click.option("--line", is_flag=True, help="Build the whole sorting line around the core.")
@click.option(
    "--valve-pin",
    "valve_pins",
    metavar="PIN",
    multiple=True,
    help="With --line: a valve's package pin; once for each.  [default: four on Pmod B]",
)
@options.as_json
def command(
    model_path: Path,
    output: Path,
    core: str | None,
    board: str,
    toolchain: str | None,
    clock: int,
    dsps: int,
    line: bool,
    valve_pins: tuple[str, ...],
    as_json: bool,
) -> None:
    """Generate a model's Verilog, its manifest and the Vivado project.

    The open toolchain (Yosys and nextpnr) estimates area and clock, and makes a bitstream of the
    unrolled core. No bitstream of either toolchain has yet been run on a board.
    """
    from grainsort.hdl.building import build
    from grainsort.hdl.line.project import build_line
    from grainsort.hdl.unrolled import Target
    from grainsort.hdl.vivado import COMMAND_LINE
    from grainsort.runtime import Model
    from grainsort.runtime.bitstream import BITSTREAM, MANIFEST

    model = Model.load(model_path)
    refuse_overwrite(output / MANIFEST, model_path)
    target = Target(clock, dsps)
    if valve_pins and not line:
        raise click.UsageError("--valve-pin needs --line")
    if line and target != Target():
        raise click.UsageError(
            "the line runs at 100 MHz with no DSPs; leave out --clock and --dsps"
        )
    if line:
        result = build_line(
            model, output, core=core, board=board, toolchain=toolchain, valve_pins=valve_pins
        )
    else:
        result = build(model, output, core=core, board=board, toolchain=toolchain, target=target)
    if as_json:
        print_json(result)
    else:
        click.echo("\n".join(_describe(result, output, chosen=core is None)))
    if not result["made"]:
        untrusted = "line's pins" if line else "engine's DSPs"
        reason = {
            "vivado": "Vivado is not on the PATH. ",
            "open": f"The open tools cannot be trusted with the {untrusted} and block RAM. ",
        }.get(toolchain or "", "")
        note(f"{reason}To make the bitstream, run in {output}: {COMMAND_LINE}")
        if (output / BITSTREAM).exists():
            warn([f"{output / BITSTREAM} is from an earlier build"])


def _describe(result: dict[str, Any], output: Path, chosen: bool) -> Iterator[str]:
    from grainsort.runtime.bitstream import UNTRIED

    pace = "clock" if result["interval_cycles"] == 1 else f"{result['interval_cycles']} cycles"
    why = ", which suits this model," * chosen
    yield (
        f"Wrote the {result['core']} core{why} to {output}: latency {result['latency_cycles']} "
        f"cycles, a kernel every {pace} (simulated)"
    )
    if line := result.get("line"):
        yield f"The project holds the whole line, with valves on {', '.join(line['valves'])}"
    if "resources" in result:
        yield (
            f"With {'the line' if line else 'its shell'}: "
            + "{luts:,} LUTs, {flip_flops:,} flip-flops, {dsps} DSPs, "
            "{block_rams:g} block RAMs; ".format(**result["resources"])
            + f"{result['fmax_mhz']:g} MHz ({result['fmax_basis']})"
        )
    if result["made"]:
        clock = result.get("bitstream", result)["clock_mhz"]
        yield f"Bitstream for {clock:g} MHz: {output / result['made'][0]} ({UNTRIED})"
        first = "line fire MODEL --valve 1" if line else "selftest"
        yield f"Copy {output} to the board, and run there: grainsort {first} --bitstream DIR"
