"""Finds the pixels that the product does not have: by their colour, or by the levels around."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from grainsort.arrays import Bools, Bytes
from grainsort.spec.line.seams import ENTRIES
from grainsort.spec.line.spots import (
    CELL_BITS,
    CELL_SHAPE,
    CELLS,
    FOREIGN,
    GREY_BITS,
    LEAST_SHIFT,
    MAX_SPOTS,
    MOST_SHIFT,
    ORIGIN_BITS,
    PATTERNS,
    RARITY_BITS,
    REACH,
    TINT_BITS,
)
from grainsort.vision.stream.colours import grey_of


@dataclass(frozen=True)
class ColourGrid:
    """The rarity table's cells. A tint is 256 more than red less green, or blue less green.

    The cells begin at the tints `red` and `blue`, in steps of `2 ** shift`. The outermost cells
    also take the tints beyond them.
    """

    red: int = 0
    blue: int = 0
    shift: int = MOST_SHIFT

    def __post_init__(self) -> None:
        if (self.red | self.blue) >> ORIGIN_BITS or not LEAST_SHIFT <= self.shift <= MOST_SHIFT:
            raise ValueError(f"the rarity table cannot have the cells {self}")

    def cells(self, rgb: Bytes) -> np.ndarray:
        rest = 256 - rgb[..., 1].astype(np.int16)
        red, blue = (
            ((rest + rgb[..., channel] - origin) >> self.shift).clip(0, CELL_SHAPE[0] - 1)
            for channel, origin in ((0, self.red), (2, self.blue))
        )
        return np.asarray((red << TINT_BITS | blue) << GREY_BITS | grey_of(rgb) >> 8 - GREY_BITS)


@dataclass(frozen=True)
class SpotTables:
    """`patterns` has a bit for each address of the seam clues, lowest first; `colours` has a byte
    for each cell of the `grid`. An object with more than `most` spot pixels is spotted.
    """

    patterns: bytes = field(repr=False)
    colours: bytes = field(repr=False)
    grid: ColourGrid = field(default_factory=ColourGrid)
    most: int = MAX_SPOTS

    def __post_init__(self) -> None:
        if len(self.patterns) != PATTERNS // 8:
            raise ValueError(f"a pattern table has {PATTERNS} bits")
        if len(self.colours) != CELLS or (self.cells >> CELL_BITS).any():
            raise ValueError(f"a rarity table has {CELLS} cells of {CELL_BITS} bits")
        if not 0 <= self.most <= MAX_SPOTS:
            raise ValueError(f"the limit for spot pixels is from 0 to {MAX_SPOTS}")

    @classmethod
    def of(cls, patterns: Bools, cells: np.ndarray, grid: ColourGrid) -> "SpotTables":
        bits = np.packbits(patterns.ravel()[:PATTERNS], bitorder="little")
        return cls(bits.tobytes(), cells.astype(np.uint8).tobytes(), grid)

    @property
    def cells(self) -> Bytes:
        return np.frombuffer(self.colours, np.uint8)

    @cached_property
    def _marked(self) -> Bools:
        bits = np.frombuffer(self.patterns, np.uint8)
        return np.unpackbits(bits, count=ENTRIES, bitorder="little").view(bool)

    def channels(self, rgb: Bytes, mask: Bools, addresses: np.ndarray, lit: Bools) -> Bytes:
        """For each pixel of the mask, row by row: the spot pixels that it adds, and its rarity."""
        places, marked = np.flatnonzero(mask), self._marked.take(addresses) & lit
        cells = self.cells.take(self.grid.cells(rgb.reshape(-1, 3).take(places, axis=0)))
        spots = (marked.take(places) | (cells >= FOREIGN)).view(np.uint8)
        lost = np.flatnonzero(marked & ~mask)
        following = np.searchsorted(places, lost)
        lost, following = lost[following < len(places)], following[following < len(places)]
        gap, width = places[following] - lost, mask.shape[1]
        np.add.at(spots, following[(gap <= REACH) & (lost % width + gap < width)], 1)
        return np.column_stack([spots, cells & (1 << RARITY_BITS) - 1])

    def __reduce__(self) -> tuple[Any, ...]:
        return SpotTables, (self.patterns, self.colours, self.grid, self.most)
