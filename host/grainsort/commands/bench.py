"""`bench`: FPGA against CPU."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.extras import not_installed
from grainsort.files import write_whole

if TYPE_CHECKING:
    from grainsort.bench.comparison import SpeedComparison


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
    simulator: common.SimulatorOption = "builtin"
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


def bench(options: BenchOptions) -> Result["SpeedComparison"]:
    """Compare latency and throughput on the FPGA and on this CPU, and say which is faster.

    The first simulation of a core compiles it. For a large core, that can take a minute.
    """
    from grainsort.bench.comparison import BATCHES, compare
    from grainsort.report.bench_text import bench_text
    from grainsort.runtime import Model

    model = Model.load(options.model_file)
    plot = options.plot or options.model_file.with_name(f"{options.model_file.stem}-bench.png")
    if (kind := plot.suffix[1:].lower()) not in ("png", "svg", "pdf"):
        raise InputError(f"{plot}: is not a plot format; end its name in .png, .svg or .pdf")
    common.check_outputs([options.plot], [options.model_file])
    batches = options.batches or BATCHES
    comparison = compare(
        model,
        options.device,
        options.core,
        batches=batches,
        bitstream=options.bitstream,
        simulator=options.simulator,
    )
    result = Result(comparison, bench_text(comparison), comparison.as_json())
    if not options.draw:
        return result
    try:
        from grainsort.report.bench_plot import bench_plot

        write_whole(plot, bench_plot(comparison, kind))
    except ModuleNotFoundError as error:
        problem = f"no plot: {not_installed(error.name)}"
    except InputError as error:
        problem = f"{error} with --plot"
    else:
        return replace(result, notes=[f"Wrote {plot}"])
    # Not raised, so that the measurements are still shown.
    return replace(result, failure=problem) if options.plot else replace(result, warnings=[problem])
