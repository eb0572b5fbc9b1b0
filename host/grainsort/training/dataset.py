"""Samples checked for training, with the rows that must share a fold tied together."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from grainsort.arrays import Floats, Ints, Texts
from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.models.base import varies
from grainsort.program.program import MAX_CLASSES

RESERVED_CLASSES = ("unknown", "clump")
MAX_FEATURES = 1024
_FEW_KERNELS = 10


@dataclass(frozen=True, eq=False)
class Rows:
    """Raw features, class numbers and groups: all that fitting may see."""

    features: Floats
    targets: Ints
    groups: Ints
    views: Floats | None = None  # as in Samples

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, indices: Ints) -> "Rows":
        views = None if self.views is None else self.views[indices]
        return Rows(self.features[indices], self.targets[indices], self.groups[indices], views)

    def with_views(self, most: int | None = None) -> "Rows":
        """Each view as a row of its own, in its kernel's group; about `most` rows in all."""
        if self.views is None:
            return self
        views = self.views[:, : most and max(1, most // len(self) - 1)]
        kernels, which = np.nonzero(~np.isnan(views[..., 0]))
        rows = np.concatenate([np.arange(len(self)), kernels])
        features = np.concatenate([self.features, views[kernels, which]])
        return Rows(features, self.targets[rows], self.groups[rows])


@dataclass(frozen=True, eq=False)
class Dataset:
    samples: Samples
    classes: tuple[str, ...]
    rows: Rows
    twins: Ints  # identical rows have the same number
    warnings: tuple[str, ...]
    optimistic: bool = False  # a class has one scan or group, which the folds must share

    @property
    def grouped(self) -> bool:
        """Whether scans, plates or lots tie together more than identical rows."""
        return bool(self.rows.groups.max() < self.twins.max())

    @property
    def has_filters(self) -> bool:
        return bool(self.samples.imaging and self.samples.imaging.filters)

    def ungrouped(self) -> "Dataset":
        return replace(self, rows=replace(self.rows, groups=self.twins))

    def folds_text(self, count: int) -> str:
        folds = "one fold, kept from the filters" if self.has_filters else f"{count} folds"
        if self.optimistic:
            share = ", that shares" if self.has_filters else " that share"
            return f"{folds}{share} a scan or group (optimistic for new scans)"
        return folds + (", each scan or group kept whole" if self.grouped else "")

    def name_of(self, row: int) -> str:
        kind = "kernel" if self.samples.imaging else "data row"
        return f"{self.samples.sources[row]} ({kind} {self.samples.items[row]})"


def prepare(samples: Samples, *, to_learn: bool = True) -> Dataset:
    if samples.labels is None or not len(samples):
        raise InputError("training needs labelled kernels; give a table or a folder for each class")
    classes, targets = _numbered(samples.labels)
    features = np.ascontiguousarray(samples.features + 0.0)  # and -0.0 becomes 0.0
    as_bytes = features.view(np.dtype((np.void, features.strides[0]))).ravel()
    twins = np.unique(as_bytes, return_index=True, return_inverse=True)
    twin_of = twins[1].argsort().argsort()[twins[2]]  # numbered by first appearance
    data = Dataset(
        samples, classes, Rows(samples.features, targets, twin_of, samples.views), twin_of, ()
    )
    _refuse_unusable(data, to_learn)
    warnings = [*samples.warnings, *_conflicts(data), *_small_classes(data)]
    if samples.groups is None:
        return replace(data, warnings=tuple(warnings))

    given = _numbered(samples.groups)[1]
    alone = _distinct(targets, _tied(given, twin_of)) < 2
    if alone.any():
        warnings.append(
            f"all kernels of {_names(classes, alone)} come from one scan or group, so they were "
            "folded by kernel and the accuracy is optimistic; add a second scan of each class"
        )
    groups = _tied(np.where(alone[targets], given.max() + 1 + twin_of, given), twin_of)
    rows = replace(data.rows, groups=groups)
    return replace(data, rows=rows, warnings=tuple(warnings), optimistic=bool(alone.any()))


def _numbered(texts: Texts) -> tuple[tuple[str, ...], Ints]:
    """The distinct texts in order, and each row's place among them."""
    names = sorted(set(texts))
    places = {name: place for place, name in enumerate(names)}
    return tuple(map(str, names)), np.array([places[text] for text in texts], dtype=np.int64)


def _tied(first: Ints, second: Ints) -> Ints:
    """Rows get one number if a chain of equal `first` or equal `second` joins them."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return np.unique(connected_components(links, directed=False)[1][first], return_inverse=True)[1]


def _distinct(keys: Ints, values: Ints) -> Ints:
    """For each key, how many different values its rows have."""
    span = values.max() + 1
    return np.bincount(np.unique(keys * span + values) // span)


def _names(classes: tuple[str, ...], chosen: np.ndarray) -> str:
    names = [repr(classes[k]) for k in np.flatnonzero(chosen)]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _refuse_unusable(data: Dataset, to_learn: bool) -> None:
    features, targets = data.rows.features, data.rows.targets
    source = data.samples.sources[0]
    if not 2 <= len(data.classes) <= MAX_CLASSES:
        raise InputError(
            f"{source}: training takes 2 to {MAX_CLASSES} classes, and the labels name "
            f"{len(data.classes):,}; check the labels, or name their column with --label"
        )
    if features.shape[1] > MAX_FEATURES:
        raise InputError(
            f"{source}: has {features.shape[1]:,} features, over the limit of {MAX_FEATURES:,}; "
            "leave some columns out"
        )
    if not np.isfinite(features).all():
        row = int(np.isfinite(features).all(axis=1).argmin())
        raise InputError(f"{data.name_of(row)}: a feature is not a number; leave this one out")
    for index, name in enumerate(data.classes):
        if name.strip().casefold() in RESERVED_CLASSES:
            raise InputError(
                f"{data.name_of(int((targets == index).argmax()))}: a class cannot be named "
                f"{name!r}, which is an outcome that grainsort gives itself; rename the class"
            )
    if not varies(features).any():
        raise InputError(f"{source}: every kernel has the same measurements; check the columns")
    if to_learn and (single := _distinct(targets, data.twins) < 2).any():
        raise InputError(
            f"{data.name_of(int(single[targets].argmax()))}: there is only one distinct example of "
            f"{_names(data.classes, single)}, too few to learn and test; "
            "correct the label, add examples or leave the class out"
        )


def _conflicts(data: Dataset) -> list[str]:
    targets = data.rows.targets
    disputed = np.flatnonzero(_distinct(data.twins, targets) > 1)
    if not disputed.size:
        return []
    examples = []
    for twin in disputed[:2]:
        rows = np.flatnonzero(data.twins == twin)
        pair = rows[0], rows[targets[rows] != targets[rows[0]]][0]
        examples.append(
            " but ".join(f"{data.name_of(r)} is {data.classes[targets[r]]!r}" for r in pair)
        )
    what = "kernels" if data.samples.imaging else "rows"
    return [
        f"identical {what} have different labels in {len(disputed):,} "
        f"case{'s' * (len(disputed) > 1)}, so correct or remove them: {'; '.join(examples)}"
    ]


def _small_classes(data: Dataset) -> list[str]:
    small = np.bincount(data.rows.targets) < _FEW_KERNELS
    if not small.any():
        return []
    return [
        f"there are fewer than {_FEW_KERNELS} examples of {_names(data.classes, small)}, "
        "too few to learn or test reliably; add more"
    ]
