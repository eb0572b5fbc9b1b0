from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grainsort.cli.console import note, print_json, warn
from grainsort.cli.options import command_for
from grainsort.commands.build import BuildOptions, build


@command_for(build)
def command(options: BuildOptions, as_json: bool) -> None:
    from grainsort.hdl.vivado import COMMAND_LINE
    from grainsort.runtime.bitstream import BITSTREAM

    result, output = build(options), options.output
    if as_json:
        print_json(result)
    else:
        click.echo("\n".join(_describe(result, output, chosen=options.core is None)))
    if not result["made"]:
        untrusted = "line's pins" if options.line else "engine's DSPs"
        reason = {
            "vivado": "Vivado is not on the PATH. ",
            "open": f"The open tools cannot be trusted with the {untrusted} and block RAM. ",
        }.get(options.toolchain or "", "")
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
