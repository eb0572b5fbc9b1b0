"""Colour, spots and veins of a leaf, from its own pixels alone."""

from itertools import pairwise

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.vision.cutout import Cutout
from grainsort.vision.leaf import shrink

_CHANNELS = ("l", "a", "b")
_PERCENTILES = (2, 50, 98)
_BLURS = {"grain": 0.7, "fine": 1.5, "medium": 3.0, "coarse": 8.0}  # Gaussian sigma, pixels
_MARK_SCALES = ("fine", "medium")
_MARKS = ("pits", "bumps", "valleys", "ridges")
_EDGE = np.ones((5, 5), np.uint8)  # the outer two pixels are mixed with background
_FLOOR = 0.01  # keeps the logarithms of a flat leaf finite

NAMES = (
    *(f"leaf_{c}_p{p:02}" for c in (*_CHANNELS, "hue", "saturation") for p in _PERCENTILES),
    *(f"leaf_rim_{c}" for c in _CHANNELS),
    *(f"leaf_{scale}_{c}" for scale in _BLURS for c in _CHANNELS),
    *(f"leaf_{scale}_{pair}" for scale in list(_BLURS)[1:] for pair in ("l_a", "l_b", "a_b")),
    *(f"leaf_{scale}_{mark}_{c}" for scale in _MARK_SCALES for mark in _MARKS for c in _CHANNELS),
)


def _interior(cutout: Cutout) -> tuple[Bytes, Bytes]:
    """The leaf less its edge, cropped, on black, at the working scale."""
    rgb, mask = shrink(cutout.rgb), (shrink(cutout.mask * np.uint8(255)) > 127).astype(np.uint8)
    inner = np.asarray(cv2.erode(mask, _EDGE))
    if not inner.any():
        inner = mask if mask.any() else np.ones_like(mask)
    left, top, columns, rows = cv2.boundingRect(inner)
    box = np.s_[top : top + rows, left : left + columns]
    return np.pad(rgb[box] * inner[box][..., None], ((1, 1), (1, 1), (0, 0))), np.pad(inner[box], 1)


def _inside(planes: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A row of the leaf's values for each channel."""
    return np.ascontiguousarray(planes.reshape(-1, 3).take(pixels, axis=0).T)


def _colours(lab: np.ndarray) -> np.ndarray:
    lightness, a, b = lab
    # The offsets steady both measures on dark and grey pixels.
    hue, saturation = np.degrees(np.arctan2(b + 5, -a)), np.hypot(a, b) / (lightness + 10)
    return np.percentile([*lab, hue, saturation], _PERCENTILES, axis=1).T


def _rim_contrast(lab: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Many diseases start at the margin."""
    rim = depth < depth.max() / 4
    return lab[:, rim].mean(axis=1) - lab[:, ~rim].mean(axis=1) if rim.any() else np.zeros(3)


def _blurred(planes: np.ndarray, mask: Bytes) -> dict[str, np.ndarray]:
    """Averages over leaf pixels only, so that the outline does not look like a mark."""
    weight: np.ndarray = mask.astype(np.float32)
    sums, weights = planes * cv2.merge([weight] * 3), weight
    blurred, reached = {}, 0.0
    for scale, sigma in _BLURS.items():
        step, reached = (sigma**2 - reached**2) ** 0.5, sigma
        size = (2 * round(2.5 * step) + 1,) * 2
        sums, weights = cv2.GaussianBlur(sums, size, step), cv2.GaussianBlur(weights, size, step)
        blurred[scale] = sums / cv2.merge([np.maximum(weights, 1e-6)] * 3)
    return blurred


def _correlations(band: np.ndarray) -> np.ndarray:
    """Shading moves the channels together in one way, a lesion in another."""
    centred = band - band.mean(axis=1, keepdims=True)
    covariance = centred @ centred.T / band.shape[1]
    spread = np.sqrt(np.diag(covariance) + _FLOOR**2)
    return (covariance / np.outer(spread, spread))[np.triu_indices(3, 1)]


def _marks(planes: np.ndarray, pixels: np.ndarray, sigma: float) -> np.ndarray:
    """The strength of round and of long marks, low and high, from the principal curvatures."""
    xx = _inside(cv2.Sobel(planes, -1, 2, 0, ksize=1), pixels)
    yy = _inside(cv2.Sobel(planes, -1, 0, 2, ksize=1), pixels)
    xy = _inside(cv2.Sobel(planes, -1, 1, 1, scale=0.25), pixels)
    mean, gap = (xx + yy) / 2, np.sqrt(np.square((xx - yy) / 2) + np.square(xy))
    marks = (mean - gap, -mean - gap, gap + np.minimum(gap, mean), gap + np.minimum(gap, -mean))
    # A fourth-power mean, so that a few strong spots count for more than even roughness.
    power = np.array([np.square(np.square(np.maximum(mark, 0))).mean(axis=1) for mark in marks])
    return np.log(sigma**2 * power**0.25 + _FLOOR)


def measure(cutout: Cutout) -> Floats:
    rgb, mask = _interior(cutout)
    pixels = np.flatnonzero(mask)
    planes = cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lab = _inside(planes, pixels)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3).take(pixels)
    planes[..., 0] = 30 * np.log(planes[..., 0] + 10)  # contrast then depends little on the light
    blurred = _blurred(planes, mask)
    levels = [_inside(level, pixels) for level in (planes, *blurred.values())]
    bands = [finer - coarser for finer, coarser in pairwise(levels)]
    parts = (
        _colours(lab),
        _rim_contrast(lab, depth),
        *(np.log(np.abs(band).mean(axis=1) + _FLOOR) for band in bands),
        *(_correlations(band) for band in bands[1:]),
        *(_marks(blurred[scale], pixels, _BLURS[scale]) for scale in _MARK_SCALES),
    )
    return np.concatenate([part.ravel() for part in parts]).astype(np.float64)
