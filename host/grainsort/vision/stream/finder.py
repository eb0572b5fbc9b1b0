"""From an endless strip's corrected pixels to its objects."""

import numpy as np

from grainsort.arrays import Bytes
from grainsort.spec.line.filters import Filters
from grainsort.spec.line.seams import LINES_BEHIND
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.filters import FilterBank, filter_inputs
from grainsort.vision.stream.objects import Labeller, Objects
from grainsort.vision.stream.parting import addresses


class Finder:
    """Colour table, parting, filters and labeller, which is LINES_BEHIND lines behind the camera.

    Only the `columns` from the first to the last are lit. `rgb` and `mask` are the lines that
    the labeller was last given.
    """

    def __init__(
        self,
        width: int,
        detection: Detection,
        columns: tuple[int, int] | None = None,
        filters: Filters | None = None,
    ) -> None:
        first, last = columns or (0, width - 1)
        self._detection, self._lit = detection, np.zeros(width, bool)
        self._lit[first : last + 1] = True
        self.labeller = Labeller(
            width, detection, (first, last), filters.channels if filters else 0
        )
        self._bank = FilterBank(filters, width) if filters else None
        self._levels = np.zeros((LINES_BEHIND, width), np.uint8)
        self.rgb = self._waiting = np.zeros((0, width, 3), np.uint8)
        self.mask = np.zeros((0, width), bool)

    def push(self, rgb: Bytes) -> Objects:
        """The objects that these lines show to have ended."""
        self._waiting = np.concatenate([self._waiting, rgb])
        return self._label(rgb, self._detection.colours.levels(rgb) * self._lit)

    def flush(self) -> Objects:
        """End the strip. What is still open is cut by its end."""
        void = np.zeros((LINES_BEHIND, len(self._lit), 3), np.uint8)
        ended = self._label(void, void[..., 0])
        if self._bank:
            self._bank.restart()
        self._levels = np.zeros_like(self._levels[:LINES_BEHIND])
        return Objects.joined([ended, self.labeller.flush()])

    def _label(self, rgb: Bytes, fresh: Bytes) -> Objects:
        levels = np.concatenate([self._levels, fresh])
        lines = max(0, len(levels) - 2 * LINES_BEHIND)
        tables, shown = self._detection.spots, slice(LINES_BEHIND, LINES_BEHIND + lines)
        entries = addresses(levels) if tables else None
        self.mask = self._detection.seams.mask(levels, self._lit, entries)[shown]
        self._levels = levels[lines:]
        self.rgb, self._waiting = self._waiting[:lines], self._waiting[lines:]
        spots = None
        if tables and entries is not None:
            spots = tables.channels(self.rgb, self.mask, entries[shown], self._lit)
        if not self._bank:
            return self.labeller.push(self.rgb, self.mask, spots, None)
        self._bank.push(filter_inputs(rgb, fresh > 0))
        return self.labeller.push(self.rgb, self.mask, spots, self._bank.take(lines))
