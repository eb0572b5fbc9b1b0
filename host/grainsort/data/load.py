"""Tables and pictures, loaded for training or for a trained model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from grainsort.data import roles
from grainsort.data.measuring_method import check_measured_table
from grainsort.data.picture_files import find_pictures
from grainsort.data.picture_sets import (
    PictureSet,
    class_folders,
    file_column,
    listed_pictures,
    picture_paths,
)
from grainsort.data.samples import Samples
from grainsort.data.scale import with_checked_scales
from grainsort.data.splits import TEST, TRAIN, VAL, split_to_score
from grainsort.data.table import Column, Table, read_table
from grainsort.data.table_format import TableFormat
from grainsort.data.table_samples import model_samples, training_samples
from grainsort.errors import InputError
from grainsort.spec.line.spots import SPOT_PIXELS
from grainsort.vision.imaging import Imaging
from grainsort.vision.suffixes import is_picture

if TYPE_CHECKING:  # OpenCV and Pillow are slow to load, and a table needs neither
    from grainsort.vision.measure import Measured


def load_labelled(
    path: Path | str,
    *,
    imaging: Imaging | None = None,
    label: str | int | None = None,
    groups: Path | str | None = None,
    dpi: float | None = None,
    table_format: TableFormat | None = None,
) -> Samples:
    """Whole kernels of two classes or more: from a table, or from pictures in folders or a list.

    `label` is a column's name or its number from 1. `groups` is a groups table or a column's name.
    A data set's val and test splits are not among the rows, but in `held_out`.
    """
    path = Path(path)
    table = None if _holds_pictures(path) else read_table(path, table_format)
    if table is not None and not (files := _only_files(table, label, groups)):
        samples = _splits_apart(path, training_samples(table, label, groups))
    else:
        from grainsort.data.folders import measure_for_training

        pictures = (
            _class_folders(path, label)
            if table is None or files is None
            else listed_pictures(table, files, label, groups)
        )
        if groups is not None and not pictures.groups:
            pictures.read_groups(Path(groups), table_format)
        samples = measure_for_training(pictures, imaging or Imaging(), dpi)
    classes = set() if samples.labels is None else set(samples.labels)
    if len(classes) < 2:
        found = f"only one class, {classes.pop()!r}" if classes else "no whole kernels"
        cure = "; to learn from good product alone, add --good-only" * bool(samples.imaging)
        raise InputError(
            f"{path}: has {found}; training needs kernels of two classes or more{cure}"
        )
    if groups is not None and samples.groups is not None and len(set(samples.groups)) < 2:
        raise InputError(
            f"{groups}: puts every kernel in one group, {samples.groups[0]!r}, so none can be "
            "held out; check the column and --separator, or leave out --groups"
        )
    return samples


def load_for_model(
    paths: Sequence[Path | str],
    names: Sequence[str],
    imaging: Imaging | None,
    *,
    labelled: bool = False,
    label: str | int | None = None,
    dpi: float | None = None,
    watch: Callable[[Measured], None] | None = None,
    table_format: TableFormat | None = None,
    check_scales: bool = True,
    ruler: float | None = None,
) -> Samples:
    """The features `names` of everything in `paths`, in order.

    `labelled` keeps whole kernels, and of a data set with splits only its test or else val split.
    `watch` is shown each unlabelled picture as it is measured. Without `check_scales`, input
    that may be at another scale than the model's is accepted.
    """

    def watched(files: list[Path], settings: Imaging) -> Iterator[Measured]:
        from grainsort.vision.measure_files import measure_files

        every = measure_files(files, settings, dpi, ruler)
        for measured in with_checked_scales(every, len(files), settings) if check_scales else every:
            if watch:
                watch(measured)
            yield measured

    def unlabelled(given: list[Path], settings: Imaging) -> Samples:
        from grainsort.data import folders

        warnings: list[str] = []
        files = find_pictures(*given, warnings=warnings)
        samples = folders.samples_of(watched(files, settings), settings)
        return replace(samples, warnings=(*warnings, *samples.warnings))

    def scored(pictures: PictureSet, settings: Imaging) -> Samples:
        from grainsort.data import folders

        return folders.measure_for_scoring(pictures, settings, dpi)

    def of_table(table: Table) -> Samples:
        may_list = len(paths) == 1 and not table.named(names[0])  # not beside its own pictures
        if imaging and may_list and (files := _only_files(table, label)):
            if not labelled:
                return unlabelled(picture_paths(table, files), imaging)
            return scored(listed_pictures(table, files, label, None), imaging)
        if imaging and check_scales and (roles.status_column(table) or table.named("dpi")):
            check_measured_table(table, imaging, dpi)
        counted = [SPOT_PIXELS] if spots and table.named(SPOT_PIXELS) else []
        samples = model_samples(table, [*dict.fromkeys([*names, *counted])], labelled, label)
        if samples.splits is not None:
            samples = samples.take(samples.splits == split_to_score(set(samples.splits)))
        return _whole_kernels(samples) if labelled else samples

    parts, spots = [], imaging and imaging.detection and imaging.detection.spots
    for are_pictures, run in groupby(map(Path, paths), _holds_pictures):
        group = list(run)
        if not are_pictures:
            parts += [of_table(read_table(path, table_format)) for path in group]
        elif imaging is None:
            raise InputError(
                f"{group[0]}: the model was trained on a table and cannot measure pictures or "
                "folders; give it a table with the same columns, or train one on pictures"
            )
        elif labelled:
            parts += [scored(_class_folders(path, label), imaging) for path in group]
        else:
            parts.append(unlabelled(group, imaging))
    if spots:
        parts = [_with_spotted(part, spots.most) for part in parts]
    return _joined([_only(part, names) for part in parts])


def labelled_pictures(
    path: Path, label: str | int | None = None, table_format: TableFormat | None = None
) -> PictureSet:
    """Those in class folders, or in a table of files and labels. None is read."""
    if _holds_pictures(path):
        return _class_folders(path, label)
    table = read_table(path, table_format)
    if (files := file_column(table)) is None:
        raise InputError(
            f"{path}: names no pictures; give a folder with a subfolder of pictures for each "
            "class, or a table of picture files and their labels"
        )
    return listed_pictures(table, files, label, None)


def _holds_pictures(path: Path) -> bool:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder; check the path")
    return path.is_dir() or is_picture(path)


def _only_files(
    table: Table, label: str | int | None, groups: Path | str | None = None
) -> Column | None:
    """The column of picture files, in a table that has no measurements of its own."""
    if (files := file_column(table)) is None:
        return None
    columns = roles.measurements(table, files, group := roles.group_column(table, groups))
    if len(columns) == 1 and columns[0] is roles.find_label(table, label, files, group):
        return files
    return None if columns else files


def _class_folders(path: Path, label: str | int | None) -> PictureSet:
    if not path.is_dir():
        raise InputError(
            f"{path}: a picture has no label; give a folder with a subfolder per class"
        )
    if label is not None:
        raise InputError(f"{path}: the subfolders name the classes here; leave out --label")
    return class_folders(path)


def _splits_apart(path: Path, table_rows: Samples) -> Samples:
    samples = _whole_kernels(table_rows)
    if samples.splits is None:
        return samples
    if TRAIN not in samples.splits:
        raise InputError(f"{path}: has no train split, only val or test; add one")
    parts = {split: samples.take(samples.splits == split) for split in (VAL, TEST)}
    held_out = {split: replace(part, warnings=()) for split, part in parts.items() if len(part)}
    return replace(samples.take(samples.splits == TRAIN), held_out=held_out)


def _with_spotted(samples: Samples, most: int) -> Samples:
    if SPOT_PIXELS not in samples.names:
        return replace(samples, spotted=np.zeros(len(samples), bool))
    return replace(samples, spotted=samples.features[:, samples.names.index(SPOT_PIXELS)] > most)


def _only(samples: Samples, names: Sequence[str]) -> Samples:
    if samples.names == tuple(names):
        return samples
    if missing := [name for name in names if name not in samples.names]:
        raise InputError(f"the model needs {missing[0]!r}, which is not measured; train it again")
    columns = [samples.names.index(name) for name in names]
    return replace(samples, features=samples.features[:, columns], names=tuple(names))


def _whole_kernels(samples: Samples) -> Samples:
    whole = samples.take(samples.statuses == "kernel")
    if len(whole) == len(samples):
        return samples
    warning = f"rows left out because their status is not kernel: {len(samples) - len(whole):,}"
    return replace(whole, warnings=(*whole.warnings, warning))


def _joined(parts: list[Samples]) -> Samples:
    if len(parts) == 1:
        return parts[0]
    labels = [part.labels for part in parts if part.labels is not None]
    spotted = [part.spotted for part in parts if part.spotted is not None]
    return Samples(
        spotted=np.concatenate(spotted) if spotted else None,
        features=np.concatenate([part.features for part in parts]),
        names=parts[0].names,
        sources=np.concatenate([part.sources for part in parts]),
        items=np.concatenate([part.items for part in parts]),
        statuses=np.concatenate([part.statuses for part in parts]),
        labels=np.concatenate(labels) if labels else None,
        imaging=next((part.imaging for part in parts if part.imaging), None),
        methods=frozenset().union(*(part.methods for part in parts)),
        warnings=tuple(warning for part in parts for warning in part.warnings),
    )
