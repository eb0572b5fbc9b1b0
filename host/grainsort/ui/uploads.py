"""Uploaded files: within limits, inside their item, and whole or not at all."""

import filecmp
import io
import shutil
import tempfile
import threading
from pathlib import Path

from grainsort.errors import InputError
from grainsort.ui.workspace import Item, Json
from grainsort.vision.pictures import read_picture
from grainsort.vision.suffixes import is_picture

MAX_FILE_BYTES = 1_000_000_000
MAX_ITEM_BYTES = 20_000_000_000
MAX_FILES = 200_000
# Jobs run in the upload's folder, from which Python's worker processes would import these.
PROGRAM_SUFFIXES = (".py", ".pyc", ".so")

_MAX_DEPTH = 16
_SPARE_BYTES = 200_000_000  # left free for models, reports and the line's record


class Uploads:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self._totals: dict[Item, tuple[int, int]] = {}

    def store(self, item: Item, name: str, stream: io.RawIOBase, size: int) -> None:
        """Keep `stream` as `name`, a path with slashes. The same file again changes nothing."""
        target = item.files.joinpath(*_parts(name))
        if size > MAX_FILE_BYTES:
            raise InputError(
                f"{name}: is over the limit of {MAX_FILE_BYTES / 1e9:g} GB for an upload; "
                "split it, or use the command line"
            )
        if size + _SPARE_BYTES > shutil.disk_usage(self._scratch).free:
            raise InputError(f"{name}: the workspace's disk is full; delete old data sets or lots")
        try:
            with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
                arrived = Path(folder) / "upload"
                with arrived.open("wb") as file:
                    shutil.copyfileobj(stream, file)
                with self._lock:
                    self._keep(item, name, arrived, target)
        except OSError as error:
            raise InputError(f"{name}: cannot be kept ({error.strerror}); rename it") from error

    def remove(self, item: Item, name: str) -> None:
        with self._lock:
            path = item.files.joinpath(*_parts(name))
            path.unlink()
            while (path := path.parent) != item.folder and not any(path.iterdir()):
                path.rmdir()
            self._totals.pop(item, None)

    def _keep(self, item: Item, name: str, arrived: Path, target: Path) -> None:
        item.require()
        if target.exists():
            if filecmp.cmp(arrived, target, shallow=False):
                return
            raise InputError(f"{name}: another file of this name is here already; rename one")
        if item not in self._totals:
            sizes = [path.stat().st_size for path in item.files.rglob("*") if path.is_file()]
            self._totals[item] = len(sizes), sum(sizes)
        count, size = self._totals[item][0] + 1, self._totals[item][1] + arrived.stat().st_size
        if count > MAX_FILES or size > MAX_ITEM_BYTES:
            raise InputError(
                f"{name}: is over the limit of {MAX_FILES:,} files and {MAX_ITEM_BYTES / 1e9:g} GB "
                "for one data set or lot; use the command line"
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        arrived.replace(target)
        self._totals[item] = count, size


def bad_picture(item: Item, job: Json | None) -> str | None:
    """The uploaded picture that a failed job's message starts with, if it cannot be read."""
    name = (job or {}).get("error", "").partition(": ")[0]
    try:
        if not is_picture(name) or not (path := item.files.joinpath(*_parts(name))).is_file():
            return None
    except (InputError, OSError):
        return None
    try:
        read_picture(path)
    except InputError:
        return name
    return None


def left_out(item: Item) -> tuple[str, ...]:
    """The pictures that were removed because they could not be read."""
    return tuple((item.read("left_out") or {}).get("names", ()))


def _parts(name: str) -> list[str]:
    parts = name.split("/")
    if {"", ".", ".."} & {*parts} or "\0" in name or len(parts) > _MAX_DEPTH:
        raise InputError(f"{name!r}: is not a plain name of a file in a folder; rename it")
    if name.lower().endswith(PROGRAM_SUFFIXES):
        raise InputError(f"{name}: is a program; give pictures or tables")
    return parts
