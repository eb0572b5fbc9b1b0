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

_DEFAULT_SETS = ("histogram", "size", "colour")


@dataclass(frozen=True, kw_only=True)
class MeasureOptions(CommandOptions):
    inputs: Annotated[tuple[Path, ...], argument("PICTURE...")]
    features: common.FeaturesOption = _DEFAULT_SETS
    dpi: common.DpiOption = None
    annotate: Annotated[
        Path | None, Option("Save each picture here, with its objects outlined.", "DIR")
    ] = None
    steps: Annotated[bool, Option("With --annotate, also save a picture of each step.")] = False
    output: Annotated[Path | None, Option("Write the rows here.", "CSV", flags="-o --output")] = (
        None
    )


def measure(options: MeasureOptions) -> Result["Measurements"]:
    """Find the objects in pictures, or in folders of pictures, and print a CSV row for each."""
    from grainsort.data.folders import find_pictures
    from grainsort.data.measurements import Measurements
    from grainsort.vision.annotate import annotated_names, save_annotated
    from grainsort.vision.features import subject_of
    from grainsort.vision.imaging import Imaging
    from grainsort.vision.measure_files import measure_files

    folder, sets = options.annotate, options.features or _DEFAULT_SETS
    if options.steps and not folder:
        raise InputError("--steps needs --annotate DIR, the folder for its pictures")
    imaging = Imaging(sets, subject_of(sets))
    skipped: list[str] = []
    paths = find_pictures(*options.inputs, warnings=skipped)
    common.check_outputs([options.output], paths)
    names = annotated_names(paths, folder) if folder else []
    table = Measurements(sets, skipped)
    with staged_folder(folder) if folder else nullcontext() as scratch:
        for index, measured in enumerate(measure_files(paths, imaging, options.dpi)):
            table.add(measured)
            if scratch:
                save_annotated(measured, scratch / names[index], imaging if options.steps else None)
        if options.output:
            write_whole(options.output, b"".join(table.csv()))
    csv = None if options.output else table.csv
    return Result(table, warnings=table.warnings(), notes=[table.summary()], csv=csv)
