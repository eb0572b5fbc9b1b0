"""`grainsort bench`: FPGA against CPU."""

from importlib.util import find_spec
from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import note, print_json, warn
from grainsort.errors import InputError
from grainsort.files import refuse_overwrite, write_whole

_PLOT_KINDS = ("png", "svg", "pdf")


@click.command()
@options.model
@click.option(
    "--device",
    type=click.Choice(["cpu", "sim", "pynq"], case_sensitive=False),
    help="The FPGA to compare with; cpu for none.  [default: pynq on a board, sim elsewhere]",
)
@click.option(
    "--core",
    type=click.Choice(["unrolled", "engine"], case_sensitive=False),
    help="The one core to simulate.  [default: each that holds the model]",
)
@options.bitstream
@click.option(
    "--batch",
    "batches",
    type=int,
    multiple=True,
    help="A batch size; repeat it for several.  [default: 1, 10, 100, 1000, 10000]",
)
@click.option(
    "-o",
    "--plot",
    type=options.PATH,
    help="A .png, .svg or .pdf.  [default: NAME-bench.png, beside the model]",
)
@options.as_json
def command(
    model_path: Path,
    device: str | None,
    core: str | None,
    bitstream: Path | None,
    batches: tuple[int, ...],
    plot: Path | None,
    as_json: bool,
) -> None:
    """Compare latency and throughput on the FPGA and on this CPU, and say when the FPGA wins.

    The first simulation of a core compiles it, which takes minutes for a large one.
    """
    from grainsort.bench.comparison import BATCHES, compare
    from grainsort.report.bench_text import bench_text
    from grainsort.runtime import Model

    model = Model.load(model_path)
    target = plot or model_path.with_name(f"{model_path.stem}-bench.png")
    if (kind := target.suffix[1:].lower()) not in _PLOT_KINDS:
        raise InputError(f"{target}: is no kind of plot; end its name in .png, .svg or .pdf")
    refuse_overwrite(target, model_path)
    comparison = compare(model, device, core, batches=batches or BATCHES, bitstream=bitstream)
    if as_json:
        print_json(comparison.as_json())
    else:
        click.echo(bench_text(comparison))
    if not plot and not find_spec("matplotlib"):
        note("No plot: matplotlib is not installed.")
        return
    from grainsort.report.bench_plot import bench_plot

    try:
        write_whole(target, bench_plot(comparison, kind))
    except InputError as error:
        if plot:
            raise
        warn([f"{error} with --plot"])
    else:
        note(f"Wrote {target}")
