"""Finding, moving and removing the files of a data set or a lot."""

import filecmp
import os
import re
import shutil
from itertools import count
from pathlib import Path

from grainsort.errors import InputError
from grainsort.ui.uploads import parts_of
from grainsort.ui.workspace import Item, Json, MissingError
from grainsort.vision.pictures import read_picture
from grainsort.vision.suffixes import is_picture

_NOTE_NAMES = re.compile(r"(read[ _-]?me|licen[cs]e|copying|citation|notes?)(?![a-z])", re.I)
_NOTE_SUFFIXES = (".md", ".rst", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".htm", ".html", ".names")


def files_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def is_note(path: Path) -> bool:
    """Whether it is text for people, such as a README."""
    is_named = bool(_NOTE_NAMES.match(path.name)) and not is_picture(path)
    return is_named or path.suffix.lower() in _NOTE_SUFFIXES


def file_of(item: Item, name: str, folder: Path | None = None) -> Path:
    if not os.path.isfile(path := (folder or item.files).joinpath(*parts_of(name))):  # noqa: PTH113
        raise MissingError(f"{name}: is no longer here; reload the page")
    return path


def move(file: Path, wanted: Path) -> Path:
    """Returns where it went. It never replaces another file, and an equal one is not doubled."""
    target, numbers = wanted, count(2)
    try:
        while target.exists() and not filecmp.cmp(file, target, shallow=False):
            target = wanted.with_stem(f"{wanted.stem} ({next(numbers)})")
        target.parent.mkdir(parents=True, exist_ok=True)
        if target != file:
            file.replace(target)
            file.unlink(missing_ok=True)  # it stays if both were links to one file
    except OSError as error:
        raise InputError(f"{wanted.name}: cannot be kept ({error.strerror}); rename it") from error
    return target


def link(source: Path | str, target: Path | str) -> None:
    """A copy that takes no room, where the disk allows."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    Path(target).unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:  # a FAT stick has no links
        shutil.copyfile(source, target)


def prune(folder: Path) -> None:
    """Remove the empty folders below it."""
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def bad_picture(item: Item, job: Json | None) -> str | None:
    """The uploaded picture that a failed job's message starts with, if it cannot be read."""
    name = (job or {}).get("error", "").partition(": ")[0]
    try:
        path = file_of(item, name, _read_by(item, job)) if is_picture(name) else None
    except InputError:
        return None
    try:
        if path:
            read_picture(path)
    except InputError:
        return name
    return None


def leave_out_bad_picture(item: Item, job: Json | None) -> None:
    if name := bad_picture(item, job):
        item.write("left_out", {"names": [*left_out(item), name]})
        file_of(item, name, folder := _read_by(item, job)).unlink()
        prune(folder)


def _read_by(item: Item, job: Json | None) -> Path:
    return item.mixed_lot if job and job["task"] == "explore" else item.files


def left_out(item: Item) -> tuple[str, ...]:
    """The pictures that were removed because they could not be read."""
    return tuple((item.read("left_out") or {}).get("names", ()))
