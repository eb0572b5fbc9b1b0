"""Rows of features, whether they came from tables or from pictures."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from grainsort.arrays import Bools, Floats, Ints, Texts
from grainsort.vision.imaging import Imaging

if TYPE_CHECKING:  # it loads OpenCV
    from grainsort.vision.stream.learning.product import LearntProduct

_FOR_EACH_ROW = (
    *("views", "features", "sources", "items", "statuses"),
    *("labels", "groups", "splits", "spotted"),
)


@dataclass(frozen=True, eq=False)
class Samples:
    """One row for each object, in input order and in raw units."""

    features: Floats
    names: tuple[str, ...]
    sources: Texts  # the file that each row came from
    items: Ints  # its number within that file, from 1
    statuses: Texts  # "kernel", "border", "clump" or "other"
    labels: Texts | None = None
    groups: Texts | None = None  # rows of one scan, plate or lot, which share a fold
    imaging: Imaging | None = None  # None for tables
    warnings: tuple[str, ...] = ()
    splits: Texts | None = None  # "train", "val" or "test", where the data set says
    # The val and test splits lie apart from the rows, so that nothing can learn from them.
    held_out: Mapping[str, "Samples"] = field(default_factory=dict)
    unused: tuple[str, ...] = ()  # a table's columns that are neither features, class nor group
    methods: frozenset[str] = frozenset()  # how they were measured, for tables from `measure`
    views: Floats | None = None  # (rows, views, features) on composed belts; NaN for none
    fingerprints: bytes = b""  # of the training pictures, if they are for the line
    spotted: Bools | None = None  # has more spot pixels than the model allows, if that is known
    product: "LearntProduct | None" = None  # what the views came from
    scales: Mapping[str, float | None] = field(default_factory=dict)  # each picture's dpi

    def __len__(self) -> int:
        return len(self.features)

    def take(self, chosen: Bools) -> "Samples":
        if chosen.all():
            return self
        arrays = {name: getattr(self, name) for name in _FOR_EACH_ROW}
        return replace(self, **{name: a[chosen] for name, a in arrays.items() if a is not None})
