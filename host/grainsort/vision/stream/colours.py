"""The colour table, which says how far each colour lies from those of the backing."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grainsort.arrays import Bytes, Ints
from grainsort.spec.line.pixels import (
    BOUND_BITS,
    GREY_WEIGHTS,
    HUE_BITS,
    HUE_SHIFT,
    HUES,
    MAX_LEVEL,
    MAX_SHIFT,
)


def grey_of(rgb: Bytes) -> Bytes:
    total = np.full(rgb.shape[:-1], 128, np.uint16)
    for channel, weight in enumerate(GREY_WEIGHTS):
        total += np.multiply(rgb[..., channel], weight, dtype=np.uint16)
    return (total >> 8).astype(np.uint8)


def hue_of(rgb: Bytes) -> np.ndarray:
    """Each colour's row of the table: red less green, then blue less green, in steps of 8."""
    rest = 256 - rgb[..., 1].astype(np.uint16)
    return (rest + rgb[..., 0]) >> HUE_SHIFT << HUE_BITS | (rest + rgb[..., 2]) >> HUE_SHIFT


@dataclass(frozen=True)
class ColourTable:
    """For each hue, a colour's distance is the larger of `low - grey` and `grey + rest - 255`.

    The backing has the greys whose distance is 0 or less; a hue may have none. A pixel's *level*
    is its distance over `2 ** shift`, rounded up: 0 on the backing, and MAX_LEVEL at most.
    """

    bounds: bytes = field(repr=False)  # `low` and `rest` for each hue, in 16 bits, low byte first
    shift: int = MAX_SHIFT

    def __post_init__(self) -> None:
        if len(self.bounds) != 4 * HUES * HUES or (self.rows >> BOUND_BITS).any():
            raise ValueError(f"a colour table has {HUES * HUES} pairs of {BOUND_BITS}-bit bounds")
        if not 0 <= self.shift <= MAX_SHIFT:
            raise ValueError(f"a colour table's shift is from 0 to {MAX_SHIFT}")

    @classmethod
    def of(cls, low: ArrayLike, rest: ArrayLike, shift: int = MAX_SHIFT) -> "ColourTable":
        rows = np.empty((HUES * HUES, 2), "<u2")
        rows[:, 0], rows[:, 1] = low, rest
        return cls(rows.tobytes(), shift)

    @classmethod
    def of_threshold(cls, threshold: int, dark_objects: bool = False) -> "ColourTable":
        """Objects are brighter than `threshold`, or with `dark_objects` no brighter."""
        if not 0 <= threshold <= 255:
            raise ValueError("the threshold must be a grey level from 0 to 255")
        return cls.of(threshold + 1, 0) if dark_objects else cls.of(0, 255 - threshold)

    @property
    def rows(self) -> Ints:
        return np.frombuffer(self.bounds, "<u2").reshape(-1, 2).astype(np.int64)

    @property
    def is_threshold(self) -> bool:
        """Whether it looks at grey alone."""
        return self.bounds == self.bounds[:4] * (HUES * HUES)

    @property
    def has_light_backing(self) -> bool:
        """Whether white is nearer to the backing than black is."""
        black, white = self.levels(np.array([[[0] * 3, [255] * 3]], np.uint8))[0]
        return bool(white < black)

    @cached_property
    def _levels(self) -> Bytes:
        """For each hue and grey."""
        (low, rest), grey = self.rows.astype(np.int16).T[..., None], np.arange(256, dtype=np.int16)
        distance = np.maximum(low - grey, grey + rest - 255) + ((1 << self.shift) - 1)
        return (distance >> self.shift).clip(0, MAX_LEVEL).astype(np.uint8).ravel()

    def levels(self, rgb: Bytes) -> Bytes:
        return self._levels.take(hue_of(rgb).astype(np.intp) << 8 | grey_of(rgb))

    def __reduce__(self) -> tuple[Any, ...]:
        return ColourTable, (self.bounds, self.shift)  # without the megabyte of `_levels`
