"""The folder that holds the workbench's data sets, models, lots, corrections and runs."""

import fcntl
import json
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from grainsort.errors import InputError
from grainsort.files import write_whole

Json = dict[str, Any]

# Clips are pictures and videos for the line; standards are files of grade limits.
KINDS = ("data", "models", "lots", "corrections", "runs", "clips", "standards")
_KEY = re.compile(r"[0-9a-f]{12}")
_LONGEST_NAME = 200
_NOUNS = {"data": "data set", "clips": "picture or video"}
_GONE = "this is no longer in the workspace; choose another"


class MissingError(InputError):
    """The workspace does not hold what was asked for."""


def now() -> str:
    """As text that sorts by time."""
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Item:
    """A folder with a random name: what users call things never becomes part of its path.

    It exists once its `about` record does.
    """

    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def files(self) -> Path:
        """The uploads, under their own names."""
        return self.folder / "files"

    @property
    def mixed_lot(self) -> Path:
        """Kept apart from the groups in `files`, so that it can be grouped again."""
        return self.folder / "lot"

    @property
    def model_file(self) -> Path:
        return self.folder / "model.json"

    @property
    def about(self) -> Json:
        if (about := self.read("about")) is None:
            raise MissingError(_GONE)
        return about

    def describe(self, name: str, **facts: Any) -> None:
        self.write("about", {"key": self.key, "name": name[:_LONGEST_NAME], "made": now(), **facts})

    def read(self, record: str) -> Json | None:
        try:
            return json.loads((self.folder / f"{record}.json").read_bytes())
        except FileNotFoundError:
            return None

    def write(self, record: str, content: Json) -> None:
        write_whole(self.folder / f"{record}.json", json.dumps(content, allow_nan=False))

    def forget(self, record: str) -> None:
        (self.folder / f"{record}.json").unlink(missing_ok=True)

    def delete(self) -> None:
        self.forget("about")
        shutil.rmtree(self.folder)


class Workspace:
    """Each of KINDS has a folder."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.scratch = self.root / ".grainsort-scratch"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other workbenches out, and clear what a killed one left in scratch."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            lock = (self.root / ".grainsort-lock").open("w")
        except OSError as error:
            raise InputError(
                f"{self.root}: cannot be written ({error.strerror}); choose another --workspace"
            ) from error
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(
                    f"{self.root}: another workbench is using it; "
                    "open that one's page, or choose another --workspace"
                ) from error
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            yield

    def new(self, kind: str) -> Item:
        """Its folder comes with its first file."""
        return self.place(kind, secrets.token_hex(6))

    def place(self, kind: str, key: str) -> Item:
        """Where an item is or would be."""
        if not _KEY.fullmatch(key):
            raise MissingError(f"no {_NOUNS.get(kind, kind[:-1])} is chosen; choose one")
        return Item(self.root / kind / key)

    def item(self, kind: str, key: str) -> Item:
        item = self.place(kind, key)
        if not item.read("about"):
            noun = _NOUNS.get(kind, kind[:-1])
            raise MissingError(f"this {noun} is no longer in the workspace; choose another")
        return item

    def listed(self, kind: str) -> list[Json]:
        """Each item's `about`, newest first."""
        found = (Item(path.parent).read("about") for path in self.root.glob(f"{kind}/*/about.json"))
        return sorted(filter(None, found), key=lambda about: about["made"], reverse=True)
