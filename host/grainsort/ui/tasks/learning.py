"""Train's jobs. They run in the upload's folder, so that messages name files as users do."""

import os
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from grainsort import training
from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.files import write_whole
from grainsort.training.candidates import loss_listener
from grainsort.ui.corrections import with_corrections
from grainsort.ui.curves import CURVES, append_curve
from grainsort.ui.form import Form
from grainsort.ui.scans import css_colours, scan_of
from grainsort.ui.shelving import shelve
from grainsort.ui.tasks import announce
from grainsort.ui.workspace import Item, Json, Workspace
from grainsort.vision.features import parse_sets
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import is_picture
from grainsort.vision.synthetic import write_training_folder

_SHOWN_PER_CLASS = 3
_LINE_RECIPE, _LINE_FEATURES = "line", ("stream", "histogram")  # a recipe of the page alone


def draw_durum(workspace: Workspace, data: Item, form: Form) -> None:
    announce("Drawing synthetic durum")
    write_training_folder(data.files / "synthetic-durum")
    preview(workspace, data, form)


def preview(workspace: Workspace, data: Item, form: Form) -> None:
    """Read the data as training would, and outline a few pictures of each class."""
    data.forget("preview")
    samples = _load(data, _options(form), form)
    assert samples.labels is not None
    counts = Counter(samples.labels.tolist())
    shutil.rmtree(data.folder / "scans", ignore_errors=True)
    shown = _spread(samples) if samples.imaging else {}
    if samples.imaging:
        found = measure_files(list(shown), samples.imaging, form.number("dpi"))
        for index, (label, measured) in enumerate(zip(shown.values(), found, strict=True)):
            scan = scan_of(measured)
            for kernel in scan["objects"]:
                kernel["outcome"] = label if kernel["outcome"] == "kernel" else kernel["outcome"]
            data.write(f"scans/{index}", scan)
    record = {
        "counts": sorted(counts.items()),
        "colours": css_colours(list(counts)),
        "features": samples.names,
        "pictures": len(set(samples.sources)) if samples.imaging else 0,
        "scans": list(map(str, shown)),
        "warnings": samples.warnings,
        "form": form.fields,
    }
    data.write("preview", record)


def train(workspace: Workspace, data: Item, form: Form) -> Json:
    from grainsort.report.training import training_page  # matplotlib takes seconds to load

    options = _options(form)
    samples, corrected = _load(data, options, form), 0
    if form.ticked("corrections"):
        samples, corrected = with_corrections(workspace, data, samples)
    loss_listener.set(partial(append_curve, Path(tempfile.gettempdir()) / CURVES))
    outcome = training.train(samples, options)
    announce("Writing the report")
    report = training_page(outcome)
    item, about = workspace.new("models"), data.about
    write_whole(item.folder / "report.html", report)
    item.write("train", outcome.summary())
    name = form.text("name") or about["name"]
    shelve(outcome.model, item, name, synthetic=about["synthetic"], corrected=corrected)
    return {"model": item.key}


def _options(form: Form) -> training.Options:
    recipe, features, hidden = form.text("recipe"), form.text("features"), form.counts("hidden")
    options = training.Options(
        recipe=recipe,
        features=None if features is None else parse_sets(features),
        model=form.text("model"),
        hidden=() if hidden == (0,) else hidden,
        bits=form.count("bits"),
        optimise="area" if form.ticked("area") else None,
        seed=form.count("seed") or 0,
    )
    if recipe == _LINE_RECIPE:
        return replace(options, recipe=None, features=options.features or _LINE_FEATURES)
    return options


def _load(data: Item, options: training.Options, form: Form) -> Samples:
    if not data.files.is_dir():
        raise InputError(f"{data.about['name']}: holds no files; add a table or class folders")
    os.chdir(data.files)
    source, groups = source_in(Path()), form.text("groups")
    if groups and source.is_dir():
        groups = str(source / groups if (source / groups).is_file() else groups)
    if groups and not Path(groups).resolve().is_relative_to(data.files):
        raise InputError(f"{groups}: is not among the uploaded files; add it to them")
    announce("Reading")
    label, dpi = form.text("label"), form.number("dpi")
    try:
        return training.load(source, options, label=label, groups=groups, dpi=dpi)
    except InputError as error:  # the upload as a whole is known by its name, not as "."
        subject, _, cause = str(error).partition(": ")
        raise (InputError(f"{data.about['name']}: {cause}") if subject == "." else error) from None


def source_in(folder: Path) -> Path:
    """The table, or the folder of class folders, however many folders were dropped around it."""
    while True:
        entries = sorted(folder.iterdir())
        folders = [entry for entry in entries if entry.is_dir()]
        if len(folders) == 1 and not any(map(is_picture, folders[0].iterdir())):
            folder = folders[0]
        elif len(folders) == 1 and sum(entry.is_dir() for entry in folders[0].iterdir()) > 1:
            return folders[0]  # class folders, with a stray picture beside them
        elif folders or any(map(is_picture, entries)):
            return folder
        elif len(entries) == 1:
            return entries[0]
        else:
            raise InputError(
                f"{entries[0]}: is one of {len(entries)} tables; give each a data set of its own"
            )


def _spread(samples: Samples) -> dict[Path, str]:
    """A few pictures from all over each class, with their class."""
    assert samples.labels is not None
    shown = {}
    for label in sorted(set(samples.labels)):
        sources = list(dict.fromkeys(samples.sources[samples.labels == label]))
        for index in range(_SHOWN_PER_CLASS):
            shown[Path(sources[index * len(sources) // _SHOWN_PER_CLASS])] = label
    return shown
