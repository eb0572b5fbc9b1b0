"""`trial`: a model on a simulated chute of labelled kernels."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option
from grainsort.commands.result import Result
from grainsort.commands.sort import DefectsOption, SpoilOption, VerdictOptions
from grainsort.errors import InputError
from grainsort.files import write_whole
from grainsort.spec.line import chute as standard
from grainsort.spec.line.build import MAX_VALVES
from grainsort.spec.line.pixels import MAX_WIDTH

if TYPE_CHECKING:
    from grainsort.runtime import Model
    from grainsort.runtime.line.feed import Feed
    from grainsort.sim.chute.trial import Trial


@dataclass(frozen=True, kw_only=True)
class _TrialArguments(CommandOptions):
    model_file: common.ModelArgument
    data: common.DataArgument


@dataclass(frozen=True, kw_only=True)
class TrialOptions(common.TableOptions, VerdictOptions, _TrialArguments):
    """Fields of `runtime.line.Job` are passed on by name."""

    kernels: Annotated[
        int, Option("How many kernels to lay.", limits=(1, standard.MOST_KERNELS))
    ] = standard.KERNELS
    coverage: Annotated[
        float,
        Option("The share of the chute under kernels.", limits=(0.01, standard.MOST_COVERAGE)),
    ] = standard.COVERAGE
    defects: DefectsOption = standard.DEFECTS
    spoil: SpoilOption = False
    width: Annotated[int, Option("The width of the chute, in pixels.", limits=(32, MAX_WIDTH))] = (
        standard.WIDTH
    )
    valves: Annotated[
        int | None,
        Option(
            "How many valves there are.",
            default=f"one for {standard.VALVE_COLUMNS} pixels",
            limits=(1, MAX_VALVES),
        ),
    ] = None
    light: Annotated[
        float, Option("Over the run, the lamp drifts to this factor.", limits=(0.1, 4))
    ] = 1.0
    blur: Annotated[int, Option("Motion blur.", "PIXELS", limits=(0, 64))] = 0
    device: Annotated[
        Literal["cpu", "sim"], Option("The line's twin, or its RTL on the virtual board.")
    ] = "cpu"
    core: common.CoreOption = None
    simulator: common.SimulatorOption = "builtin"
    label: common.LabelOption = None
    dpi: common.DpiOption = None
    model_dpi: common.ModelDpiOption = None
    seed: common.SeedOption = 0
    report: Annotated[
        Path | None, Option("Write a page with plots against sensitivity and coverage.", "HTML")
    ] = None
    annotate: Annotated[
        Path | None, Option("Draw the start of the chute, with each kernel's fate.", "PNG")
    ] = None
    animation: Annotated[Path | None, Option("Show the chute in motion.", "GIF")] = None


def trial(options: TrialOptions) -> Result["Trial"]:
    """Lay labelled kernels on a simulated chute, and run the line and its air jets.

    DATA is a folder with a subfolder for each class, a table of pictures and labels, or synthetic.
    Of a data set with splits, the test split is used, or else the val split. The classes that
    --reject names are the defects.
    """
    from grainsort.report import chute_pictures
    from grainsort.report.trial_text import trial_text
    from grainsort.runtime.line import Job, check_model
    from grainsort.sim.chute.trial import run_trial

    if options.report:  # a missing extra must show before the work
        from grainsort.report.trial import trial_page

    outputs = options.report, options.annotate, options.animation
    common.check_outputs(outputs, [options.model_file, options.data])
    model = common.load_model(options.model_file, options.model_dpi)
    check_model(model)
    tried = run_trial(model, _feed_of(options, model), Job(**options.shared_with(Job)))
    by_coverage = tried.by_coverage() if options.report else []
    if options.report:
        write_whole(options.report, trial_page(tried, by_coverage))
    if options.annotate:
        write_whole(options.annotate, chute_pictures.annotated_strip(tried))
    if options.animation:
        write_whole(options.animation, chute_pictures.animation(tried))
    return Result(tried, trial_text(tried), tried.as_json(by_coverage), tried.warnings)


def _feed_of(options: TrialOptions, model: "Model") -> "Feed":
    from grainsort.data.load import labelled_pictures
    from grainsort.runtime.line.feed import read_feed, synthetic_feed
    from grainsort.runtime.line.sources import is_synthetic

    cure = "name them with --reject, or give --spoil or --defects 0"
    if options.defects and not (options.reject or options.spoil or model.good):
        raise InputError(f"no class is a defect among {', '.join(model.classes)}; {cure}")
    if is_synthetic(str(options.data)) and not options.data.exists():
        feed = synthetic_feed(model, options.reject, options.seed)
    else:
        pictures = labelled_pictures(options.data, options.label, options.table_format)
        feed = read_feed(pictures, model, options.reject, options.dpi, options.kernels)
    if options.spoil:
        feed = feed.with_spoilt(options.seed)
    if options.defects and not feed.defects:
        raise InputError(f"{feed.name}: has no kernels that --reject names as defects; {cure}")
    return feed
