"""What is in the picture but not in the sample: dust, shadows, glare and the tray's rim."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import Blob, middle
from grainsort.vision.foreground import Foreground

_DUST_SHARE = 0.2  # of a kernel's area
_SPECK_SHARE = 1e-4  # of the picture's area
_FAINT = 45


def without_litter(
    blobs: list[Blob], rgb: Bytes, foreground: Foreground, usual: float | None
) -> list[Blob]:
    if not blobs:
        return []
    levels = [cv2.mean(foreground.contrast[blob.window], blob.mask)[0] for blob in blobs]
    inner = [not blob.touches_frame(rgb.shape) for blob in blobs]
    weights = [
        b.area * level * (i + 1e-6) for b, level, i in zip(blobs, levels, inner, strict=True)
    ]
    faint = max(_FAINT, 0.45 * middle(levels, weights))
    whole, cut = [], []
    for blob, level, is_inner in zip(blobs, levels, inner, strict=True):
        if level >= faint or _is_distinct(blob, level, foreground):
            (whole if is_inner else cut).append(blob)
    if usual is None and whole:
        usual = middle([blob.area for blob in whole], [blob.area**0.5 for blob in whole])
    whole = _without_dust(whole, usual or 0, foreground.mask.size)
    if not whole or usual is None:
        return [blob for blob in cut if _is_lone_cut_kernel(blob, rgb.shape)]
    if cut:
        colours = np.array([_colour(blob, rgb) for blob in whole[:: len(whole) // 200 + 1]])
        cut = [blob for blob in cut if _is_cut_kernel(blob, rgb, usual, colours)]
    return whole + cut


def _is_distinct(blob: Blob, level: float, foreground: Foreground) -> bool:
    """A dark kernel is compact and has a sharp edge all round; a shadow or a smear fades out."""
    if blob.solidity < 0.88 or level < 1.3 * foreground.floor:
        return False
    reach = max(3, round(0.15 * foreground.radius))
    top, left = max(0, blob.top - reach), max(0, blob.left - reach)
    rows, columns = blob.window
    around = foreground.contrast[top : rows.stop + reach, left : columns.stop + reach]
    mask = np.zeros_like(around)
    cv2.fillPoly(mask, [blob.outline], (1,), offset=(-left, -top))
    grown = [
        cv2.dilate(mask, np.ones((2 * r + 1, 2 * r + 1), np.uint8)) for r in (reach - 2, reach)
    ]
    ring = around[grown[1] > grown[0]]
    return ring.size > 0 and float(np.median(ring)) < 0.25 * level


def _without_dust(blobs: list[Blob], usual: float, pixels: int) -> list[Blob]:
    """Small things stay only as a crowd of smooth seeds, such as millet among beans."""
    if usual < max(_SPECK_SHARE * pixels, 40) and len(blobs) < 25:
        return [blob for blob in blobs if blob.area > max(_SPECK_SHARE * pixels, 40)]
    large = [blob for blob in blobs if blob.area >= _DUST_SHARE * usual]
    seeds = [
        blob
        for blob in blobs
        if max(0.03 * usual, 100) <= blob.area < _DUST_SHARE * usual and blob.solidity > _SMOOTH
    ]
    return large + seeds if len(seeds) >= max(5, 0.15 * len(large)) else large


_SMOOTH = 0.94


def _colour(blob: Blob, rgb: Bytes) -> np.ndarray:
    """Log brightness and chromaticity, scaled so that a distance of 1 is plain to see."""
    mean = np.array(cv2.mean(rgb[blob.window], blob.mask)[:3]) + 5
    return np.append(mean / mean.sum() / 0.035, np.log(mean.sum()) / 0.4)


def _frame_contact(blob: Blob, shape: tuple[int, ...]) -> int:
    """How many of the blob's pixels lie on the picture's edge."""
    rows, columns = blob.window
    edges = (
        (rows.start == 0, blob.mask[0]),
        (rows.stop == shape[0], blob.mask[-1]),
        (columns.start == 0, blob.mask[:, 0]),
        (columns.stop == shape[1], blob.mask[:, -1]),
    )
    return sum(np.count_nonzero(edge) for is_on_frame, edge in edges if is_on_frame)


def _is_cut_kernel(blob: Blob, rgb: Bytes, usual: float, colours: np.ndarray) -> bool:
    """Like the whole kernels in size and colour, and no strip along the edge."""
    contact = _frame_contact(blob, rgb.shape)
    unlikeness = np.linalg.norm(colours - _colour(blob, rgb), axis=1).min()
    if blob.area < 0.12 * usual or contact**2 > 9 * blob.area:
        return False
    if blob.area > 0.5 * usual and blob.solidity > 0.92 and contact**2 < 2 * blob.area:
        return True
    return bool(unlikeness < 1 and (blob.solidity > 0.88 or blob.area > usual))


def _is_lone_cut_kernel(blob: Blob, shape: tuple[int, ...]) -> bool:
    """With no whole kernel to compare it with, it must be rounded and mostly in view."""
    is_large = blob.area > max(5 * _SPECK_SHARE * shape[0] * shape[1], 40)
    return is_large and blob.solidity > 0.9 and _frame_contact(blob, shape) ** 2 < 3 * blob.area
