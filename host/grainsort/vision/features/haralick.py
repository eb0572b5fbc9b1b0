"""Co-occurrence texture of each colour channel in the middle of the picture.

As published, the region is fixed and ignores the mask, so it may include background.
"""

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.vision.cutout import Cutout

_PROPERTIES = ("contrast", "dissimilarity", "energy", "homogeneity")
NAMES = tuple(f"{channel}_{name}" for channel in ("red", "green", "blue") for name in _PROPERTIES)
MEAN_NAMES = tuple(f"mean_{name}" for name in _PROPERTIES)

REGION = 128


def _central_region(rgb: Bytes) -> Bytes:
    """The middle half of each side, at the scale of a picture of 256 by 256."""
    rows, columns = rgb.shape[:2]
    middle = rgb[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    if middle.size == 3:  # the board's OpenCV cannot enlarge a single pixel
        return np.tile(middle, (REGION, REGION, 1))
    return np.asarray(cv2.resize(middle, (REGION, REGION), interpolation=cv2.INTER_AREA))


def _properties(channel: Bytes) -> list[float]:
    """From the symmetric 256-level matrix of each pixel with the one to its right and below."""
    levels = channel.astype(np.intp)
    first, second = np.append(levels[:, :-1], levels[:-1]), np.append(levels[:, 1:], levels[1:])
    gap = np.abs(first - second).astype(np.float64)
    forward, backward = first * 256 + second, second * 256 + first
    counts = np.bincount(np.concatenate((forward, backward)))
    # A cell of n pairs is looked up n times, which sums the squares without a pass over all cells.
    second_moment = counts[forward].mean() / (2 * gap.size)
    energy = np.sqrt(second_moment)  # unrooted, one flat picture would dwarf all the others
    return [np.mean(gap**2), np.mean(gap), energy, np.mean(1 / (1 + gap**2))]


def measure(cutout: Cutout) -> Floats:
    region = _central_region(cutout.rgb)
    return np.ravel([_properties(region[..., channel]) for channel in range(3)])


def measure_mean(cutout: Cutout) -> Floats:
    return measure(cutout).reshape(3, -1).mean(axis=0)
