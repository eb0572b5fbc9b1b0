"""The outline of a kernel that is alone in its picture: all of it, and none of its shadow."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.background import sample
from grainsort.vision.blobs import Blob, closed, find_blobs, healed, opened
from grainsort.vision.foreground import EDGE_SHARE, Foreground

_CLEARLY_BETTER = 0.012


def best_outline(first: Blob, extent: Blob, rgb: Bytes, foreground: Foreground) -> Blob:
    """`first`, unless another reading of the pixels in `extent` is clearly more like a kernel.

    A pale part beside a dark mark leaves a bite in an outline, and a shadow or a neighbour
    leaves a bump. Each reading mends one of these, and may cause another.
    """
    if _flaws(first) < 1.5 * _CLEARLY_BETTER:
        return first
    origin, size = (extent.left, extent.top), extent.area**0.5
    hull = np.zeros_like(extent.mask)
    cv2.fillPoly(hull, [cv2.convexHull(extent.outline) - origin], (1,))
    contrast = foreground.contrast[extent.window]
    pale, usual = np.percentile(contrast[extent.mask > 0], (20, 50))
    masks = [hull & (contrast > max(foreground.floor, EDGE_SHARE * x)) for x in (pale, usual)]
    readings = [(closed(mask, 0.02 * size, origin), 0.7) for mask in masks]
    if (coloured := _coloured(extent, rgb, foreground)) is not None:
        readings.append((_largest(opened(coloured & hull, 0.05 * size), origin), 0.8))
    if contact := extent.frame_contact(rgb.shape):
        core = _largest(opened(extent.mask, 0.2 * size), origin)
        if core and core.frame_contact(rgb.shape) < 0.3 * contact:
            readings.append((core, 0.85))
    fair = [blob for blob, least in readings if blob and blob.area > least * first.area]
    best = min(fair, key=_flaws, default=first)
    return best if _flaws(best) < _flaws(first) - _CLEARLY_BETTER else first


def _flaws(blob: Blob) -> float:
    return 1 - blob.solidity + blob.unevenness


def _largest(mask: Bytes, origin: tuple[int, int]) -> Blob | None:
    blob = max(find_blobs(mask, 16, origin), key=lambda blob: blob.area, default=None)
    return blob and healed(blob)


def _coloured(extent: Blob, rgb: Bytes, foreground: Foreground) -> Bytes | None:
    """Where the hue is unlike the backing's. None if hue does not tell the kernel."""
    bare = sample(rgb, 32)[sample(foreground.mask, 32) == 0]
    if not len(bare) or (backing := np.median(bare, axis=0)).max() < 72:
        return None
    along = backing / np.linalg.norm(backing)
    across = cv2.transform(
        rgb[extent.window].astype(np.float32), np.eye(3) - np.outer(along, along)
    )
    hue = cv2.GaussianBlur(np.sqrt(cv2.transform(across**2, np.ones((1, 3)))), (5, 5), 0)
    usual = np.median(hue[extent.mask > 0])
    if usual < 12:
        return None
    blob = closed((hue > 0.55 * usual).astype(np.uint8), 0.03 * extent.area**0.5)
    mask = np.zeros_like(extent.mask)
    cv2.fillPoly(mask, [blob.outline] if blob else [], (1,))
    return mask
