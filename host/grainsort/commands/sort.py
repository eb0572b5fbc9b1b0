"""`sort`: run the line."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option
from grainsort.commands.line import SourceOptions
from grainsort.commands.plant import PlantOptions
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.files import write_whole
from grainsort.spec.line import chute as standard
from grainsort.spec.line.build import MAX_VALVES
from grainsort.spec.line.pixels import MAX_WIDTH

if TYPE_CHECKING:
    from grainsort.runtime.line import Job, Run, Snapshot
    from grainsort.runtime.line.feed import Feed
    from grainsort.sim.chute.machine import Machine

_SYNTHETIC_KERNELS = 1000
DefectsOption = Annotated[
    float, Option("The share of defects on a chute of labelled pictures.", limits=(0, 0.99))
]
SpoilOption = Annotated[
    bool, Option("Add synthetic defects to the chute: good kernels with a spot, or broken.")
]


@dataclass(frozen=True, kw_only=True)
class VerdictOptions(CommandOptions):
    """What the line ejects."""

    reject: Annotated[
        tuple[str, ...], Option("A class to eject, or speck. Once for each.", "CLASS")
    ] = ()
    keep: Annotated[
        tuple[Literal["unknown", "clump", "border", "doubtful", "spotted"], ...],
        Option("Do not eject these.", default="all five are ejected"),
    ] = ()
    confidence: Annotated[
        float, Option("From 0.5 to 1. A kernel whose class is less certain is doubtful.")
    ] = 0.5
    good_loss: Annotated[
        float | None,
        Option(
            "For a --good-only model: the share of good kernels that may be ejected.",
            "FRACTION",
            default="as trained",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SortOptions(PlantOptions, VerdictOptions, common.DeviceOptions, SourceOptions):
    """Fields of `runtime.line.Job` are passed on by name."""

    reject_band: Annotated[
        tuple[float, float],
        Option("Ejecting a share outside this band is a fault.", "LEAST MOST", default="0 0.5"),
    ] = (0.0, 0.5)
    kernels: Annotated[
        int | None,
        Option(
            "Stop after this many kernels; 0 for no limit.",
            default=f"{_SYNTHETIC_KERNELS:,} if synthetic; {standard.KERNELS:,} from a folder",
            limits=(0, 10**12),
        ),
    ] = None
    arm: Annotated[bool | None, Option("On a real board, allow the valves to open.")] = None
    trigger: Annotated[bool, Option("Start each camera line at the trigger pin's signal.")] = False
    unsynchronised: Annotated[
        bool, Option("Allow --arm without --trigger. Rows are timed by the camera's own times.")
    ] = False
    delay: Annotated[float | None, Option("From a kernel's middle to its pulse.", "MS")] = None
    pulse: Annotated[float | None, Option("How long a valve stays open.", "MS")] = None
    max_open: Annotated[
        float | None, Option("The longest time that a valve may stay open.", "MS", default="50")
    ] = None
    line_rate: Annotated[
        float | None,
        Option("Camera lines per second. The port triggers them.", default="as fast as they come"),
    ] = None
    valves: Annotated[
        int | None,
        Option("How many valves there are.", default="4; 64 from a folder", limits=(1, MAX_VALVES)),
    ] = None
    spans: Annotated[
        tuple[tuple[int, int], ...],
        Option(
            "A valve's columns, counted from 0. Once for each valve.",
            "FIRST LAST",
            flags="--span",
            default="equal parts",
        ),
    ] = ()
    threshold: Annotated[
        int | None,
        Option(
            "Find kernels by this grey level, in place of the model's colour table.",
            limits=(0, 255),
        ),
    ] = None
    columns: Annotated[
        tuple[int, int] | None,
        Option("The lit columns, counted from 0.", "FIRST LAST", default="measured"),
    ] = None
    aspect: Annotated[
        float | None,
        Option("A pixel's length along the belt over its width.", default="as in training"),
    ] = None
    dpi: common.DpiOption = None
    model_dpi: common.ModelDpiOption = None
    width: Annotated[
        int | None, Option("The width of a simulated chute, in pixels.", limits=(1, MAX_WIDTH))
    ] = None
    coverage: Annotated[
        float | None,
        Option(
            "The share of a simulated chute under kernels.",
            default=f"0.06 if synthetic; {standard.COVERAGE} from a folder",
            limits=(0.001, 1),
        ),
    ] = None
    defects: DefectsOption = standard.DEFECTS
    spoil: SpoilOption = False
    seed: common.SeedOption = 0
    record: Annotated[Path | None, Option("Append the run's settings and totals here.")] = Path(
        "grainsort-runs.jsonl"
    )
    output: Annotated[
        Path | None, Option("Append a row for each object here.", "CSV", flags="-o --output")
    ] = None
    report: common.LotReportOption = None
    paced: bool = False  # keep to the line rate in real time, on any device

    def job(self) -> "Job":
        from grainsort.runtime.line import Job

        given = self.shared_with(Job)
        if self.kernels is None and self.source.lower() == "synthetic":
            given["kernels"] = _SYNTHETIC_KERNELS
        return Job(**given)


def sort(
    options: SortOptions, follow: "Callable[[Run], object] | None" = None
) -> Result["Snapshot"]:
    """Sort kernels from a camera, a video, a picture or the synthetic belt. Ctrl-C ends the run.

    A folder of labelled pictures as --source runs the simulated chute of `trial`.
    \f
    `follow`, if given, starts the run and returns when it has ended.
    """
    from grainsort.runtime.line.cameras.camera import CameraError

    products, number, earlier = _products(options), 1, list[str]()

    def change_product(chosen: int) -> None:
        nonlocal number
        number = chosen
        run.stop(replaced=True)

    with options.plant(len(products)) as plant:
        plant.change_product = change_product
        while True:
            run, machine = prepare_run(options)
            plant.attach(run, number)
            with suppress(CameraError):  # the report names it
                if follow:
                    follow(run)
                else:
                    run.start().wait()
            result = report_run(options, run, machine)
            if run.error or not run.is_replaced:
                return replace(result, text="\n\n".join([*earlier, result.text]))
            earlier.append(result.text)
            options = replace(products[number - 1], arm=False)


def _products(options: SortOptions) -> list[SortOptions]:
    """The command's own is the first. Each is checked now, since a failed change stops a plant."""
    from grainsort.runtime.line.settings import check_model, classes_named

    if options.products and (options.output or options.report):
        raise InputError("-o and --report describe one product; leave them out, or --product")
    products = [options]
    for path, reject in options.products:
        check_model(model := common.load_model(Path(path), options.model_dpi))
        classes_named(model, reject)
        products.append(replace(options, model_file=Path(path), reject=(reject,)))
    return products


