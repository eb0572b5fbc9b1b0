"""`explore`: from a mixed lot to folders that can be trained on."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option, argument
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.files import staged_folder

if TYPE_CHECKING:
    from grainsort.training.exploration import Exploration

_DEFAULT_SETS = ("size", "colour")
_PAGE = "index.html"


@dataclass(frozen=True, kw_only=True)
class ExploreOptions(CommandOptions):
    inputs: Annotated[tuple[Path, ...], argument("LOT...")]
    output: common.FolderOutput
    groups: Annotated[
        int | None,
        Option("The most groups to make.", "N", limits=(2, 64), default="16; fewer in a small lot"),
    ] = None
    features: common.FeaturesOption = _DEFAULT_SETS
    dpi: common.DpiOption = None
    seed: common.SeedOption = 0


def explore(options: ExploreOptions) -> Result["Exploration"]:
    """Group the kernels of an unlabelled lot into folders, to rename and then train on.

    LOT is pictures or folders of them: of one kernel each, or scans of many. DIR must be new or
    empty. It gets a folder of kernel pictures for each group, and a gallery, index.html.
    """
    from grainsort.data.picture_files import find_pictures
    from grainsort.report.exploration import exploration_page
    from grainsort.training.exploration import explore_pictures, write_groups
    from grainsort.vision.features import subject_of
    from grainsort.vision.imaging import Imaging

    folder, sets = options.output, options.features or _DEFAULT_SETS
    if "stream" in sets:
        raise InputError("--features stream needs a trained model; use size,colour")
    _check_folder(folder, options.inputs)
    skipped: list[str] = []
    paths = find_pictures(*options.inputs, warnings=skipped)
    with staged_folder(folder) as scratch:
        found = explore_pictures(
            list({path.resolve(): path for path in paths}.values()),
            Imaging(sets, subject_of(sets)),
            most_groups=options.groups,
            dpi=options.dpi,
            seed=options.seed,
        )
        found = replace(found, warnings=(*skipped, *found.warnings))
        write_groups(found, scratch)
        (scratch / _PAGE).write_text(exploration_page(found), encoding="utf-8")
        _check_folder(folder, options.inputs)  # measuring can take minutes
    counts, page = found.counts, folder / _PAGE
    text = (
        f"Put {len(found.kernels):,} kernels in {len(counts)} groups, of {min(counts.values()):,} "
        f"to {max(counts.values()):,} kernels. Look at them in {page}.\n"
        "Give each folder the name of its class, merge those of one class, and then run:\n"
        f"  grainsort train {shlex.quote(str(folder))} -o model.json"
    )
    summary = {"total": len(found.kernels), "groups": counts, "page": str(page)}
    return Result(found, text, summary | {"warnings": list(found.warnings)}, found.warnings)


def _check_folder(folder: Path, inputs: tuple[Path, ...]) -> None:
    """Groups that a user has begun to sort must never be mixed with new ones."""
    from grainsort.data.picture_files import entries

    if folder.exists() and (not folder.is_dir() or entries(folder)):
        raise InputError(f"{folder}: exists and is not an empty folder; give a new name")
    for lot in inputs:
        if folder.resolve().is_relative_to(lot.resolve()):
            raise InputError(
                f"{folder}: is inside the lot {lot}, whose kernels would then be there twice; "
                "give a folder outside it"
            )
