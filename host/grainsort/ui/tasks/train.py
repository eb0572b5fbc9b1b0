"""The tasks of the Train page. They run in the upload's folder, so messages use short names."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from grainsort.commands.train import TrainOptions, train
from grainsort.data.picture_sets import class_folders
from grainsort.data.samples import Samples
from grainsort.data.splits import TRAIN, split_named
from grainsort.errors import InputError
from grainsort.progress import announce
from grainsort.training.candidates import loss_listener
from grainsort.ui.corrections import with_corrections
from grainsort.ui.curves import CURVES, append_curve
from grainsort.ui.form import Form
from grainsort.ui.models import describe_model
from grainsort.ui.scans import css_colours, scan_of
from grainsort.ui.workspace import Item, Json, Workspace
from grainsort.vision.measure_files import measure_files
from grainsort.vision.suffixes import is_picture
from grainsort.vision.synthetic import write_training_folder

_SHOWN_PER_CLASS = 3
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


def draw_durum(workspace: Workspace, data: Item, form: Form) -> None:
    announce("Drawing synthetic durum")
    write_training_folder(data.files / "synthetic-durum")
    preview(workspace, data, form)


def preview(workspace: Workspace, data: Item, form: Form) -> None:
    """Read the data as training would, and outline a few pictures of each class."""
    data.forget("preview")
    with _reading(data, form, workspace.new("models")) as options:
        samples = options.load()
    assert samples.labels is not None
    counts = Counter(samples.labels.tolist())
    shutil.rmtree(data.folder / "scans", ignore_errors=True)
    shown = _pictures_to_show(samples) if samples.imaging else {}
    if samples.imaging:
        found = measure_files(list(shown), samples.imaging, options.dpi)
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
        "held_out": {split: len(part) for split, part in samples.held_out.items()},
        "scans": list(map(str, shown)),
        "warnings": samples.warnings,
        "form": form.fields,
    }
    data.write("preview", record)


def run_train(workspace: Workspace, data: Item, form: Form) -> Json:
    model, about, corrected = workspace.new("models"), data.about, 0

    def add_corrections(samples: Samples) -> Samples:
        nonlocal corrected
        samples, corrected = with_corrections(workspace, data, samples)
        return samples

    loss_listener.set(partial(append_curve, Path(tempfile.gettempdir()) / CURVES))
    with _reading(data, form, model) as options:
        outcome = train(options, add_corrections if form.ticked("corrections") else None).value
    model.write("train", outcome.summary())
    name = form.text("name") or about["name"]
    describe_model(model, outcome.model, name, synthetic=about["synthetic"], corrected=corrected)
    return {"model": model.key}


@contextmanager
def _reading(data: Item, form: Form, model: Item) -> Iterator[TrainOptions]:
    """The options that train `model`. Errors in the block call the upload by its name, not "."."""
    if not data.files.is_dir():
        raise InputError(f"{data.about['name']}: holds no files; add a table or class folders")
    os.chdir(data.files)
    source, groups = source_in(Path()), form.text("groups")
    if groups and source.is_dir():
        groups = str(source / groups if (source / groups).is_file() else groups)
    if groups and not Path(groups).resolve().is_relative_to(data.files):
        raise InputError(f"{groups}: is not among the uploaded files; add it to them")
    announce("Reading")
    try:
        yield form.options(
            TrainOptions,
            "recipe features label dpi model hidden bits seed separator decimal encoding",
            data=source,
            within=data.files,
            groups=groups,
            optimise="area" if form.ticked("area") else None,
            model_file=model.model_file,
            report=model.folder / "report.html",
        )
    except InputError as error:
        subject, _, cause = str(error).partition(": ")
        raise (InputError(f"{data.about['name']}: {cause}") if subject == "." else error) from None


def source_in(folder: Path) -> Path:
    """What to train on. Pictures that are in no class folders are labelled by a table."""
    source = _innermost(folder)
    with suppress(InputError):
        if source.is_file() or len(set(class_folders(source).labels.values())) > 1:
            return source
    tables = [file for file in folder.rglob("*") if file.suffix.lower() in _TABLE_SUFFIXES]
    tables = [file for file in tables if split_named(file.stem) == TRAIN] or tables
    return tables[0] if len(tables) == 1 else source


def _innermost(folder: Path) -> Path:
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


def _pictures_to_show(samples: Samples) -> dict[Path, str]:
    """A few pictures from all over each class, with their class."""
    assert samples.labels is not None
    shown = {}
    for label in sorted(set(samples.labels)):
        sources = list(dict.fromkeys(samples.sources[samples.labels == label]))
        for index in range(_SHOWN_PER_CLASS):
            shown[Path(sources[index * len(sources) // _SHOWN_PER_CLASS])] = label
    return shown
