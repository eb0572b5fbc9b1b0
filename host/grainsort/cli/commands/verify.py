"""`grainsort verify`: the cocotb regression for a model's hardware."""

from dataclasses import replace
from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import note, print_json
from grainsort.errors import InputError


@click.command()
@options.model
@options.core
@click.option(
    "--sim",
    "simulator",
    type=click.Choice(["icarus", "verilator"], case_sensitive=False),
    default="icarus",
    show_default=True,
    help="The simulator.",
)
@click.option(
    "--vectors",
    type=click.IntRange(1, 1_000_000),
    help="How many inputs.  [default: 1,000, and those that reach every table entry]",
)
@click.option("--data", type=options.PATH, help="Take the real inputs from this table or folder.")
@click.option(
    "--rtl",
    metavar="DIR",
    type=options.PATH,
    help="Check the Verilog that `build` wrote here, in place of fresh Verilog.",
)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=options.PATH,
    help="For JUnit XML, logs and waveforms.  [default: MODEL's name + -verify]",
)
@options.seed
@options.as_json
def command(
    model_path: Path,
    core: str | None,
    simulator: str,
    vectors: int | None,
    data: Path | None,
    rtl: Path | None,
    output: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Compare every output bit of the generated Verilog with numpy, under cocotb."""
    from grainsort.data.load import load_for_model
    from grainsort.hdl.project import Hardware
    from grainsort.runtime import Model
    from grainsort.sim.stimulus import stimulus
    from grainsort.sim.verification import verify

    model = Model.load(model_path)
    real = model.training.examples.reshape(-1, len(model.features))
    if data:
        real = load_for_model([data], model.features, model.imaging).features
    codes = stimulus(model.datapath, model.scaling.codes(real), vectors, seed)
    hardware = Hardware.of(model.datapath, core)
    if rtl:
        hardware = replace(hardware, verilog={top: _read(rtl, top) for top in hardware.verilog})
    name = hardware.core.name.lower()
    note(f"Running {len(codes):,} vectors through the {name} core in {simulator}")
    output = output or Path(f"{model_path.stem}-verify")
    verdict = verify(hardware, codes, output, simulator=simulator, seed=seed)

    if as_json:
        paths = {"junit": str(verdict.junit), "waveforms": list(map(str, verdict.waveforms))}
        print_json({**vars(verdict), **paths, "core": name, "sim": simulator, "basis": "simulated"})
    else:
        click.echo(
            f"{verdict.vectors:,} vectors, {verdict.mismatches:,} mismatches; "
            f"{len(verdict.failures)} of {verdict.tests} tests failed (simulated)\n"
            f"JUnit XML: {verdict.junit}"
        )
    if verdict.failures:
        raise click.ClickException(
            "\n  ".join([f"the hardware of {model_path} failed:", *verdict.failures])
            + f"\nSee {', '.join(map(str, verdict.waveforms))}"
        )


def _read(folder: Path, top: str) -> str:
    path = folder / f"{top}.v"
    try:
        return path.read_text(errors="replace")
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); give the folder that `build` wrote"
        ) from error
