"""Finds the objects on an endless strip, a chunk of lines at a time, and sums their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Ints
from grainsort.program import Flag
from grainsort.spec.line.features import BINS, CHANNELS, MEANS
from grainsort.spec.line.pixels import MAX_HEIGHT
from grainsort.spec.line.spots import MAX_SPOTS
from grainsort.vision.stream.colours import grey_of
from grainsort.vision.stream.detection import MAX_AREA, Detection

# The columns of a table of objects. Two parts of an object merge by adding their sums, and by
# taking the larger of each extreme; so the box's left and top are negated.
AREA, X, Y, XX, YY, XY, GREY, GREY_SQUARED, SPOTS, FIRST_MEAN = range(10)
# The sums that depend on more than the object's own pixels, in the order of `SpotTables.channels`.
SPOT_SUMS = [SPOTS, FIRST_MEAN + [mean.channel for mean in MEANS].index("rarity")]
FIRST_LEARNED = FIRST_MEAN + len(MEANS)
_SUMS = -4  # they end here, after as many learned channels as there are
_LEFT, _TOP, _RIGHT, _LAST_PIXEL = range(_SUMS, 0)
_COLUMNS = FIRST_LEARNED + 4
_COUNTED = {mean.channel for mean in MEANS if mean.equals is not None}


@dataclass(frozen=True, eq=False)
class Objects:
    """Finished objects in the fabric's order: by last line, then by last pixel on that line."""

    sums: Ints
    left: Ints
    right: Ints  # inclusive
    last_line: Ints
    last_column: Ints  # of the last pixel on the last line
    height: Ints
    area: Ints
    flags: Ints  # Flag.CLUMP, Flag.BORDER or neither
    specks: int

    def __len__(self) -> int:
        return len(self.area)

    @classmethod
    def joined(cls, parts: Sequence["Objects"]) -> "Objects":
        names = (name for name in vars(parts[0]) if name != "specks")
        columns = {name: np.concatenate([vars(part)[name] for part in parts]) for name in names}
        return cls(**columns, specks=sum(part.specks for part in parts))

    @property
    def spots(self) -> Ints:
        return np.minimum(self.sums[:, SPOTS], MAX_SPOTS)

    @property
    def boxes(self) -> Ints:
        """Left, top, right and bottom. A box leaves out the last two."""
        bottom = self.last_line + 1
        return np.column_stack([self.left, bottom - self.height, self.right + 1, bottom])


