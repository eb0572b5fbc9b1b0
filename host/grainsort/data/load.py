"""Tables and pictures, loaded for training or for a trained model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from grainsort.data import folders
from grainsort.data.groups import groups_of_pictures
from grainsort.data.samples import Samples
from grainsort.data.table import Table, read_table
from grainsort.data.table_samples import model_samples, training_samples
from grainsort.errors import InputError
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import Measured
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import is_picture


def load_labelled(
    path: Path | str,
    *,
    imaging: Imaging | None = None,
    label: str | int | None = None,
    groups: Path | str | None = None,
    dpi: float | None = None,
) -> Samples:
    """Whole kernels of two classes or more, from a table or from a folder for each class.

    `label` is a column's name or its number from 1. `groups` is a groups table or a column's name.
    """
    path = Path(path)
    if _holds_pictures(path):
        samples = _read_class_folders(path, imaging or Imaging(), label, dpi, settle=True)
        if groups is not None:
            of_pictures = groups_of_pictures(Path(groups), samples.sources.tolist(), path)
            samples = replace(samples, groups=of_pictures)
    else:
        samples = _whole_kernels(training_samples(read_table(path), label, groups))
    classes = set() if samples.labels is None else set(samples.labels)
    if len(classes) < 2:
        found = f"only one class, {classes.pop()!r}" if classes else "no whole kernels"
        raise InputError(f"{path}: has {found}; training needs kernels of two classes or more")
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
) -> Samples:
    """The features `names` of everything in `paths`, in order. `labelled` keeps whole kernels.

    `watch` is shown each unlabelled picture as it is measured.
    """

    def watched(files: list[Path], settings: Imaging) -> Iterator[Measured]:
        for measured in measure_files(files, settings, dpi):
            if watch:
                watch(measured)
            yield measured

    parts = []
    for pictures, run in groupby(map(Path, paths), _holds_pictures):
        group = list(run)
        if not pictures:
            for table in map(read_table, group):
                _refuse_other_scale(table, imaging)
                parts.append(model_samples(table, names, labelled, label))
        elif imaging is None:
            raise InputError(
                f"{group[0]}: the model was trained on a table and cannot measure pictures or "
                "folders; give it a table with the same columns, or train one on pictures"
            )
        elif labelled:
            parts += [
                _read_class_folders(path, imaging, label, dpi, settle=False) for path in group
            ]
        else:
            files = [file for path in group for file in folders.find_pictures(path)]
            parts.append(folders.samples_of(watched(files, imaging), imaging))
    samples = _joined([_only(part, names) for part in parts])
    return _whole_kernels(samples) if labelled else samples


def _holds_pictures(path: Path) -> bool:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder; check the path")
    return path.is_dir() or is_picture(path)


def _read_class_folders(
    path: Path, imaging: Imaging, label: str | int | None, dpi: float | None, *, settle: bool
) -> Samples:
    if not path.is_dir():
        raise InputError(
            f"{path}: a picture has no label; give a folder with a subfolder per class"
        )
    if label is not None:
        raise InputError(f"{path}: the subfolders name the classes here; leave out --label")
    return folders.read_labelled_folder(path, imaging, dpi, settle=settle)


def _refuse_other_scale(table: Table, imaging: Imaging | None) -> None:
    """`measure` writes features at each picture's own scale, and only a picture can be resized."""
    if imaging and imaging.dpi and (column := table.named("dpi")):
        other = column.values[np.abs(column.values / imaging.dpi - 1) > 0.01]
        if other.size:
            raise InputError(
                f"{table.path}: was measured at {other[0]:g} dpi, and the model at "
                f"{imaging.dpi:g}; give the pictures themselves"
            )


def _only(samples: Samples, names: Sequence[str]) -> Samples:
    if samples.names == tuple(names):
        return samples
    if missing := [name for name in names if name not in samples.names]:
        raise InputError(f"the model needs {missing[0]!r}, which is not measured; train it again")
    columns = [samples.names.index(name) for name in names]
    return replace(samples, features=samples.features[:, columns], names=tuple(names))


def _whole_kernels(samples: Samples) -> Samples:
    keep = samples.statuses == "kernel"
    if keep.all():
        return samples
    return replace(
        samples,
        features=samples.features[keep],
        sources=samples.sources[keep],
        items=samples.items[keep],
        statuses=samples.statuses[keep],
        labels=None if samples.labels is None else samples.labels[keep],
        groups=None if samples.groups is None else samples.groups[keep],
    )


def _joined(parts: list[Samples]) -> Samples:
    if len(parts) == 1:
        return parts[0]
    labels = [part.labels for part in parts if part.labels is not None]
    return Samples(
        features=np.concatenate([part.features for part in parts]),
        names=parts[0].names,
        sources=np.concatenate([part.sources for part in parts]),
        items=np.concatenate([part.items for part in parts]),
        statuses=np.concatenate([part.statuses for part in parts]),
        labels=np.concatenate(labels) if labels else None,
        imaging=next((part.imaging for part in parts if part.imaging), None),
        warnings=tuple(warning for part in parts for warning in part.warnings),
    )
