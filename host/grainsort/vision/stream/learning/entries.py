"""Counts the entries of a table over the pixels of belts, for seams and for spots."""

from collections.abc import Iterable

import cv2
import numpy as np

from grainsort.arrays import Bools, Floats
from grainsort.spec.line.seams import ENTRIES, SHAPE
from grainsort.vision.synthetic.belt import BeltChunk

_SQUARE = np.ones((3, 3), np.uint8)


def within(belt: BeltChunk, depth: int) -> Bools:
    """The pixels that lie further than `depth` from their kernel's edge."""
    owners = np.asarray(belt.owners, np.float32)
    least, most = (grow(owners, _SQUARE, iterations=depth) for grow in (cv2.erode, cv2.dilate))
    return (owners > 0) & (least == most)


def count_entries(entries: Iterable[np.ndarray]) -> Floats:
    counts = [np.bincount(each.ravel(), minlength=ENTRIES) for each in entries]
    return np.reshape(np.sum(counts, axis=0), SHAPE).astype(np.float64)


def spread(counts: np.ndarray, width: float) -> Floats:
    """Each entry also gets a part of those that lie within about `width` steps."""
    for size in counts.shape:  # each product moves the first axis to the end
        steps = np.arange(size)
        counts = np.tensordot(counts, np.exp(-((steps[:, None] - steps) ** 2) / width**2), (0, 0))
    return counts
