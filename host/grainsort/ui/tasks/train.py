"""The tasks of the Train page. They run in the upload's folder, so messages use short names."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from grainsort.commands.train import TrainOptions, train
from grainsort.data.folders import read_labelled_folder
from grainsort.data.samples import Samples
from grainsort.data.table import listed
from grainsort.errors import InputError
from grainsort.progress import announce
from grainsort.runtime.good_product import GOOD
from grainsort.training.candidates import loss_listener
from grainsort.ui.corrected_samples import with_corrections, with_new_names
from grainsort.ui.curves import CURVES, append_curve
from grainsort.ui.data_sets import GOOD_ONLY, DataSet, spread
from grainsort.ui.form import Form
from grainsort.ui.item_files import files_below, left_out
from grainsort.ui.models import describe_model
from grainsort.ui.scans import css_colours, scan_of
from grainsort.ui.workspace import Item, Json, Workspace
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure_files import measure_files
from grainsort.vision.synthetic import write_training_folder

_SHOWN_PER_CLASS = 3
_FOR_ALL = "dpi shrink aspect seed"
_FOR_CLASSES = "recipe features label model hidden bits separator decimal encoding"


def draw_durum(workspace: Workspace, item: Item, form: Form) -> None:
    announce("Drawing synthetic durum")
    with tempfile.TemporaryDirectory() as scratch:  # so that a cancelled job leaves no part
        write_training_folder(drawn := Path(scratch) / "files" / "synthetic-durum")
        shutil.rmtree(item.files, ignore_errors=True)
        drawn.parent.replace(item.files)
    preview(workspace, item, form)


def preview(workspace: Workspace, item: Item, form: Form) -> None:
    """Read the data as training would, and outline a few pictures of each class."""
    (data := DataSet(item)).changed()
    with _reading(data, form, workspace.new("models")) as options:
        if options.good_only:
            samples = read_labelled_folder(Path(), Imaging(("size",)), options.dpi)
        else:
            samples = with_new_names(data, options.load()) if data.table() else options.load()
    assert samples.labels is not None
    counts = Counter(samples.labels.tolist())
    shutil.rmtree(item.folder / "scans", ignore_errors=True)
    shown = _pictures_to_show(samples) if samples.imaging else {}
    if samples.imaging:
        found = measure_files(list(shown), samples.imaging, options.dpi)
        for index, (label, measured) in enumerate(zip(shown.values(), found, strict=True)):
            scan = scan_of(measured)
            for kernel in scan["objects"]:
                kernel["outcome"] = label if kernel["outcome"] == "kernel" else kernel["outcome"]
            item.write(f"scans/{index}", scan)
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
    item.write("preview", record)


def run_train(workspace: Workspace, item: Item, form: Form) -> Json:
    model, data, corrected = workspace.new("models"), DataSet(item), 0
    if unnamed := data.unnamed_groups(data.classes(keep=False)):
        raise InputError(f"some groups have no name yet: {listed(unnamed)}; name or remove them")

    def amend(samples: Samples) -> Samples:
        nonlocal corrected
        samples = with_new_names(data, samples) if data.table() else samples
        if samples.labels is not None and len(set(samples.labels)) < 2:
            raise InputError("all classes have been merged into one; undo the renaming")
        if form.fields.get("corrections") is not False:
            samples, corrected = with_corrections(workspace, data, samples)
        if unread := left_out(item):
            omission = f"left out, as they could not be read: {listed(unread)}"
            samples = replace(samples, warnings=(*samples.warnings, omission))
        return samples

    loss_listener.set(partial(append_curve, Path(tempfile.gettempdir()) / CURVES))
    with _reading(data, form, model) as options:
        outcome = train(options, amend).value
    model.write("train", outcome.summary())
    facts = {"synthetic": item.about["synthetic"], "corrected": corrected, "data": item.key}
    describe_model(model, outcome.model, form.text("name") or item.about["name"], **facts)
    trial = {
        "task": "trial",
        "form": {"data": item.key, "dpi": form.text("dpi"), "kernels": form.text("kernels")},
    }
    return {"model": model.key, "then": trial if options.good_only else None}


@contextmanager
def _reading(data: DataSet, form: Form, model: Item) -> Iterator[TrainOptions]:
    """The options that train `model`. Errors in the block call the upload by its name, not "."."""
    files, is_good_only = data.item.files, data.purpose == GOOD_ONLY
    if not files_below(files / GOOD if is_good_only else files):
        wanted = "pictures of good product" if is_good_only else "class folders or a table"
        raise InputError(f"{data.item.about['name']}: has nothing to learn from; add {wanted}")
    os.chdir(files)
    source = Path(GOOD if is_good_only else data.name_of(data.source()))
    announce("Reading")
    try:
        yield form.options(
            TrainOptions,
            _FOR_ALL if is_good_only else f"{_FOR_ALL} {_FOR_CLASSES}",
            data=source,
            good_only=is_good_only,
            within=None if is_good_only else files,
            groups=_groups(form.text("groups"), source, files),
            optimise="area" if form.ticked("area") else None,
            model_file=model.model_file,
            report=model.folder / "report.html",
        )
    except InputError as error:
        raise data.named_in(error) from None


def _groups(name: str | None, source: Path, files: Path) -> str | None:
    """A column's name, or a table: by its path, or by its name beside the data."""
    if name is None:
        return None
    beside = (source if source.is_dir() else source.parent) / name
    groups = str(beside) if os.path.isfile(beside) else name  # noqa: PTH113
    if not Path(groups).resolve().is_relative_to(files):
        raise InputError(f"{groups}: is not among the uploaded files; add it to them")
    return groups


def _pictures_to_show(samples: Samples) -> dict[Path, str]:
    """A few pictures from all over each class, with their class."""
    assert samples.labels is not None
    shown: dict[Path, str] = {}
    for label in sorted(set(samples.labels)):
        sources = list(dict.fromkeys(samples.sources[samples.labels == label]))
        shown |= dict.fromkeys(map(Path, spread(sources, _SHOWN_PER_CLASS)), label)
    return shown
