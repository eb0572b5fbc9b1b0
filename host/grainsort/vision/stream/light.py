"""Makes up for a drifting lamp, from how bright each known kernel is for its class.

The backing may be black, so only kernels can show the light. Comparing each with its own class
keeps a change in the feed's mixture out of it, and what is unknown has no say.
"""

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Ints
from grainsort.spec.line.light import (
    APPLIED_FRACTION,
    FRACTION,
    LEAST,
    MOST,
    MOST_VOTES,
    ONE,
    PERIOD,
    PERIOD_BITS,
)


class LightTracker:
    """A kernel votes one step up if it is too dark, and else one down.

    The votes of kernels that end in one period change the gain two periods later. So the result
    does not depend on how long a verdict takes, as long as that is under a period.
    """

    def __init__(self) -> None:
        self.gain, self._lines, self._votes = ONE, 0, [0, 0]

    @property
    def lines_left(self) -> int:
        """In this period."""
        return PERIOD - self._lines % PERIOD

    @property
    def at_limit(self) -> bool:
        return self.gain in (LEAST, MOST)

    def corrected(self, rgb: Bytes) -> Bytes:
        """The next lines, which must not go beyond this period."""
        if len(rgb) and self._lines % PERIOD == 0:
            turn = self._lines >> PERIOD_BITS & 1
            step = min(max(self._votes[turn], -MOST_VOTES), MOST_VOTES)
            self.gain, self._votes[turn] = min(max(self.gain + step, LEAST), MOST), 0
        self._lines += len(rgb)
        if self.gain == ONE or not len(rgb):
            return rgb
        scaled = np.arange(256) * (self.gain >> FRACTION - APPLIED_FRACTION) >> APPLIED_FRACTION
        return np.asarray(cv2.LUT(rgb, np.minimum(scaled, 255).astype(np.uint8)), np.uint8)

    def vote(self, last_line: Ints, too_dark: Bools) -> None:
        for turn in range(2):
            votes = too_dark[last_line >> PERIOD_BITS & 1 == turn]
            self._votes[turn] += 2 * int(np.count_nonzero(votes)) - len(votes)
