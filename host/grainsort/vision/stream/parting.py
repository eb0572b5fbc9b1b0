"""Parts kernels that touch, by a table over the clues of `spec.line.seams`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np

from grainsort.arrays import Bools, Bytes
from grainsort.spec.line.seams import ENTRIES, RADIUS, STEPS, clues


class _InNumpy:
    def least(self, levels: Sequence[Any]) -> Any:
        return reduce(np.minimum, levels)

    def most(self, levels: Sequence[Any]) -> Any:
        return reduce(np.maximum, levels)

    def excess(self, level: Any, other: Any) -> Any:
        return np.maximum(level, other) - other

    def zeros(self, levels: Sequence[Any]) -> Any:
        return reduce(np.add, ((level == 0).view(np.uint8) for level in levels))


def addresses(levels: Bytes) -> np.ndarray:
    """Each pixel's entry of the seam table. All around the picture is backing."""
    import cv2

    rows, columns = levels.shape
    padded, address = np.pad(levels, RADIUS), np.zeros(levels.shape, np.uint16)

    def at(down: int, across: int) -> Bytes:
        return padded[RADIUS + down :, RADIUS + across :][:rows, :columns]

    for name, clue in clues(at, _InNumpy()).items():
        reached = np.searchsorted(STEPS[name], np.arange(256), "right").astype(np.uint8)
        address = address * np.uint16(len(STEPS[name]) + 1) + cv2.LUT(clue, reached)
    return address


def parted(levels: Bytes, marked: Bools) -> Bools:
    """The mask of the objects, from the pixels whose entry is set."""
    import cv2  # slow to load, and every model file imports this module

    coloured = levels > 0
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return (coloured | marked) & (cv2.dilate((coloured & marked).view(np.uint8), cross) == 0)


@dataclass(frozen=True)
class SeamTable:
    """A bit for each entry, lowest first. The default changes no mask.

    A set bit marks a pixel of an object as a seam, which is cut out with its four neighbours.
    It marks a pixel in the backing's colour as a spot within a kernel, which is filled in.
    """

    bits: bytes = field(default=bytes(ENTRIES // 8), repr=False)

    def __post_init__(self) -> None:
        if len(self.bits) != ENTRIES // 8:
            raise ValueError(f"a seam table has {ENTRIES} bits")

    @classmethod
    def of(cls, entries: Bools) -> "SeamTable":
        return cls(np.packbits(entries.ravel(), bitorder="little").tobytes())

    @cached_property
    def entries(self) -> Bools:
        return np.unpackbits(np.frombuffer(self.bits, np.uint8), bitorder="little").view(bool)

    def mask(
        self, levels: Bytes, present: Bools | bool = True, known: np.ndarray | None = None
    ) -> Bools:
        """The objects' pixels. Nothing is filled in where no pixel is `present`.

        `known` has the levels' `addresses`, if the caller has them already.
        """
        if not self.entries.any():
            return levels > 0
        return parted(
            levels, self.entries.take(addresses(levels) if known is None else known) & present
        )
