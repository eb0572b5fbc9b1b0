"""`measure`: features without a model."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option, argument
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.files import staged_folder, write_whole

if TYPE_CHECKING:
    from grainsort.data.measurements import Measurements
    from grainsort.vision.imaging import Imaging

_DEFAULT_SETS = ("histogram", "size", "colour")


@dataclass(frozen=True, kw_only=True)
class MeasureOptions(CommandOptions):
    inputs: Annotated[tuple[Path, ...], argument("PICTURE...")]
    features: common.FeaturesOption = _DEFAULT_SETS
    model: Annotated[
        Path | None, Option("Measure as this model does, in place of --features.", "MODEL")
    ] = None
    dpi: common.DpiOption = None
    ruler: common.RulerOption = None
    model_dpi: common.ModelDpiOption = None
    annotate: Annotated[
        Path | None, Option("Save each picture here, with its objects outlined.", "DIR")
    ] = None
    steps: Annotated[bool, Option("With --annotate, also save a picture of each step.")] = False
    output: Annotated[Path | None, Option("Write the rows here.", "CSV", flags="-o --output")] = (
        None
    )


def measure(options: MeasureOptions) -> Result["Measurements"]:
    """Find the objects in pictures, or in folders of pictures, and print a CSV row for each."""
    from grainsort.data.measurements import Measurements
    from grainsort.data.picture_files import find_pictures
    from grainsort.data.scale import with_checked_scales
    from grainsort.vision.annotate import annotated_names, save_annotated
    from grainsort.vision.measure_files import measure_files

    folder = options.annotate
    if options.steps and not folder:
        raise InputError("--steps needs --annotate DIR, the folder for its pictures")
    imaging = _imaging(options)
    skipped: list[str] = []
    paths = find_pictures(*options.inputs, warnings=skipped)
    common.check_outputs([options.output], [options.model, *paths])
    names = annotated_names(paths, folder) if folder else []
    table = Measurements(imaging, skipped)
    pictures = measure_files(paths, imaging, options.dpi, options.ruler)
    if options.model:
        pictures = with_checked_scales(pictures, len(paths), imaging)
    with staged_folder(folder) if folder else nullcontext() as scratch:
        for index, measured in enumerate(pictures):
            table.add(measured)
            if scratch:
                save_annotated(measured, scratch / names[index], imaging if options.steps else None)
        warnings = table.warnings()
        if options.output:
            write_whole(options.output, b"".join(table.csv()))
    csv = None if options.output else table.csv
    return Result(table, warnings=warnings, notes=[table.summary()], csv=csv)


def _imaging(options: MeasureOptions) -> "Imaging":
    from grainsort.vision.features import subject_of
    from grainsort.vision.imaging import Imaging

    sets = options.features or _DEFAULT_SETS
    if not options.model:
        if options.model_dpi:
            raise InputError("--model-dpi needs --model")
        return Imaging(sets, subject_of(sets))
    if sets != _DEFAULT_SETS:
        raise InputError("the model names the features; leave out --features or --model")
    if imaging := common.load_model(options.model, options.model_dpi).imaging:
        return imaging
    raise InputError(f"{options.model}: was trained on a table; give --features in its place")
