"""Learned filters: small convolutions on the pixel stream, in the operations of a Program.

A pixel enters as red, green, blue and 1, or as zeros if it has a colour of the backing. The last
layer gives a *cell* of channels for each square of `stride` pixels. Each pixel of an object adds
one cell to the object's sums.
"""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grainsort.arrays import Ints
from grainsort.program import Dense, Intervals, Narrow
from grainsort.spec.line.features import LEARNED, LEARNED_BITS
from grainsort.spec.line.seams import LINES_BEHIND

PIXEL = Intervals.of([(0, 255)] * 3 + [(0, 1)])
MIN_WIDTH = 64  # a narrower line would end before the cells of the line above are ready
_MOST_LAYERS, _MOST_CHANNELS = 5, 32
_EXACT_IN_FLOAT = 1 << 24


@dataclass(frozen=True, eq=False)
class FilterLayer:
    """After every `stride` rows and columns, it takes the last `size` rows and columns.

    That window is the operand of `dense`: row by row, then column by column, then by channel.
    """

    size: int
    stride: int
    dense: Dense
    narrow: Narrow

    def bounds(self, operand: Intervals) -> Intervals:
        if not (1 <= self.stride <= 2 and self.stride <= self.size <= 3):
            raise ValueError("a filter has a size of up to 3, and a stride of 1 or 2")
        if self.narrow.low or self.narrow.high > 255 or len(self.dense.bias) > _MOST_CHANNELS:
            raise ValueError(f"a layer of filters gives up to {_MOST_CHANNELS} unsigned bytes")
        window = Intervals.of(list(operand) * self.size**2)
        sums = self.dense.bounds(window)
        largest = np.array(window.high, float) @ np.abs(self.dense.weights.astype(float))
        if (largest + np.abs(self.dense.bias.astype(float))).max() >= _EXACT_IN_FLOAT:
            raise ValueError("a filter's sums must fit 24 bits")
        return self.narrow.bounds(sums)

    def apply(self, windows: Ints) -> Ints:
        """The reference, with a row for each window."""
        return self.narrow.apply(self.dense.apply(windows))


@dataclass(frozen=True, eq=False, repr=False)
class Filters:
    """Above the strip and to the left of it, they see backing. Equal integers make them equal."""

    layers: tuple[FilterLayer, ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.layers) <= _MOST_LAYERS or not 2 <= self.stride <= LINES_BEHIND:
            raise ValueError(f"filters have up to {_MOST_LAYERS} layers, with a stride of 2 or 4")
        if self.channels > len(LEARNED) or max(self.bounds[-1].high) >> LEARNED_BITS:
            raise ValueError(f"filters end in up to {len(LEARNED)} channels of {LEARNED_BITS} bits")

    @cached_property
    def bounds(self) -> tuple[Intervals, ...]:
        """The ranges of a pixel, then of each layer's channels."""
        bounds = [PIXEL]
        for layer in self.layers:
            bounds.append(layer.bounds(bounds[-1]))
        return tuple(bounds)

    @cached_property
    def on_backing(self) -> tuple[Ints, ...]:
        """What each layer takes where there is only backing."""
        values = [np.zeros(len(PIXEL), np.int64)]
        for layer in self.layers[:-1]:
            values.append(layer.apply(np.tile(values[-1], (1, layer.size**2)))[0])
        return tuple(values)

    @property
    def channels(self) -> int:
        return len(self.bounds[-1])

    @property
    def stride(self) -> int:
        return math.prod(layer.stride for layer in self.layers)

    @property
    def reach(self) -> int:
        """The side of the square of pixels that one cell depends on."""
        reach = 1
        for layer in reversed(self.layers):
            reach = (reach - 1) * layer.stride + layer.size
        return reach

    @property
    def ahead(self) -> tuple[int, int]:
        """The pixel at (y, x) adds the last cell that is complete before (y, x) + `ahead`.

        Across, that cell is centred on the pixel. Along, it is as near as parting's delay allows,
        so the filters make no verdict later. At the right side, it is the row's last cell.
        """
        centred = (self.reach + self.stride) // 2
        return LINES_BEHIND, max(centred, self.stride)

    @property
    def n_weights(self) -> int:
        """Those that are not zero."""
        return sum(int(np.count_nonzero(layer.dense.weights)) for layer in self.layers)

    @cached_property
    def digest(self) -> int:
        """32 bits, and never 0. The fabric shows it in FILTERS."""
        numbers = [
            (each.size, each.stride, each.narrow.high, *(array.tolist() for array in arrays))
            for each in self.layers
            for arrays in [(each.dense.weights, each.dense.bias, each.narrow.shifts)]
        ]
        return int.from_bytes(hashlib.sha256(repr(numbers).encode()).digest()[:4], "big") or 1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Filters) and self.digest == other.digest

    def __hash__(self) -> int:
        return self.digest

    def __repr__(self) -> str:
        return f"Filters({self.digest:08x})"
