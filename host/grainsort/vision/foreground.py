"""Which pixels belong to objects. Each edge is set by its own surroundings alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.background import sample
from grainsort.vision.blobs import middle, outlines_of

EDGE_SHARE = 0.36  # of the highest contrast nearby
_LOWEST_FLOOR = 12
_ROUGH_PIXELS = 1_000_000
_BAND_PIXELS = 1 << 20


@dataclass(frozen=True, eq=False)
class Foreground:
    """`floor` is the contrast that noise stays under; `radius` is about half a kernel's width."""

    contrast: Bytes
    mask: Bytes
    floor: int
    radius: float


def find_foreground(contrast: Bytes) -> Foreground:
    floor = _noise_floor(contrast)
    radius = _rough_radius(contrast, floor)
    reach = int(np.clip(round(0.25 * radius), 3, 40))
    window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    mask = np.empty_like(contrast)
    rows = max(8 * reach, _BAND_PIXELS // contrast.shape[1])
    for top in range(0, len(mask), rows):
        start = max(0, top - reach)
        peaks = cv2.dilate(contrast[start : top + rows + reach], window)[top - start :][:rows]
        edge = cv2.max(cv2.convertScaleAbs(peaks, alpha=EDGE_SHARE), floor)
        cv2.compare(contrast[top : top + rows], edge, cv2.CMP_GT, dst=mask[top : top + rows])
    return Foreground(contrast, mask, floor, radius)


def _noise_floor(contrast: Bytes) -> int:
    """From the steps between pixels three apart, in the quieter half of the picture's values."""
    if min(contrast.shape) < 8:
        return _LOWEST_FLOOR
    stride = max(1, min(contrast.shape) // 128)
    here, beside = contrast[::stride, :-3:stride], contrast[::stride, 3::stride]
    low = here <= max(np.percentile(sample(contrast, 48), 30), 4)
    if not low.any():
        return _LOWEST_FLOOR
    noise = float(np.percentile(beside[low], 75))
    return max(_LOWEST_FLOOR, round(min(2.5 * noise, noise + 20)))


def _rough_radius(contrast: Bytes, floor: int) -> float:
    """Twice area over perimeter, which is much the same for one kernel and for a chain of them."""
    step = max(1, round((contrast.size / _ROUGH_PIXELS) ** 0.5))
    small = np.ascontiguousarray(contrast[::step, ::step])
    otsu, _ = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    _, mask = cv2.threshold(small, max(otsu, floor), 1, cv2.THRESH_BINARY)
    outlines = [outline for outline in outlines_of(mask) if len(outline) > 3]
    if not outlines:
        return 3.0
    areas = np.array([cv2.contourArea(outline) for outline in outlines]) + 1
    radii = 2 * areas / np.array([cv2.arcLength(outline, True) + 1 for outline in outlines])
    # A table's edge or a heap must not outvote the kernels, nor must many specks.
    weights = np.minimum(areas, np.sort(areas)[-min(len(areas), 4)] * 3 + 0.01 * areas.max())
    return step * (middle(radii, weights) + 0.5)