class Labeller:
    """Joins pixels that touch by an edge or a corner. Keeps one line and the open objects' sums.

    An object that reaches the first or the last of `columns` is at the border. `blocked` is set
    once an object has gone on for MAX_HEIGHT lines.
    """

    def __init__(
        self, width: int, detection: Detection, columns: tuple[int, int], learned: int = 0
    ) -> None:
        self.width, self.detection, self.columns = width, detection, columns
        self.lines, self.blocked = 0, False
        # Their lines count from the next chunk's first.
        self._open = np.zeros((0, _COLUMNS + learned), np.int64)
        self._owners = np.full(width, -1, np.intp)  # of the last line's pixels, among `_open`

    def push(
        self, rgb: Bytes, mask: Bools, spots: Bytes | None = None, learned: Bytes | None = None
    ) -> Objects:
        """The objects that these lines show to have ended.

        `spots` is from `SpotTables.channels`, and `learned` from `FilterBank.take`.
        """
        grey = grey_of(rgb)
        mask = np.vstack([self._owners >= 0, mask])
        count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
        groups, of_open = self._joined(count, labels[0])
        fresh = _table(count, labels[1:], mask[1:], rgb, grey, spots, learned)
        parts = np.vstack([fresh[1:], self._open])
        names, table = _merged(parts, np.concatenate([groups[1:], of_open]))
        heights = table[:, _LAST_PIXEL] // self.width + 1 + table[:, _TOP]
        self.blocked |= bool((heights >= MAX_HEIGHT).any())

        below = groups[labels[-1].astype(np.intp)]
        goes_on = np.isin(names, below)
        ended = self._finished(table[~goes_on], cut=False)
        self._owners = np.where(mask[-1], np.searchsorted(names[goes_on], below), -1)
        self._open = _moved_up(table[goes_on], len(rgb), self.width)
        self.lines += len(rgb)
        return ended

    def flush(self) -> Objects:
        """End the strip. What is still open is cut by its end."""
        ended = self._finished(self._open, cut=True)
        self._open, self._owners = self._open[:0], np.full(self.width, -1, np.intp)
        return ended

    def _joined(self, count: int, above: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A group for each label and each open object: labels on one open object share theirs."""
        groups, of_open = np.arange(count), np.full(len(self._open), -1)
        held = self._owners >= 0
        for owner, label in set(
            zip(self._owners[held].tolist(), above[held].tolist(), strict=True)
        ):
            if of_open[owner] < 0:
                of_open[owner] = label
            else:
                groups[groups == groups[label]] = groups[of_open[owner]]
        return groups, groups[of_open]

    def _finished(self, table: Ints, cut: bool) -> Objects:
        limits, specks = self.detection, table[:, AREA] < self.detection.smallest
        table = table[~specks]
        table = table[np.argsort(table[:, _LAST_PIXEL])]
        left, right, top = -table[:, _LEFT], table[:, _RIGHT], self.lines - table[:, _TOP]
        row, last_column = np.divmod(table[:, _LAST_PIXEL], self.width)
        last_line = self.lines + row
        height = np.minimum(last_line + 1 - top, MAX_HEIGHT)
        area = np.minimum(table[:, AREA], MAX_AREA + 1)
        clump = (area > limits.largest) | (np.maximum(height, right + 1 - left) > limits.longest)
        border = (left == self.columns[0]) | (right == self.columns[1]) | (top == 0) | cut
        flags = np.where(clump, int(Flag.CLUMP), border * int(Flag.BORDER)).astype(np.int64)
        sums = table[:, :_SUMS]
        return Objects(
            sums, left, right, last_line, last_column, height, area, flags, int(specks.sum())
        )


def sums_of(rgb: Bytes, mask: Bools) -> Ints:
    """One row: the sums over the whole mask."""
    return _table(2, mask.view(np.uint8), mask, rgb, grey_of(rgb))[1:, :_SUMS]


def _table(
    count: int,
    labels: np.ndarray,
    mask: Bools,
    rgb: Bytes,
    grey: Bytes,
    spots: Bytes | None = None,
    learned: Bytes | None = None,
) -> Ints:
    """A row for each label. One that has no pixel here gets a row that changes nothing."""
    table = np.zeros((count, _COLUMNS + (0 if learned is None else learned.shape[2])), np.int64)
    table[:, _SUMS:] = -(2**62)
    places = np.flatnonzero(mask)
    order = np.argsort(labels.ravel()[places], kind="stable")
    places = places[order]
    if not places.size:
        return table
    owners = labels.ravel()[places].astype(np.intp)
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    rows = owners[starts]
    y, x = np.divmod(places.astype(np.int64), mask.shape[1])
    levels = grey.ravel()[places].astype(np.int64)
    terms = (np.ones_like(x), x, y, x * x, y * y, x * y, levels, levels * levels)
    for column, term in enumerate(terms):
        table[rows, column] = np.add.reduceat(term, starts, dtype=np.int64)
    for column, term in enumerate((-x, -y, x, places), start=_SUMS):
        table[rows, column] = np.maximum.reduceat(term, starts)
    red, green, blue = rgb.reshape(-1, 3)[places].T
    channels = {"red": red, "green": green, "blue": blue, "bin": BINS * levels >> 8}
    if spots is not None:
        for column, term in zip(SPOT_SUMS, spots.take(order, axis=0).T, strict=True):
            table[rows, column] = np.add.reduceat(term, starts, dtype=np.int64)
    histograms = {}
    for name in _COUNTED:
        cells = owners * CHANNELS[name] + channels[name].astype(np.intp)
        histograms[name] = np.bincount(cells, minlength=count * CHANNELS[name]).reshape(count, -1)
    for column, mean in enumerate(MEANS, start=FIRST_MEAN):
        if column in SPOT_SUMS:
            continue
        if mean.equals is None:
            table[rows, column] = np.add.reduceat(channels[mean.channel], starts, dtype=np.int64)
        else:
            table[:, column] = histograms[mean.channel][:, mean.equals]
    if learned is not None:
        values = learned.reshape(-1, learned.shape[2])[places]
        table[rows, FIRST_LEARNED:_SUMS] = np.add.reduceat(values, starts, dtype=np.int64)
    return table


def _merged(parts: Ints, groups: np.ndarray) -> tuple[np.ndarray, Ints]:
    """The distinct groups in order, and a row for each."""
    if not len(parts):
        return groups, parts
    order = np.argsort(groups)
    names, starts = np.unique(groups[order], return_index=True)
    sums = np.add.reduceat(parts[order, :_SUMS], starts)
    return names, np.hstack([sums, np.maximum.reduceat(parts[order, _SUMS:], starts)])


def _moved_up(table: Ints, lines: int, width: int) -> Ints:
    """The same objects with `lines` taken from every y."""
    table[:, YY] += lines * (lines * table[:, AREA] - 2 * table[:, Y])
    table[:, XY] -= lines * table[:, X]
    table[:, Y] -= lines * table[:, AREA]
    table[:, _TOP] += lines
    table[:, _LAST_PIXEL] -= lines * width
    return table
