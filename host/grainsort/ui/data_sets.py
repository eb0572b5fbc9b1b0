"""What a data set holds: its class folders or its table, however they were dropped."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from grainsort.data.picture_sets import PictureSet, class_folders
from grainsort.data.splits import TRAIN, split_named
from grainsort.data.table import listed
from grainsort.errors import InputError
from grainsort.ui.item_files import files_below, is_note
from grainsort.ui.workspace import Item, Json
from grainsort.vision.suffixes import is_picture

T = TypeVar("T")

# What was dropped: sorted classes or a table, good product alone, or a mixed lot to be grouped.
CLASSES, GOOD_ONLY, MIXED = PURPOSES = "classes", "good", "mixed"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".arff", ".data", ".dat", ".tab")
_GROUPS_NAME = re.compile(r"(groups?|plates?|lots?)(?![a-z])", re.IGNORECASE)
_UNNAMED = re.compile(r"group-\d\d")
_THUMBNAILS, _OTHERS_SHOWN = 10, 50


@dataclass(frozen=True)
class DataSet:
    """Its record `layout` has the folder of its classes and its table, once these are settled."""

    item: Item

    @property
    def purpose(self) -> str:
        return self.item.about.get("purpose", CLASSES)

    @property
    def layout(self) -> Json:
        return self.item.read("layout") or {}

    @property
    def root(self) -> Path:
        """The folder of the class folders."""
        if self.purpose != CLASSES:
            return self.item.files
        root = self.item.files / self.layout.get("root", "")
        return root if "root" in self.layout and root.is_dir() else innermost(self.item.files)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.item.files).as_posix()

    def named_in(self, error: InputError) -> InputError:
        """A job runs in the set's folder, which its messages call "."."""
        subject, _, cause = str(error).partition(": ")
        return InputError(f"{self.item.about['name']}: {cause}") if subject == "." else error

    def pictures(self) -> PictureSet:
        """Those in class folders, if any."""
        try:
            return class_folders(self.root)
        except InputError:
            return PictureSet(self.root)

    def tables(self) -> list[Path]:
        files = [] if self.purpose != CLASSES else files_below(self.item.files)
        tables = [file for file in files if file.suffix.lower() in _TABLE_SUFFIXES]
        if not tables and not any(map(is_picture, files)):
            tables = files
        return [file for file in tables if not is_note(file)]

    def source(self) -> Path:
        """What to train on. Pictures that are in no class folders are labelled by a table."""
        tables = self.tables()
        if (chosen := self.item.files / self.layout.get("table", "")) in tables:
            return chosen
        if not tables or len(set(self.pictures().labels.values())) > 1:
            return self.root
        likely = [file for file in tables if not _GROUPS_NAME.match(file.name)]
        if not likely and any(map(is_picture, files_below(self.root))):
            return self.root
        likely = [file for file in likely if split_named(file.stem) == TRAIN] or likely or tables
        if len(likely) > 1:
            names = listed([self.name_of(file) for file in likely])
            raise InputError(f"there are several tables, {names}; choose one under “Table”")
        return likely[0]

    def table(self) -> Path | None:
        """The one that is trained on, if that is known."""
        try:
            return source if (source := self.source()).is_file() else None
        except InputError:
            return None

    def contents(self, *, keep: bool = True) -> Json:
        """For the page. It is kept until `changed`, as a large set takes seconds to list."""
        if (contents := self.item.read("contents")) is None:
            contents = self._contents()
            if keep:
                self.item.write("contents", contents)
        return contents

    def classes(self, *, keep: bool = True) -> list[str]:
        """Those of its pictures. A table's are known only once it has been checked."""
        if not (contents := self.contents(keep=keep))["table"]:
            return [entry["name"] for entry in contents["classes"]]
        preview = self.item.read("preview") or {"pictures": 0}
        return [name for name, _ in preview["counts"]] if preview["pictures"] else []

    def unnamed_groups(self, classes: Sequence[str]) -> list[str]:
        return list(filter(_UNNAMED.fullmatch, classes)) if self.purpose == MIXED else []

    def renamed(self, label: str, since: str = "") -> str:
        """Today's name of a class, from the name that it had at that time."""
        for step in (self.item.read("renames") or {}).get("steps", ()):
            label = step["names"].get(label, label) if step["time"] > since else label
        return label

    def changed(self) -> None:
        for record in "contents", "preview":
            self.item.forget(record)

    def _contents(self) -> Json:
        table, tables, files = self.table(), self.tables(), files_below(self.item.files)
        labels, by_class = {} if table else self.pictures().labels, defaultdict(list)
        for path, label in labels.items():
            by_class[label].append(path)
        others = [f for f in files if f not in labels and not (table and is_picture(f))]
        return {
            "classes": [self._class(*entry) for entry in sorted(by_class.items())],
            "unnamed": self.unnamed_groups(sorted(by_class)),
            "table": table and self.name_of(table),
            "tables": [self.name_of(file) for file in tables],
            "others": [self.name_of(file) for file in others[:_OTHERS_SHOWN]],
            "other_count": len(others),
            "files": len(files),
        }

    def _class(self, name: str, paths: list[Path]) -> Json:
        below = {parts[1] for path in paths if len(parts := path.relative_to(self.root).parts) > 2}
        return {
            "name": name,
            "pictures": len(paths),
            "shown": [self.name_of(path) for path in spread(paths, _THUMBNAILS)],
            "subfolders": [] if name in below or any(map(split_named, below)) else sorted(below),
        }


def innermost(folder: Path, has_meaning: Callable[[str], bool] = lambda name: False) -> Path:
    """The folder of class folders, inside any that were dropped around it and mean nothing."""
    while len(folders := [entry for entry in folder.glob("*") if entry.is_dir()]) == 1:
        inner = list(folders[0].iterdir())
        has_classes = sum(entry.is_dir() for entry in inner) > 1  # and perhaps a stray picture
        if has_meaning(folders[0].name) or (any(map(is_picture, inner)) and not has_classes):
            break
        folder = folders[0]
    return folder


def spread(items: Sequence[T], most: int) -> list[T]:
    """A few from all over."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]
