"""Rows of features, whether they came from tables or from pictures."""

from dataclasses import dataclass

from grainsort.arrays import Floats, Ints, Texts
from grainsort.vision.imaging import Imaging


@dataclass(frozen=True, eq=False)
class Samples:
    """One row for each object, in input order and in raw units."""

    features: Floats
    names: tuple[str, ...]
    sources: Texts  # the file that each row came from
    items: Ints  # its number within that file, from 1
    statuses: Texts  # "kernel", "border" or "clump"
    labels: Texts | None = None
    groups: Texts | None = None  # rows of one scan, plate or lot, which share a fold
    imaging: Imaging | None = None  # None for tables
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.features)
