"""`bench`: FPGA against CPU."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option
from grainsort.errors import InputError
from grainsort.files import write_whole

if TYPE_CHECKING:
    from grainsort.bench.comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class BenchOptions(CommandOptions):
    model_file: common.ModelArgument
    device: Annotated[
        Literal["cpu", "sim", "pynq"] | None,
        Option("The FPGA to compare with; cpu for none.", default="pynq on a board, otherwise sim"),
    ] = None
    core: Annotated[
        common.CoreName | None,
        Option("Simulate only this core.", default="each core that the model fits in"),
    ] = None
    bitstream: common.BitstreamOption = None
    batches: Annotated[
        tuple[int, ...],
        Option(
            "A batch size, up to 1,000,000. Repeat the option for several.",
            flags="--batch",
            default="1, 10, 100, 1000, 10000",
        ),
    ] = ()
    plot: Annotated[
        Path | None,
        Option(
            "Write the plot here, as .png, .svg or .pdf. Needs matplotlib.",
            flags="-o --plot",
            default="NAME-bench.png, beside the model",
        ),
    ] = None
    draw: bool = True  # False for no plot


@dataclass(frozen=True)
class BenchResult:
    comparison: "Comparison"
    plot: Path | None = None
    plot_error: str | None = None  # not raised, so that the measurements are not lost


def bench(options: BenchOptions) -> BenchResult:
    """Compare latency and throughput on the FPGA and on this CPU, and say which is faster.

    The first simulation of a core compiles it. For a large core, that takes minutes.
    """
    from grainsort.bench.comparison import BATCHES, compare
    from grainsort.runtime import Model

    model = Model.load(options.model_file)
    plot = options.plot or options.model_file.with_name(f"{options.model_file.stem}-bench.png")
    if (kind := plot.suffix[1:].lower()) not in ("png", "svg", "pdf"):
        raise InputError(f"{plot}: is not a plot format; end its name in .png, .svg or .pdf")
    common.check_outputs([options.plot], [options.model_file])
    batches = options.batches or BATCHES
    comparison = compare(
        model, options.device, options.core, batches=batches, bitstream=options.bitstream
    )
    if not options.draw:
        return BenchResult(comparison)
    if not find_spec("matplotlib"):
        return BenchResult(comparison, plot_error="No plot: matplotlib is not installed.")
    from grainsort.report.bench_plot import bench_plot

    try:
        write_whole(plot, bench_plot(comparison, kind))
    except InputError as error:
        return BenchResult(comparison, plot_error=f"{error} with --plot")
    return BenchResult(comparison, plot)
