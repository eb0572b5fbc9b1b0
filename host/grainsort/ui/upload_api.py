"""The page's requests that bring files."""

from functools import partial
from pathlib import Path

from flask import Blueprint, abort, request
from werkzeug.wsgi import LimitedStream

from grainsort.errors import InputError
from grainsort.lot.grades import read_standards
from grainsort.runtime.good_product import GOOD
from grainsort.ui import data_edits
from grainsort.ui.context import form, jobs, uploads, workspace
from grainsort.ui.data_sets import CLASSES, GOOD_ONLY, MIXED, PURPOSES, DataSet
from grainsort.ui.form import Form
from grainsort.ui.item_files import files_below
from grainsort.ui.tasks import TASKS
from grainsort.ui.workspace import Item, Json
from grainsort.vision.pictures import read_header
from grainsort.vision.suffixes import is_picture

_VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")

upload_api = Blueprint("uploads", __name__, url_prefix="/api")


@upload_api.post("/uploads")
def begin() -> Json:
    return {"key": uploads().begin()}


@upload_api.put("/uploads/<key>")
def store(key: str) -> Json:
    """The body is several files end to end, each with a `name` and a `size` in the query."""
    names, sizes = request.args.getlist("name"), request.args.getlist("size", type=int)
    if len(names) != len(sizes) or min(sizes, default=0) < 0:
        abort(400, "give a name and a size for each file")
    for name, size in zip(names, sizes, strict=True):
        uploads().get(key).store(name, LimitedStream(request.stream, size), size)
    return {}


@upload_api.delete("/uploads/<key>")
def discard(key: str) -> Json:
    return {"discarded": uploads().discard(key)}


@upload_api.post("/uploads/<key>/<any(data, lots, clips, standards):kind>")
def finish(key: str, kind: str) -> Json:
    """The `count` files become a new item, or join the data set `into`. Its `task` then starts."""
    asked = form()
    if not isinstance(count := asked.fields.get("count"), int):
        abort(400, "give the count of the files")
    return uploads().get(key).finish(count, partial(_place, kind, asked))


@upload_api.post("/<any(data, lots):kind>")
def create(kind: str) -> Json:
    """An item whose `task` makes its files."""
    return _place(kind, form(), None)


def _place(kind: str, asked: Form, arrived: Path | None) -> Json:
    task, name = asked.text("task"), asked.text("name") or "Unnamed"
    if task and (task not in TASKS or TASKS[task].kind != kind):
        abort(404)
    if kind == "data" and arrived and (key := asked.text("into")):
        with jobs().idle(item := workspace().item("data", key)):
            data_edits.add(DataSet(item), arrived, asked.text("label"))
            jobs().forget(item)
    else:
        item, facts = workspace().new(kind), _facts(kind, asked, arrived)
        if arrived:
            _move_in(item, arrived, facts.get("purpose"))
        item.describe(name, synthetic=asked.ticked("synthetic"), **facts)
    if task:
        jobs().start_or_fail(item, task, asked.part("form"))
    return item.about


def _move_in(item: Item, arrived: Path, purpose: str | None) -> None:
    if purpose == GOOD_ONLY:
        while len(entries := list(arrived.iterdir())) == 1 and entries[0].is_dir():
            arrived = entries[0]
    homes = {GOOD_ONLY: item.files / GOOD, MIXED: item.mixed_lot}
    home = homes.get(purpose or "", item.files)
    home.parent.mkdir(parents=True, exist_ok=True)
    arrived.replace(home)


def _facts(kind: str, asked: Form, arrived: Path | None) -> Json:
    """What the new item's record says. Files that cannot serve are refused here."""
    if kind == "data":
        if (purpose := asked.text("purpose") or CLASSES) not in PURPOSES:
            abort(400, f"the purpose is one of {', '.join(PURPOSES)}")
        if arrived and purpose != CLASSES and not any(map(is_picture, files_below(arrived))):
            raise InputError(
                "there are no pictures in this; give JPEG, PNG, TIFF, BMP or WebP files"
            )
        return {"purpose": purpose}
    if kind == "lots" or not arrived:
        return {}
    file, *more = files_below(arrived)
    if more:
        raise InputError(f"these are {len(more) + 1:,} files; give one at a time")
    name = file.relative_to(arrived).as_posix()
    try:
        return {"file": name, **(_clip_facts if kind == "clips" else _standard_facts)(file)}
    except InputError as error:
        raise InputError(str(error).replace(str(file), name)) from error


def _clip_facts(file: Path) -> Json:
    if is_picture(file):
        read_header(file)
    elif file.suffix.lower() not in _VIDEO_SUFFIXES:
        raise InputError(f"{file}: is no picture or video; give one such as PNG, JPEG, MP4 or AVI")
    return {"picture": is_picture(file)}


def _standard_facts(file: Path) -> Json:
    if not (standards := read_standards(file)):
        raise InputError(f"{file}: holds no standard; add one to it")
    return {"standards": [standard.name for standard in standards]}
