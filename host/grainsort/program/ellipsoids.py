"""The part of the gate that sees how features move together."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools, Ints
from grainsort.program.scaling import CODE_MAX, CODE_MIN

MAX_AXES = 6
SHIFTS = range(3, 7)
OFFSET_BITS, WEIGHT_BITS = 8, 7
MAX_OFFSET, MAX_WEIGHT = (1 << (OFFSET_BITS - 1)) - 1, (1 << (WEIGHT_BITS - 1)) - 1
STEP_SHIFT = 3
RADIUS = 32  # steps


@dataclass(frozen=True, eq=False)
class Ellipsoids:
    """One for each class. `centres` and `shifts` are (classes, features); `weights` adds the axes.

    A kernel's offsets are `(codes - centre) >> shifts`, saturated to OFFSET_BITS. Along an axis it
    lies `a = offsets @ weights >> STEP_SHIFT` steps out. It is outside if the sum of `a * (a + 1)`
    reaches `RADIUS ** 2`. Since `a` is rounded down, that square is the same on both sides.
    """

    centres: Ints
    shifts: Ints
    weights: Ints

    def __post_init__(self) -> None:
        weights = self.weights
        if weights.ndim != 3 or not weights.shape[:2] == self.centres.shape == self.shifts.shape:
            raise ValueError("an ellipsoid needs a centre, a shift and weights for each feature")
        if not 1 <= self.n_axes <= MAX_AXES:
            raise ValueError(f"an ellipsoid has 1 to {MAX_AXES} axes")
        for name, values, low, high in (
            ("centres", self.centres, CODE_MIN, CODE_MAX),
            ("shifts", self.shifts, SHIFTS[0], SHIFTS[-1]),
            ("weights", weights, ~MAX_WEIGHT, MAX_WEIGHT),
        ):
            if ((values < low) | (values > high)).any():
                raise ValueError(f"an ellipsoid's {name} must be from {low} to {high}")

    @property
    def n_axes(self) -> int:
        return int(self.weights.shape[2])

    def outside(self, codes: Ints, best: Ints) -> Bools:
        return self.squared_steps(codes, best) >= RADIUS**2

    def squared_steps(self, codes: Ints, best: Ints) -> Ints:
        squares = np.zeros(len(codes), dtype=np.int64)
        for index in np.flatnonzero(np.bincount(best.astype(np.intp))):
            rows = best == index
            offsets = (codes[rows] - self.centres[index]) >> self.shifts[index]
            # Doubles hold these sums exactly, and multiply much faster than integers.
            sums = offsets.clip(~MAX_OFFSET, MAX_OFFSET).astype(float) @ self.weights[index]
            steps = sums.astype(np.int64) >> STEP_SHIFT
            squares[rows] = (steps * (steps + 1)).sum(axis=1)
        return squares
