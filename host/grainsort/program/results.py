"""The one result record of every core and device."""

import enum
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grainsort.arrays import Bools, Ints


class Flag(enum.IntFlag):
    UNKNOWN = 1  # outside the gate
    SATURATED = 2  # a feature lay outside the model's range
    CLUMP = 4  # this and BORDER come from whatever found the object
    BORDER = 8


@dataclass(frozen=True, eq=False)
class Results:
    """A row for each kernel. Scores and margins are integers, except on the float device."""

    best: Ints
    scores: NDArray[Any]
    margin: NDArray[Any]  # the best score less the second best
    flags: Ints

    def __len__(self) -> int:
        return len(self.best)

    @property
    def unknown(self) -> Bools:
        return (self.flags & int(Flag.UNKNOWN)) != 0

    @property
    def saturated(self) -> Bools:
        return (self.flags & int(Flag.SATURATED)) != 0

    def with_unknown(self, more: Bools | None) -> "Results":
        return self if more is None else replace(self, flags=self.flags | more * int(Flag.UNKNOWN))

    def differs_from(self, other: "Results") -> Bools:
        """For each kernel, whether any bit of its record differs."""
        return (
            (self.best != other.best)
            | np.any(self.scores != other.scores, axis=1)
            | (self.margin != other.margin)
            | (self.flags != other.flags)
        )
