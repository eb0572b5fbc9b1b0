"""An object's mean colour, with its chromaticity and channel differences."""

from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.arrays import Floats
from grainsort.vision.cutout import Cutout

NAMES = (
    *("red", "green", "blue"),
    *("red_share", "green_share", "blue_share"),
    *("red_minus_green", "green_minus_blue", "red_minus_blue"),
)


def measure_all(cutouts: Sequence[Cutout]) -> Floats:
    means = np.array([cv2.mean(*cutout.in_one_row())[:3] for cutout in cutouts])
    red, green, blue = means.T
    total = (red + green + blue)[:, None]
    shares = np.divide(means, total, out=np.full_like(means, 1 / 3), where=total > 0)
    return np.column_stack([means, shares, red - green, green - blue, red - blue])
