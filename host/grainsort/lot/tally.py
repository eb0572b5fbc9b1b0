"""How many objects came to each outcome: all that the lot's figures are made from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Tally:
    counts: Ints  # kernels recognised as each of the model's classes
    unknown: int = 0
    clump: int = 0
    border: int = 0
    saturated: int = 0  # kernels with a feature outside the model's range
    in_clumps: int = 0  # the kernels that the clumps are judged to hold; 0 if nobody judged
    areas: Floats | None = None  # `area_sums` for each class, then for the unknown kernels
    reasons: Mapping[str, int] | None = None  # of the unknown kernels, for a model of good product

    @property
    def recognised(self) -> int:
        return int(self.counts.sum(dtype=np.int64))

    @property
    def kernels(self) -> int:
        """Those that the model saw."""
        return self.recognised + self.unknown

    @property
    def total(self) -> int:
        """Objects cut by the border stay out."""
        return self.kernels + self.clump

    @property
    def weighed(self) -> int:
        """A balance weighs every kernel on the tray, wherever and however it lies."""
        return self.kernels + self.border + self.clumped

    @property
    def clumped(self) -> int:
        return max(self.in_clumps, 2 * self.clump)


def area_sums(outcomes: Ints, areas: Floats, count: int) -> Floats:
    """Two rows: the sum of the areas of each of `count` outcomes, and that of their squares."""
    return np.array([np.bincount(outcomes.astype(np.intp), areas**n, count) for n in (1, 2)])
