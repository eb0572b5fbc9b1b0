"""Uploads. Files gather in scratch, and join the workspace only when all of them have come."""

import filecmp
import io
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from secrets import token_hex
from typing import IO

from grainsort.errors import InputError
from grainsort.ui.archives import is_archive, members
from grainsort.ui.workspace import Json, MissingError

MAX_FILE_BYTES = 1_000_000_000
MAX_ITEM_BYTES = 20_000_000_000
MAX_FILES = 200_000
# Jobs run in the upload's folder, from which Python's worker processes would import these.
PROGRAM_SUFFIXES = (".py", ".pyc", ".so")

_MAX_DEPTH = 16
_SPARE_BYTES = 200_000_000  # left free for models, reports and the line's record
_ABANDONED_SECONDS = 3600


class Upload:
    """Each request may come twice: the page repeats one whose answer was lost."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.files, self.used = folder, folder / "files", time.monotonic()
        self.files.mkdir(parents=True)
        self._lock = threading.Lock()
        self._received: set[str] = set()
        self._count = self._bytes = 0
        self._result: Json | None = None

    def store(self, name: str, stream: io.RawIOBase, size: int) -> None:
        """Keep `stream` as `name`, a path with slashes. A ZIP file is kept as what it holds."""
        self.used = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                arrived = self._copied(name, stream, size, Path(scratch) / "upload")
                if is_archive(name):
                    self._unpack(name, arrived)
                else:
                    self._keep(name, arrived)
        except OSError as error:
            raise InputError(f"{name}: cannot be kept ({error.strerror}); rename it") from error
        self._received.add(name)

    def finish(self, count: int, place: Callable[[Path], Json]) -> Json:
        """If all `count` files have come, `place` takes them from their folder."""
        with self._lock:
            if self._result is None:
                if len(self._received) != count:
                    raise InputError(
                        f"{len(self._received):,} of {count:,} files arrived, so none was kept; "
                        "give them again"
                    )
                if not self._count:
                    raise InputError("there are no pictures or tables in this; choose again")
                self._result = place(self.files)
                shutil.rmtree(self.folder, ignore_errors=True)
            return self._result

    def _unpack(self, name: str, archive: Path) -> None:
        with members(archive, name, skip=PROGRAM_SUFFIXES) as files:
            for inner, member, size in files:
                self._keep(inner, self._copied(inner, member, size, archive.with_name("member")))

    def _copied(self, name: str, stream: io.RawIOBase | IO[bytes], size: int, path: Path) -> Path:
        parts_of(name)
        if size > MAX_FILE_BYTES:
            raise InputError(
                f"{name}: is over the limit of {MAX_FILE_BYTES / 1e9:g} GB for an upload; "
                "split it, or use the command line"
            )
        if size + _SPARE_BYTES > shutil.disk_usage(self.folder).free:
            raise InputError(f"{name}: the workspace's disk is full; delete old data sets or lots")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        return path

    def _keep(self, name: str, arrived: Path) -> None:
        target = self.files.joinpath(*parts_of(name))
        with self._lock:
            if target.exists():
                if filecmp.cmp(arrived, target, shallow=False):
                    return
                raise InputError(f"{name}: two different files have this name; rename one")
            count, size = self._count + 1, self._bytes + arrived.stat().st_size
            check_totals(name, count, size)
            target.parent.mkdir(parents=True, exist_ok=True)
            arrived.replace(target)
            self._count, self._bytes = count, size


class Uploads:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._open: dict[str, Upload] = {}

    def begin(self) -> str:
        for key, upload in list(self._open.items()):
            if time.monotonic() > upload.used + _ABANDONED_SECONDS:
                self.discard(key)
        key = token_hex(6)
        self._open[key] = Upload(self._scratch / f"upload-{key}")
        return key

    def get(self, key: str) -> Upload:
        if key not in self._open:
            raise MissingError("the upload was interrupted, so none of it was kept; give it again")
        return self._open[key]

    def discard(self, key: str) -> bool:
        """Whether there was anything to discard."""
        upload = self._open.pop(key, None)
        if was_there := bool(upload and upload.folder.exists()):
            shutil.rmtree(self._scratch / f"upload-{key}", ignore_errors=True)
        return was_there


def check_totals(name: str, count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_ITEM_BYTES:
        raise InputError(
            f"{name}: is over the limit of {MAX_FILES:,} files and {MAX_ITEM_BYTES / 1e9:g} GB "
            "for one data set or lot; use the command line"
        )


def parts_of(name: str) -> list[str]:
    """Of a name that stays inside its item."""
    parts = name.split("/")
    if {"", ".", ".."} & {*parts} or "\0" in name or len(parts) > _MAX_DEPTH:
        raise InputError(f"{name!r}: is not a plain name of a file in a folder; rename it")
    if name.lower().endswith(PROGRAM_SUFFIXES):
        raise InputError(f"{name}: is a program; give pictures or tables")
    return parts
