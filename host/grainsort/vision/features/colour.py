"""An object's mean colour, with its chromaticity and channel differences."""

import cv2
import numpy as np

from grainsort.arrays import Floats
from grainsort.vision.cutout import Cutout

NAMES = (
    *("red", "green", "blue"),
    *("red_share", "green_share", "blue_share"),
    *("red_minus_green", "green_minus_blue", "red_minus_blue"),
)


def measure(cutout: Cutout) -> Floats:
    red, green, blue, _ = cv2.mean(cutout.rgb, cutout.mask)
    total = red + green + blue
    shares = (red / total, green / total, blue / total) if total else (1 / 3, 1 / 3, 1 / 3)
    return np.array([red, green, blue, *shares, red - green, green - blue, red - blue])
