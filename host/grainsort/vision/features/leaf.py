"""Colour, spots and surface of a leaf, from its own pixels alone."""

import cv2
import numpy as np

from grainsort.arrays import Floats
from grainsort.vision.cutout import Cutout

_PERCENTILES = (2, 16, 50, 84, 98)
NAMES = tuple(f"leaf_{c}_p{p:02}" for c in ("lightness", "a", "b") for p in _PERCENTILES)


def measure(cutout: Cutout) -> Floats:
    lab = cv2.cvtColor(cutout.rgb, cv2.COLOR_RGB2Lab)[cutout.mask > 0]
    return np.percentile(lab, _PERCENTILES, axis=0).T.ravel()
