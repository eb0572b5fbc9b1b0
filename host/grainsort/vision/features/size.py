"""An object's size and shape in pixels, whichever way it lies."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats, Ints
from grainsort.vision.cutout import Cutout

NAMES = ("length", "width", "perimeter", "area", "aspect", "fullness", "area_per_perimeter")

# Chords over this many outline steps smooth the pixel staircase, which is longest at 22.5 degrees.
_STRIDE = 4


def outline_of(mask: Bytes, method: int = cv2.CHAIN_APPROX_NONE) -> np.ndarray:
    """The (x, y) centres of the edge pixels of the mask's largest piece, in order."""
    pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, method)
    if not pieces:
        return np.zeros((1, 2), np.int32)
    largest = pieces[0] if len(pieces) == 1 else max(pieces, key=cv2.contourArea)
    return largest.reshape(-1, 2)


def measure_all(cutouts: Sequence[Cutout]) -> Floats:
    """A row for each. Outlines lie end to end, since one is too short to repay a numpy call."""
    outlines = [
        outline_of(cutout.mask, cv2.CHAIN_APPROX_SIMPLE)
        if cutout.corners is None
        else cutout.corners.reshape(-1, 2)
        for cutout in cutouts
    ]
    runs = _Runs(np.array([len(outline) for outline in outlines]))
    corners = np.concatenate(outlines).astype(np.float64).view(np.complex128).ravel()
    corners -= runs.spread(corners[runs.starts])  # so that position changes no bit
    sides = [_extents(along, runs) for along in _along_axes(corners, runs)]
    length, width = np.maximum(*sides), np.minimum(*sides)
    perimeter = _perimeters(corners, runs)
    area = np.array([cv2.countNonZero(cutout.mask) for cutout in cutouts])
    fullness = 4 * math.pi * area / perimeter**2
    columns = (length, width, perimeter, area, length / width, fullness, area / perimeter)
    return np.column_stack(columns)


class _Runs:
    """Where each closed outline lies in an array of them all."""

    def __init__(self, counts: Ints) -> None:
        counts = counts.astype(np.intp)  # the board's numpy repeats by nothing wider
        self.counts, self.starts = counts, np.cumsum(counts) - counts

    def spread(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self.counts)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def ahead(self, points: np.ndarray, strides: Ints) -> np.ndarray:
        """The point so many steps further round its own outline."""
        index = np.arange(len(points)) + self.spread(strides)
        for step in range(strides.max()):
            wraps = strides > step
            index[(self.starts + self.counts - strides + step)[wraps]] = self.starts[wraps] + step
        return points[index]


def _along_axes(corners: np.ndarray, runs: _Runs) -> tuple[Floats, Floats]:
    """The corners along and across the direction in which each polygon spreads most."""
    following = runs.ahead(corners, np.ones_like(runs.counts))
    cross = (corners.conj() * following).imag
    area = runs.sums(cross) / 2
    first = runs.sums(cross * (corners + following)) / 6
    second = runs.sums(cross * (corners**2 + corners * following + following**2)) / 12
    # The mean of z squared about the centroid points at twice the axis's angle. A line encloses
    # nothing, so its corners stand in.
    doubled = np.where(area == 0, runs.sums(corners**2), second * area - first**2)
    turned = corners * runs.spread(np.exp(-0.5j * np.angle(doubled)))
    return turned.real, turned.imag


def _extents(along: Floats, runs: _Runs) -> Floats:
    return np.maximum.reduceat(along, runs.starts) - np.minimum.reduceat(along, runs.starts) + 1


def _perimeters(corners: np.ndarray, runs: _Runs) -> Floats:
    edges = runs.ahead(corners, np.ones_like(runs.counts)) - corners
    steps = np.maximum(np.abs(edges.real), np.abs(edges.imag)).clip(1).astype(np.intp)
    pixels = np.cumsum(np.repeat(np.rint(edges / steps), steps))  # each outline ends where it began
    runs = _Runs(runs.sums(steps))
    strides = np.minimum(_STRIDE, runs.counts // 16 + 1)
    chords = runs.ahead(pixels, strides) - pixels
    # The true edge runs half a pixel outside the centres, which adds pi to any closed curve.
    return runs.sums(np.sqrt(chords.real**2 + chords.imag**2)) / strides + math.pi
