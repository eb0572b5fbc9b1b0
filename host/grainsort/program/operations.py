"""The operations of a Program. Each maps a vector of integers to another.

`bounds` checks an operation against the ranges of its operand and gives those of its result.
`apply` evaluates it on a batch, a row for each kernel.
"""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Ints
from grainsort.program.intervals import Intervals

MAX_VALUE_BITS = 48  # the accumulator of a DSP48
_WORTH_DOUBLES = 2000  # values


@dataclass(frozen=True, eq=False)
class Dense:
    """`x @ weights + bias`, exact."""

    weights: Ints
    bias: Ints

    def bounds(self, operand: Intervals) -> Intervals:
        if self.bias.ndim != 1 or self.weights.shape != (len(operand), len(self.bias)):
            raise ValueError(f"a dense layer needs {len(operand)} rows and a bias for each column")
        weights = self.weights.astype(object)
        at_low = np.array(operand.low, dtype=object)[:, None] * weights
        at_high = np.array(operand.high, dtype=object)[:, None] * weights
        low = np.minimum(at_low, at_high).sum(axis=0) + self.bias.astype(object)
        high = np.maximum(at_low, at_high).sum(axis=0) + self.bias.astype(object)
        return Intervals.of(zip(low, high, strict=True))

    def apply(self, x: Ints) -> Ints:
        if x.size >= _WORTH_DOUBLES:  # they multiply many times faster, and exactly below 2**53
            doubles, weights = x.astype(np.float64), self.weights.astype(np.float64)
            if max(doubles.max(), -doubles.min()) * np.abs(weights).sum(axis=0).max() < 2**52:
                return (doubles @ weights).astype(np.int64) + self.bias
        return x @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class Narrow:
    """`x >> shifts`, which rounds down, saturated to `low`..`high`. With `low` 0 it is a ReLU.

    To round to the nearest, add half a step to the bias before it.
    """

    shifts: Ints
    low: int
    high: int

    def bounds(self, operand: Intervals) -> Intervals:
        in_range = (self.shifts >= 0) & (self.shifts < MAX_VALUE_BITS)
        if self.shifts.shape != (len(operand),) or not in_range.all():
            raise ValueError(f"narrowing needs {len(operand)} shifts below {MAX_VALUE_BITS}")
        if not -(2**31) <= self.low <= self.high < 2**31:
            raise ValueError(f"cannot saturate to {self.low}..{self.high}")
        ends = self.apply(np.array([operand.low, operand.high], dtype=np.int64))
        return Intervals.of(ends.T)

    def apply(self, x: Ints) -> Ints:
        return np.clip(x >> self.shifts, self.low, self.high)


@dataclass(frozen=True, eq=False)
class Lookup:
    """Element k is `tables[choices[k], x[sources[k]] - first]`."""

    tables: Ints
    first: int
    sources: Ints
    choices: Ints

    @classmethod
    def elementwise(cls, table: Ints, first: int, size: int) -> "Lookup":
        """One table for each of `size` elements."""
        return cls(table[None], first, np.arange(size, dtype=np.int64), np.zeros(size, np.int64))

    def reachable(self, operand: Intervals, element: int) -> Ints:
        """The entries that `element` can read, from its source's lowest value up."""
        return self.entries(element, *operand[int(self.sources[element])])

    def entries(self, element: int, low: int, high: int) -> Ints:
        """Those of `element`'s table for the values `low` to `high`."""
        if low < self.first or high - self.first >= self.tables.shape[1]:
            raise ValueError(f"a table that starts at {self.first} does not cover {low}..{high}")
        return self.tables[self.choices[element], low - self.first : high - self.first + 1]

    def bounds(self, operand: Intervals) -> Intervals:
        operand.check_indices(self.sources, "a lookup's sources")
        known = (self.choices >= 0) & (self.choices < len(self.tables))
        if self.tables.ndim != 2 or self.choices.shape != self.sources.shape or not known.all():
            raise ValueError("a lookup must choose one of its tables for each source")
        if np.abs(self.tables.astype(float)).max() >= 2**31:
            raise ValueError("table entries must fit 32 bits")
        entries = (self.reachable(operand, k) for k in range(len(self.sources)))
        return Intervals.of((entry.min(), entry.max()) for entry in entries)

    def apply(self, x: Ints) -> Ints:
        return self.tables[self.choices, x[:, self.sources] - self.first]


@dataclass(frozen=True, eq=False)
class Product:
    """Element k is `x[left[k]] * x[right[k]]`, exact."""

    left: Ints
    right: Ints

    def bounds(self, operand: Intervals) -> Intervals:
        operand.check_indices(self.left, "a product's left factors")
        operand.check_indices(self.right, "a product's right factors")
        corners = (
            [a * b for a in operand[left] for b in operand[right]]
            for left, right in zip(self.left.tolist(), self.right.tolist(), strict=True)
        )
        return Intervals.of((min(products), max(products)) for products in corners)

    def apply(self, x: Ints) -> Ints:
        return x[:, self.left] * x[:, self.right]


@dataclass(frozen=True, eq=False)
class Maximum:
    """Element k is the largest of the next `sizes[k]` elements of x."""

    sizes: Ints

    @property
    def runs(self) -> list[slice]:
        ends = np.cumsum(self.sizes).tolist()
        return [slice(start, end) for start, end in zip([0, *ends[:-1]], ends, strict=True)]

    def bounds(self, operand: Intervals) -> Intervals:
        if self.sizes.ndim != 1 or sum(self.sizes.tolist()) != len(operand) or self.sizes.min() < 1:
            raise ValueError(f"a maximum needs positive sizes that add up to {len(operand)}")
        return Intervals.of((max(operand.low[run]), max(operand.high[run])) for run in self.runs)

    def apply(self, x: Ints) -> Ints:
        return np.stack([x[:, run].max(axis=1) for run in self.runs], axis=1)


Operation = Dense | Narrow | Lookup | Product | Maximum
