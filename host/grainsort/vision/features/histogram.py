"""The share of an object's pixels in each of 15 equal grey bins."""

import cv2
import numpy as np

from grainsort.arrays import Floats
from grainsort.vision.cutout import Cutout

BINS = 15
NAMES = tuple(f"grey_bin_{index:02}" for index in range(1, BINS + 1))


def measure(cutout: Cutout) -> Floats:
    """Grey level g falls in bin floor(15 g / 256)."""
    grey = cv2.cvtColor(cutout.rgb, cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], cutout.mask, [BINS], [0, 256]).ravel().astype(np.float64)
    return counts / max(counts.sum(), 1.0)