def prepare_run(options: SortOptions, feed: "Feed | None" = None) -> "tuple[Run, Machine | None]":
    """The first half of `sort`, for a caller that does other work during the run.

    A `feed` is the source's kernels, if the caller has read them already.
    """
    outputs = options.report, options.output, options.record
    common.check_outputs(outputs, [options.model_file, options.source, options.references])
    return options.job().prepare(common.load_model(options.model_file, options.model_dpi), feed)


def report_run(
    options: SortOptions, run: "Run", machine: "Machine | None" = None
) -> Result["Snapshot"]:
    """The second half of `sort`."""
    from grainsort.lot.running import lot_of
    from grainsort.report.lot_text import lot_text

    last, device = run.snapshot(), run.line.description
    lot, separation = lot_of(last), machine and machine.separation()
    if options.report:
        from grainsort.report.lot import lot_page

        write_whole(
            options.report, lot_page(lot, f"{run.source.name}: {_ejections(run, each=True)}")
        )
    text = (
        f"{lot_text(lot, device)}\nSorted {run.source.name}: {_ejections(run)}, "
        f"{last.late:,} late, {last.state.dropped:,} dropped, {last.state.specks:,} specks."
    )
    if (lost := last.losses).dropped_frames:
        text += f" Missing: {lost.dropped_frames:,} frames, with {lost.lost_lines:,} lines unseen."
    json = {**lot.as_json(), **last.as_json(), "source": run.source.name}
    json |= {"machine": separation and separation.as_json(), "device": device}
    warnings = [*run.source.warnings, *lot.warnings]
    text = f"{text}\n{separation}" if separation else text
    return Result(last, text, json, warnings, failure=str(run.error) if run.error else None)


def _ejections(run: "Run", *, each: bool = False) -> str:
    last = run.snapshot()
    if not run.was_armed:
        return f"{last.ejected:,} to eject (not armed)"
    text = f"{last.fired.sum():,} ejected"
    if each and last.fired.any():
        text += f" ({', '.join(f'{n:,} {name}' for name, n in last.named_fired.items() if n)})"
    return text + f", {last.passed_disarmed:,} passed while disarmed" * bool(last.passed_disarmed)
