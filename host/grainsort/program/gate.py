"""The stage that calls a kernel unknown."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools, Ints
from grainsort.program.ellipsoids import Ellipsoids
from grainsort.program.scaling import CODE_MAX, CODE_MIN


@dataclass(frozen=True, eq=False)
class Gate:
    """A box of codes for each class: `low` and `high` are (classes, features), inclusive.

    A kernel is unknown when more than `tolerance` of its codes lie outside its best class's box,
    or when it lies outside that class's ellipsoid.
    """

    low: Ints
    high: Ints
    tolerance: int = 0
    ellipsoids: Ellipsoids | None = None

    def __post_init__(self) -> None:
        if self.low.ndim != 2 or self.high.shape != self.low.shape:
            raise ValueError("the gate needs a low and a high code for each class and feature")
        if ((self.low < CODE_MIN) | (self.low > self.high) | (self.high > CODE_MAX)).any():
            raise ValueError("the gate's limits must be ordered 16-bit codes")
        if not 0 <= self.tolerance < self.low.shape[1]:
            raise ValueError("the gate's tolerance must be below the number of features")
        if self.ellipsoids and self.ellipsoids.centres.shape != self.low.shape:
            raise ValueError("the gate's boxes and ellipsoids differ in their classes or features")

    @classmethod
    def open(cls, n_classes: int, n_features: int) -> "Gate":
        """A gate that knows every kernel."""
        shape = (n_classes, n_features)
        return cls(np.full(shape, CODE_MIN, np.int64), np.full(shape, CODE_MAX, np.int64))

    def unknown(self, codes: Ints, best: Ints) -> Bools:
        outside = (codes < self.low[best]) | (codes > self.high[best])
        unknown = outside.sum(axis=1) > self.tolerance
        return unknown | self.ellipsoids.outside(codes, best) if self.ellipsoids else unknown
