"""Changes to a data set: adding and removing files, and renaming, merging and splitting classes."""

import os
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path

from grainsort.data.picture_sets import PictureSet, class_folders
from grainsort.data.splits import TEST, TRAIN, VAL, split_named
from grainsort.errors import InputError
from grainsort.runtime.good_product import GOOD
from grainsort.ui.data_sets import CLASSES, GOOD_ONLY, DataSet, innermost
from grainsort.ui.item_files import file_of, files_below, move, prune
from grainsort.ui.uploads import check_totals
from grainsort.ui.workspace import now

_OUTCOMES = ("unknown", "clump", "border", "other")
_LONGEST_CLASS = 60


def add(data: DataSet, arrived: Path, label: str | None = None) -> None:
    """Move in the files below `arrived`. Their classes join the set's, or all are of `label`."""
    old, new = files_below(data.item.files), files_below(arrived)
    size = sum(file.stat().st_size for file in old + new)
    check_totals(data.item.about["name"], len(old + new), size)
    _settle(data)
    pictures, table = data.pictures(), data.table()
    if label:
        top, home = Path(os.path.commonpath([file.parent for file in new])), class_home(data, label)
    elif pictures.labels:
        classes = set(pictures.labels.values())
        top = innermost(arrived, lambda name: name in classes or split_named(name) in (VAL, TEST))
        home = data.root if _has_splits(top, pictures) else _training_home(data, pictures)
    else:
        top, home = arrived, data.item.files
    for file in new:
        wanted = home / (file.relative_to(top) if file.is_relative_to(top) else file.name)
        kept = move(file, wanted)
        if table and kept.suffix == table.suffix and _is_version_of(table, file):
            _set_layout(data, table=data.name_of(kept))
    data.changed()


def class_home(data: DataSet, label: str) -> Path:
    """The folder for more training pictures of a class, which may be new."""
    _settle(data)
    return _training_home(data, data.pictures()) / _checked(label)


def choose_table(data: DataSet, name: str | None) -> None:
    _set_layout(data, table=data.name_of(file_of(data.item, name)) if name else "")
    data.changed()


def remove_files(data: DataSet, names: Collection[str]) -> None:
    _remove(data, {file_of(data.item, name) for name in names})


def remove_classes(data: DataSet, classes: Collection[str]) -> None:
    _remove(data, [path for path, label in data.pictures().labels.items() if label in classes])


def rename_classes(data: DataSet, names: Mapping[str, str]) -> None:
    """All at once, so two may swap. Classes of one name are merged. A table's file stays."""
    names = {old: _checked(new) for old, new in names.items() if old != new}
    if data.purpose == GOOD_ONLY and GOOD in names:
        raise InputError(f"the good product must keep the name {GOOD!r}; name the model instead")
    if not data.table():
        labels = data.pictures().labels
        _relabel(data, {p: (old, names[old]) for p, old in labels.items() if old in names})
    steps = (data.item.read("renames") or {}).get("steps", [])
    data.item.write("renames", {"steps": [*steps, {"time": now(), "names": names}]})
    data.changed()


def restore_names(data: DataSet) -> None:
    """The classes of a table get the names that stand in it."""
    data.item.forget("renames")
    data.changed()


def move_pictures(data: DataSet, names: Collection[str], label: str) -> None:
    labels, chosen = data.pictures().labels, {file_of(data.item, name) for name in names}
    _relabel(data, {path: (labels[path], _checked(label)) for path in chosen & labels.keys()})
    data.changed()


def split_class(data: DataSet, label: str) -> None:
    """Each of its subfolders becomes a class, or joins the class of that name."""
    _settle(data)
    root = data.root
    for path, own in data.pictures().labels.items():
        if own == label and len(parts := path.relative_to(root).parts) > 2:
            move(path, root.joinpath(*parts[1:]))
    prune(data.item.files)
    data.changed()


def _settle(data: DataSet) -> None:
    """Record what the files mean now, so that a change to some does not change that of others."""
    if data.purpose == CLASSES and data.pictures().labels:
        _set_layout(data, root=data.name_of(data.root))
    if table := data.table():
        _set_layout(data, table=data.name_of(table))


def _set_layout(data: DataSet, **facts: str) -> None:
    data.item.write("layout", {**data.layout, **facts})


def _is_version_of(table: Path, file: Path) -> bool:
    """A second file of one name is kept as "NAME (2)"."""
    return file.stem in (table.stem, table.stem.rpartition(" (")[0])


def _has_splits(top: Path, present: PictureSet) -> bool:
    has_splits = bool(_splits_in(top))
    if has_splits and not present.splits:
        raise InputError(
            "these pictures are divided into train and test folders, and the data set is not; "
            "add the class folders inside them, or make a new data set"
        )
    return has_splits


def _splits_in(top: Path) -> Collection[str]:
    try:
        return class_folders(top).splits.values()
    except InputError:  # loose pictures
        return ()


def _training_home(data: DataSet, pictures: PictureSet) -> Path:
    """The root; or if that holds a folder for each split, the one for training."""
    root = data.root
    for path, label in pictures.of_split(TRAIN).items():
        parts = path.relative_to(root).parts
        above = parts[: _depth_of(label, parts)]
        return root.joinpath(*above) if any(map(split_named, above)) else root
    return root


def _depth_of(label: str, parts: tuple[str, ...]) -> int:
    return [unicodedata.normalize("NFC", part) for part in parts].index(label)


def _relabel(data: DataSet, changes: Mapping[Path, tuple[str, str]]) -> None:
    _settle(data)
    root, aside = data.root, {}
    for path, (old, new) in changes.items():
        parts = path.relative_to(root).parts
        depth = _depth_of(old, parts)
        aside[path] = root.joinpath(*parts[:depth], new, *parts[depth + 1 :])
    for path, target in aside.items():
        # In a swap, a file that has yet to move must not be taken for this one's copy.
        is_in_the_way = target != path and target in aside
        move(
            path,
            target.with_stem(f"{target.stem} ({changes[path][0]})") if is_in_the_way else target,
        )
    prune(data.item.files)


def _remove(data: DataSet, paths: Collection[Path]) -> None:
    _settle(data)
    for path in paths:
        path.unlink()
    prune(data.item.files)
    data.changed()


def _checked(label: str) -> str:
    label = unicodedata.normalize("NFC", label.strip())
    if not 0 < len(label) <= _LONGEST_CLASS or label[0] == "." or {"/", "\0"} & {*label}:
        raise InputError(
            f"{label!r} cannot name a class; give 1 to {_LONGEST_CLASS} characters, "
            "with no slash and no point at the start"
        )
    if label.casefold() in _OUTCOMES:
        raise InputError(f"{label!r} is an outcome that grainsort gives itself; choose another")
    return label
