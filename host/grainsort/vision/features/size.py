"""An object's size and shape in pixels, whichever way it lies."""

import math

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.vision.cutout import Cutout

NAMES = ("length", "width", "perimeter", "area", "aspect", "fullness", "area_per_perimeter")

# Chords over this many outline steps smooth the pixel staircase, which is longest at 22.5 degrees.
_STRIDE = 4


def outline_of(mask: Bytes) -> np.ndarray:
    """The (x, y) centres of the edge pixels of the mask's largest piece, in order, as float32."""
    pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not pieces:
        return np.zeros((1, 2), np.float32)
    largest = pieces[0] if len(pieces) == 1 else max(pieces, key=cv2.contourArea)
    return largest.reshape(-1, 2).astype(np.float32)


def _long_axis(moments: dict[str, float]) -> tuple[float, float]:
    """The unit vector along which a shape with these moments spreads most."""
    angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    return math.cos(angle), math.sin(angle)


def _length_width(outline: np.ndarray) -> tuple[float, float]:
    moments = cv2.moments(outline)
    if moments["m00"]:
        x, y = _long_axis(moments)
        turned = np.array([[x, y], [-y, x]], np.float32) @ outline.T
        sides = (turned.max(axis=1) - turned.min(axis=1)).tolist()
    else:  # a dot or a line encloses nothing
        sides = cv2.minAreaRect(outline)[1]
    return max(sides) + 1, min(sides) + 1


def _perimeter(outline: np.ndarray) -> float:
    stride = min(_STRIDE, len(outline) // 16 + 1)
    points = outline.view(np.complex64).ravel()
    ahead = np.concatenate((points[stride:], points[:stride]))
    # The true edge runs half a pixel outside the centres, which adds pi to any closed curve.
    return float(np.abs(ahead - points).sum()) / stride + math.pi


def area_length_width(mask: Bytes) -> tuple[float, float, float]:
    """The count of pixels, and the extent along and across the long axis."""
    return float(cv2.countNonZero(mask)), *_length_width(outline_of(mask))


def measure(cutout: Cutout) -> Floats:
    outline = outline_of(cutout.mask)
    length, width = _length_width(outline)
    perimeter, area = _perimeter(outline), cv2.countNonZero(cutout.mask)
    fullness = 4 * math.pi * area / perimeter**2
    return np.array([length, width, perimeter, area, length / width, fullness, area / perimeter])
