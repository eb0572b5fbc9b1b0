"""What the line's pins did, cycle by cycle."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Ints

# Valve k is bit k.
HEALTHY, VERDICT, LINE_START = 32, 33, 34


@dataclass(frozen=True, eq=False)
class Trace:
    """From each of `cycles` on, the pins were as in `pins`. All were low before the first."""

    cycles: Ints
    pins: Ints

    def rises(self, bit: int) -> Ints:
        return self.cycles[np.diff(self.pins >> bit & 1, prepend=0) > 0]

    def falls(self, bit: int) -> Ints:
        return self.cycles[np.diff(self.pins >> bit & 1, prepend=0) < 0]
