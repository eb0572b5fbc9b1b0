"""The tasks that make a data set's pictures: from a camera, or by grouping a mixed lot."""

import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from grainsort.commands.explore import ExploreOptions, explore
from grainsort.commands.line import CaptureOptions, capture
from grainsort.errors import InputError
from grainsort.progress import announce
from grainsort.runtime.good_product import GOOD
from grainsort.training.exploration import Exploration, stems_of
from grainsort.ui.corrections import digest_of
from grainsort.ui.data_edits import class_home
from grainsort.ui.data_sets import GOOD_ONLY, DataSet
from grainsort.ui.form import Form
from grainsort.ui.line_options import chosen_source, references_for
from grainsort.ui.workspace import Item, Json, Workspace


def run_capture(workspace: Workspace, item: Item, form: Form) -> None:
    """If it is cancelled, the kernels so far are kept."""
    data, choice = DataSet(item), chosen_source(workspace, form)
    if not choice.is_live and form.text("source") != "clip":
        raise InputError("--source: choose a camera, or an uploaded picture or video")
    label = form.text("class") or (GOOD if data.purpose == GOOD_ONLY else None)
    if label is None:
        raise InputError("name the kernels under “Their class”")
    options = form.options(
        CaptureOptions,
        "kernels threshold dark_objects advance line_rate frame_valid",
        source=choice.source,
        references=references_for(workspace, choice, None),
        output=class_home(data, label),
    )
    data.changed()
    announce("Opening the camera" if choice.is_live else "Opening")
    try:
        capture(options)
    except InputError as error:
        raise InputError(choice.plain(str(error))) from error


def run_explore(workspace: Workspace, item: Item, form: Form) -> None:
    """The new groups take the place of the old, and of their names."""
    data = DataSet(item)
    if not item.mixed_lot.is_dir():
        raise InputError(f"{item.about['name']}: is no mixed lot; drop one on the Train page")
    os.chdir(item.mixed_lot)
    announce("Reading")
    groups = Path(tempfile.gettempdir()) / "groups"
    asked = Form({**form.fields, "groups": form.text("most_groups")})
    options = asked.options(ExploreOptions, "groups features dpi", inputs=(Path(),), output=groups)
    found = explore(options).value
    (groups / "index.html").unlink()
    origins = _origins(found)
    data.changed()
    shutil.rmtree(item.files, ignore_errors=True)
    groups.replace(item.files)
    item.write("origins", origins)
    item.write("explore", {"kernels": len(found.kernels), "warnings": found.warnings})


def _origins(found: Exploration) -> Json:
    """By picture: the name and the centre of each kernel from it, so that corrections find it."""
    origins = defaultdict(list)
    for kernel, stem in zip(found.kernels, stems_of(found.kernels), strict=True):
        picture, row = kernel.picture, kernel.row
        place = round(float(picture.x[row]), 1), round(float(picture.y[row]), 1)
        origins[digest_of(Path(picture.source))].append((stem, *place))
    return origins
