"""Which class and split each picture has: from its folders, or from a table of files and labels."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grainsort.data import roles
from grainsort.data.groups import groups_of_pictures
from grainsort.data.names import name_key
from grainsort.data.picture_files import entries, pictures_below, some, without_annotated
from grainsort.data.sheet import read_sheet
from grainsort.data.splits import TRAIN, split_named
from grainsort.data.table import Column, Table
from grainsort.data.table_format import TableFormat
from grainsort.errors import InputError
from grainsort.vision.suffixes import is_picture

_FILE_HEADINGS = ("file", "image", "img", "picture", "photo", "path", "id")
_WRAPPERS = {"images", "imgs", "data"}
_SEARCH_DEPTH = 4  # folders below a table in which its pictures are looked for


@dataclass(eq=False)
class PictureSet:
    path: Path  # the folder or the table
    labels: dict[Path, str] = field(default_factory=dict)
    splits: dict[Path, str] = field(default_factory=dict)  # empty where the set has none
    groups: dict[Path, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def of_split(self, split: str) -> dict[Path, str]:
        return {p: label for p, label in self.labels.items() if self.splits.get(p, TRAIN) == split}

    def read_groups(self, path: Path, given: TableFormat | None) -> None:
        """Only the training pictures need a group."""
        sheet = read_sheet(path, given or TableFormat())
        folder = self.path if self.path.is_dir() else self.path.parent
        self.groups = groups_of_pictures(sheet, self.labels, folder)
        if missing := [file for file in self.of_split(TRAIN) if file not in self.groups]:
            raise InputError(
                sheet.garbled(cell for _, cells in sheet.head for cell in cells)
                or f"{path}: gives no group for {some(missing)}; "
                "it needs a row for each picture, with the file and then its group"
            )
        self.warnings += sheet.warnings


def class_folders(folder: Path) -> PictureSet:
    """Pictures in CLASS/, in SPLIT/CLASS/ or in CLASS/SPLIT/."""
    found = PictureSet(folder)
    pictures = without_annotated(pictures_below(folder, found.warnings), found.warnings)
    folders = {picture: picture.relative_to(folder).parts[:-1] for picture in pictures}
    places = _places(set(folders.values()))
    for picture, parts in folders.items():
        if place := places.get(parts):
            found.labels[picture] = unicodedata.normalize("NFC", place[0])
            if place[1]:
                found.splits[picture] = place[1]
    if not found.labels:
        raise InputError(
            f"{folder}: has no subfolders with JPEG, PNG, TIFF, BMP or WebP pictures of a class; "
            "put each class's pictures in a subfolder named after it, or give a table of files "
            "and labels; train also takes pictures of good product alone, with --good-only"
        )
    if garbled := [p for p, label in found.labels.items() if re.search("[\ud800-\udfff]", label)]:
        raise InputError(f"{str(garbled[0].parent)!r}: its name is not UTF-8; rename the folder")
    if loose := [picture for picture in pictures if picture not in found.labels]:
        found.warnings.append(f"left out, as not in a class's subfolder: {some(loose)}")
    used = {parts[0] for parts in folders.values() if parts}
    for subfolder in filter(Path.is_dir, entries(folder)):
        if subfolder.name not in used:
            found.warnings.append(f"{subfolder} holds no pictures, so it is not a class")
    return found


def _places(folders: set[tuple[str, ...]]) -> dict[tuple[str, ...], tuple[str, str | None]]:
    """The class and split of each folder that has a class."""
    depths = {
        parts: depth
        for parts in folders
        if (depth := next((i for i, p in enumerate(parts) if split_named(p)), None)) is not None
    }
    splits = {parts: split_named(parts[depth]) for parts, depth in depths.items()}
    above = {parts[:depth] for parts, depth in depths.items()}
    kinds = set(splits.values())
    is_nested = any(len(parts) > depth + 1 for parts, depth in depths.items())
    if len(kinds) < 2 and not (is_nested and (TRAIN in kinds or {*depths} >= folders - {()})):
        return {parts: (parts[0], None) for parts in folders if parts}  # "test" beside "control"
    if len({parts[:1] for parts in above}) > 1 and () not in above:
        return {parts: (parts[0], splits.get(parts, TRAIN)) for parts in folders if parts}
    places: dict[tuple[str, ...], tuple[str, str | None]] = {}
    for parts, depth in depths.items():
        wrappers = {*_WRAPPERS, parts[depth].casefold()}  # archives unpack as train/train/
        if below := [part for part in parts[depth:] if part.casefold() not in wrappers]:
            places[parts] = below[0], splits[parts]
    return places


def file_column(table: Table) -> Column | None:
    """The column that names picture files, with or without their suffixes."""
    with_suffix = (c for c in table.columns if c.others and is_picture(c.others[0]))
    headed = (c for c in table.columns if name_key(c.name).startswith(_FILE_HEADINGS))
    return next(with_suffix, None) or next(headed, None)


def listed_pictures(
    table: Table, files: Column, label: str | int | None, groups: Path | str | None
) -> PictureSet:
    group = roles.group_column(table, groups)
    if (classes := roles.find_label(table, label, files, group)) is None:
        raise InputError(
            f"{table.path}: no column looks like the class; add one, "
            f"or give --label one of {table.column_list()}"
        )
    split = roles.split_column(table)
    paths = picture_paths(table, files)
    labels = roles.read_names(table, classes, "class").tolist()
    if split and split is not classes:
        splits = list(map(split_named, split.texts()))
    else:
        splits = [_split_in(path, table.path.parent) for path in paths]
    found = PictureSet(table.path)
    scans = set(without_annotated(paths, table.sheet.warnings))
    for line, path, name, part in zip(table.lines, paths, labels, splits, strict=True):
        if path not in scans:
            continue
        part = part or TRAIN
        if (found.labels.setdefault(path, name), found.splits.setdefault(path, part)) != (
            name,
            part,
        ):
            raise InputError(f"{table.path}: row {line} gives {path} a second label; keep one")
    if len(set(found.splits.values())) < 2:
        found.splits.clear()
    if group:
        found.groups = dict(zip(paths, roles.read_names(table, group, "group"), strict=True))
    if unused := [c for c in table.columns if c not in (files, classes, group, split)]:
        table.warn(f"left out {', '.join(map(str, unused))}")
    found.warnings = table.sheet.warnings
    return found


def picture_paths(table: Table, files: Column) -> list[Path]:
    """Each row's file: by its path from the table, else by its name in the folders below."""
    folder, within = table.path.parent, table.sheet.given.within
    split = roles.split_column(table)
    by_name: defaultdict[str, list[Path]] = defaultdict(list)
    paths = []
    for row, text in enumerate(files.texts()):
        path = folder / text.replace("\\", "/")
        is_allowed = not within or Path(os.path.realpath(path)).is_relative_to(within.resolve())
        if not (is_allowed and is_picture(path) and os.path.isfile(path)):  # noqa: PTH113
            for picture in [] if by_name else pictures_below(folder, depth=_SEARCH_DEPTH):
                for name in picture.name, picture.stem:
                    by_name[_parts(name)[-1]].append(picture)
            wanted = _parts(text) or ("",)
            found = [
                p for p in by_name[wanted[-1]] if _agree(wanted, _parts(os.path.relpath(p, folder)))
            ]
            if part := split_named(split.texts()[row] if split else table.path.stem):
                found = [p for p in found if _split_in(p, folder) == part] or found
            if len(found) != 1:
                cause = f"could be any of {some(found)}" if found else f"is no picture in {folder}"
                raise InputError(
                    table.sheet.garbled([text])
                    or f"{table.path}: row {table.lines[row]}, {files}: {text!r} {cause}; give "
                    "each picture's path from the table, or columns of measurements"
                )
            path = found[0]
        paths.append(path)
    return paths


def _parts(file: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", file).casefold().replace("\\", "/")).parts


def _agree(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether two paths have the same folders, as far up as both go."""
    return all(a == b for a, b in zip(first[-2::-1], second[-2::-1], strict=False))


def _split_in(picture: Path, folder: Path) -> str | None:
    parts = Path(os.path.relpath(picture, folder)).parts[:-1]
    return next(filter(None, map(split_named, parts)), None)
