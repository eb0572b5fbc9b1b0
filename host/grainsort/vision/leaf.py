"""Finding the one leaf in a picture, without its background or its shadow."""

import cv2
import numpy as np

from grainsort.arrays import Bytes

WORKING_SIDE = 256

# Living, yellowed and dead tissue all have b* above a*. Grey, black, white, blue, purple and pink
# backings do not, and a shadow only moves a colour towards grey.
_LEAFY = 8.0
_BROWN = 9.0
_SMALLEST_SHARE = 0.01


def shrink(picture: Bytes) -> Bytes:
    """The picture with its longer side at most `WORKING_SIDE`."""
    scale = min(1.0, WORKING_SIDE / max(picture.shape[:2]))
    size = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def _frame(plane: np.ndarray) -> np.ndarray:
    return np.concatenate((plane[0], plane[-1], plane[:, 0], plane[:, -1]))


def _unlike_the_frame(lab: np.ndarray) -> np.ndarray:
    """Pixels far in colour from the picture's edge. Lightness counts little, for shadows' sake."""
    offset = (lab - np.median(_frame(lab), axis=0)) * (0.15, 1, 1)
    distance = np.linalg.norm(offset, axis=2).clip(0, 255).astype(np.uint8)
    return cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)[1]


def _largest_filled(candidates: np.ndarray) -> Bytes:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    cleaned = cv2.morphologyEx(candidates.astype(np.uint8), cv2.MORPH_OPEN, disc)
    cleaned = cv2.morphologyEx(cleaned, cv2.MORPH_CLOSE, disc)
    pieces, _ = cv2.findContours(cleaned, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = np.zeros(candidates.shape, np.uint8)
    if pieces:
        cv2.drawContours(mask, [max(pieces, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    return mask


def _tissue(lab: np.ndarray) -> np.ndarray:
    """Pixels greener or browner than both grey and the backing; none on a leaf-coloured backing."""
    a, b = lab[..., 1] - 128, lab[..., 2] - 128
    tint = max(0.0, float(np.percentile(_frame(b - a), 30)))
    if tint > 2 * _LEAFY:
        return np.zeros(a.shape, bool)
    brown = (b > max(0.0, float(np.median(_frame(b)))) + _BROWN) & (b > a)
    return (b - a > tint + _LEAFY) | brown


def leaf_mask(rgb: Bytes) -> Bytes:
    """1 on the largest leaf, its lesions included, and 0 elsewhere; all 0 in a blank picture."""
    lab = cv2.cvtColor(shrink(rgb), cv2.COLOR_RGB2Lab).astype(np.float32)
    smooth = cv2.GaussianBlur(lab, (5, 5), 1)
    mask = _largest_filled(_tissue(smooth))
    if mask.mean() < _SMALLEST_SHARE:  # the backing has a leaf's colour, or the object has not
        mask = _largest_filled(_unlike_the_frame(smooth))
    return np.asarray(cv2.resize(mask, rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR))
