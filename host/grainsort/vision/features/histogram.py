"""The share of an object's pixels in each of 15 equal grey bins."""

from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.arrays import Floats
from grainsort.vision.cutout import Cutout

BINS = 15
NAMES = tuple(f"grey_bin_{index:02}" for index in range(1, BINS + 1))


def measure_all(cutouts: Sequence[Cutout]) -> Floats:
    """Grey level g falls in bin floor(15 g / 256)."""
    histograms = [
        cv2.calcHist([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)], [0], mask, [BINS], [0, 256])
        for rgb, mask in map(Cutout.in_one_row, cutouts)
    ]
    counts = np.array(histograms, np.float64).reshape(-1, BINS)
    return counts / counts.sum(axis=1, keepdims=True).clip(1)
