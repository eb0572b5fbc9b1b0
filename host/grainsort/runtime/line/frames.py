"""Joins an area camera's frames into a strip, in which each row of the belt appears once."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.errors import InputError

_COLUMNS = 96  # frames are compared at this width
_LEAST_OVERLAP = 0.25
_NOISE = 6.0  # squared grey levels; a smaller difference between two shifts means nothing
_MATCH = 0.25  # of the usual shift's difference


def strip_of(frames: Iterable[Bytes], advance: int | None, name: str) -> Iterator[Bytes]:
    """The first frame, then the rows that each later one adds, in the order in which they came.

    The belt moves `advance` rows a frame down the picture, or up if that is negative. Without
    it, the movement is measured between every two frames.
    """
    stream = iter(frames)
    first = next(stream)
    if advance is not None and not 0 < abs(advance) <= len(first):
        raise InputError(f"--advance {advance}: give 1 to {len(first)} rows, negative for upwards")
    odometer, downwards = _BeltTracker(first, name), None
    for frame in stream:
        if frame.shape != first.shape:
            raise InputError(f"{name}: its frames change size; save it again at one size")
        if rows := advance or odometer.new_rows(frame):
            if downwards is None:
                downwards = rows > 0
                yield first[::-1] if downwards else first
            yield frame[rows - 1 :: -1] if downwards else frame[rows:]
    if downwards is None:
        yield first


class _BeltTracker:
    """Follows the belt. Should it slip back, no row is new until it has made that up."""

    def __init__(self, frame: Bytes, name: str) -> None:
        self._name, self._before = name, _profile(frame)
        self._shift = self._position = self._furthest = 0

    def new_rows(self, frame: Bytes) -> int:
        profile = _profile(frame)
        shifts, misfits = _misfits(self._before, profile)
        self._before, best = profile, misfits.min()
        if best > 4 * _NOISE and best > _MATCH * np.median(misfits):
            raise InputError(
                f"{self._name}: two frames in a row do not overlap along the belt, which must "
                "run up or down the picture; turn the camera, or give --advance ROWS"
            )
        # An empty belt fits any shift, and is taken to keep its speed.
        fitting = shifts[misfits <= 1.02 * best + 0.01]
        if np.ptp(misfits) > _NOISE:
            self._shift = int(fitting[np.abs(fitting - self._shift).argmin()])
        self._position += self._shift
        rows = self._position - self._furthest
        if rows * self._furthest < 0:
            return 0
        self._furthest = self._position
        return rows


def _profile(frame: Bytes) -> np.ndarray:
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    size = min(_COLUMNS, grey.shape[1]), len(grey)
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def _misfits(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, Floats]:
    """Each shift downwards, and the mean squared difference of the rows that it pairs."""
    rows = len(before)
    distances = (before**2).sum(axis=1)[:, None] + (after**2).sum(axis=1) - 2 * before @ after.T
    reach = int(rows * (1 - _LEAST_OVERLAP))
    shifts = np.arange(-reach, reach + 1)
    sums = np.array([distances.trace(shift) for shift in shifts.tolist()], np.float64)
    return shifts, np.maximum(sums, 0) / ((rows - np.abs(shifts)) * before.shape[1])
