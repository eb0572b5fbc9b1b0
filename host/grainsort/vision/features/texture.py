"""Grey co-occurrence texture of an object's own pixels."""

import cv2
import numpy as np

from grainsort.arrays import Floats
from grainsort.vision.cutout import Cutout

NAMES = ("contrast", "correlation", "energy", "homogeneity", "entropy")

# A kernel has a few thousand pixels: too few to fill a matrix of 256 levels.
LEVELS = 32
_LEVEL = np.arange(LEVELS, dtype=np.float64)
_SQUARED_GAP = np.subtract.outer(_LEVEL, _LEVEL) ** 2
# The outer three pixels fade into the background, by as much as the threshold happens to allow.
_EDGE = np.ones((7, 7), np.uint8)


def _cooccurrence(grey: np.ndarray, mask: np.ndarray) -> Floats:
    """Symmetric shares of level pairs, over all pairs inside the mask that lie 3 pixels apart."""
    levels = np.where(mask, grey // (256 // LEVELS), LEVELS).astype(np.intp)
    first = levels * (LEVELS + 1)
    pairs = (
        first[:, :-3] + levels[:, 3:],
        first[:-3] + levels[3:],
        first[:-2, :-2] + levels[2:, 2:],
        first[:-2, 2:] + levels[2:, :-2],
    )
    codes = np.concatenate([direction.ravel() for direction in pairs])
    counts = np.bincount(codes, minlength=(LEVELS + 1) ** 2).reshape(LEVELS + 1, -1)[:-1, :-1]
    matrix = (counts + counts.T).astype(np.float64)
    if not matrix.any():  # a speck counts as flat
        matrix[0, 0] = 1
    return matrix / matrix.sum()


def measure(cutout: Cutout) -> Floats:
    inner = cv2.erode(cutout.mask, _EDGE, borderValue=(0,))
    grey = cv2.cvtColor(cutout.rgb, cv2.COLOR_RGB2GRAY)
    matrix = _cooccurrence(grey, inner if inner.any() else cutout.mask)
    marginal = matrix.sum(axis=0)
    variance = marginal @ (_LEVEL - marginal @ _LEVEL) ** 2
    contrast = np.vdot(matrix, _SQUARED_GAP)
    correlation = 1 - contrast / (2 * variance) if variance else 1.0
    homogeneity = (matrix / (1 + _SQUARED_GAP)).sum()
    seen = matrix[matrix > 0]
    return np.array([contrast, correlation, seen @ seen, homogeneity, seen @ np.log2(1 / seen)])
