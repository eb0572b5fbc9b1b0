"""What is in the picture but not in the sample: dust, shadows, glare and the tray's rim."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import Blob, middle
from grainsort.vision.foreground import Foreground

_DUST_SHARE = 0.25  # of a kernel's area
_SPECK_SHARE = 1e-4  # of the picture's area
_SPECK_AREA = 40
_SMALLEST_SEED = 24
FAINT = 45
_SMOOTH = 0.94


def without_litter(
    blobs: list[Blob], rgb: Bytes, foreground: Foreground, usual: float | None
) -> list[Blob]:
    blobs = [blob for blob in blobs if not _is_rim(blob, rgb.shape, foreground.radius)]
    if not blobs:
        return []
    levels = [foreground.level_of(blob) for blob in blobs]
    inner = [not foreground.cuts(blob) for blob in blobs]
    weights = [
        b.area * level * (i + 1e-6) for b, level, i in zip(blobs, levels, inner, strict=True)
    ]
    faint = max(FAINT, 0.45 * middle(levels, weights))
    whole: list[Blob] = []
    cut: list[Blob] = []
    for blob, level, is_inner in zip(blobs, levels, inner, strict=True):
        if level >= faint or _is_distinct(blob, level, foreground):
            (whole if is_inner else cut).append(blob)
    if usual is None and whole:
        usual = middle([blob.area for blob in whole], [blob.area**0.5 for blob in whole])
    whole = _without_dust(whole, usual or 0, foreground)
    if len(whole) < 5:
        whole = [blob for blob in whole if not foreground.fades_out(blob)]
    if not whole or usual is None:
        cut = [blob for blob in cut if not foreground.fades_out(blob)]
        return [blob for blob in cut if _is_lone_cut_kernel(blob, foreground)]
    if cut:
        colours = np.array([_colour(blob, rgb) for blob in whole[:: len(whole) // 200 + 1]])
        cut = [b for b in cut if _is_cut_kernel(b, foreground.contact_of(b), rgb, usual, colours)]
    return whole + cut


def _is_distinct(blob: Blob, level: float, foreground: Foreground) -> bool:
    """A dark kernel is compact and has a sharp edge all round; a shadow or a smear fades out."""
    if blob.solidity < 0.88 or level < 1.3 * foreground.floor:
        return False
    inside, outside = foreground.edge_of(blob)
    return outside < 0.25 * level and inside - outside > 0.4 * level


def _without_dust(blobs: list[Blob], usual: float, foreground: Foreground) -> list[Blob]:
    """Small things stay only as a crowd of smooth seeds, such as millet among beans."""
    speck = max(_SPECK_SHARE * foreground.mask.size, _SPECK_AREA)
    if usual < 3 * speck and blobs and not _are_small_seeds(blobs, usual):
        is_ragged = np.median([blob.solidity for blob in blobs]) < 0.92
        if is_ragged or usual < _SPECK_AREA or (usual < speck and len(blobs) < 25):
            return [b for b in blobs if b.area > 3 * speck or (b.area > 300 and b.solidity > 0.96)]
    large = [b for b in blobs if b.area >= (_DUST_SHARE if b.solidity > 0.88 else 0.4) * usual]
    seeds = [
        blob
        for blob in blobs
        if max(0.03 * usual, 100) <= blob.area < _DUST_SHARE * usual
        and blob.solidity > _SMOOTH
        and foreground.level_of(blob) > 2.5 * foreground.floor  # not a fleck of the backing
    ]
    return large + seeds if len(seeds) >= max(5, 0.15 * len(large)) else large


def _are_small_seeds(blobs: list[Blob], usual: float) -> bool:
    """Seeds are smooth and of one size. Dust is of all sizes and shapes."""
    alike = [b.area for b in blobs if b.is_smooth and 0.6 * usual < b.area < 1.6 * usual]
    is_most = sum(alike) > 0.6 * sum(blob.area for blob in blobs if blob.area < 3 * usual)
    return usual >= _SMALLEST_SEED and len(alike) >= (5 if usual > _SPECK_AREA else 12) and is_most


def _colour(blob: Blob, rgb: Bytes) -> np.ndarray:
    """Log brightness and chromaticity, scaled so that a distance of 1 is plain to see."""
    mean = np.array(cv2.mean(rgb[blob.window], blob.mask)[:3]) + 5
    return np.append(mean / mean.sum() / 0.035, np.log(mean.sum()) / 0.4)


def _is_rim(blob: Blob, shape: tuple[int, ...], radius: float) -> bool:
    """A ragged or thin streak that runs along the picture's edge, close to it."""
    margin = 0.04 * max(shape[:2])
    for across, start in enumerate((blob.top, blob.left)):
        depth = blob.mask.shape[across]
        if start + depth < margin or start > shape[across] - margin:
            stretch = blob.mask.shape[1 - across] / depth
            is_poor = blob.solidity < 0.85 or depth < 0.75 * radius
            if (stretch > 2 and is_poor) or (stretch > 6 and blob.solidity < _SMOOTH):
                return True
    return False


def _is_cut_kernel(blob: Blob, contact: int, rgb: Bytes, usual: float, colours: np.ndarray) -> bool:
    """Like the whole kernels in size and colour, and no strip along the edge."""
    unlikeness = np.linalg.norm(colours - _colour(blob, rgb), axis=1).min()
    if blob.area < 0.12 * usual or contact**2 > 6 * blob.area:
        return False
    if blob.area > 8 * usual and blob.solidity > 0.96:  # the table
        return False
    if blob.area > 0.5 * usual and blob.solidity > 0.92 and contact**2 < 2 * blob.area:
        return True
    return bool(unlikeness < 1 and (blob.solidity > 0.88 or blob.area > usual))


def _is_lone_cut_kernel(blob: Blob, foreground: Foreground) -> bool:
    """With no whole kernel to compare it with, it must be rounded and mostly in view."""
    is_large = blob.area > max(5 * _SPECK_SHARE * foreground.mask.size, _SPECK_AREA)
    return is_large and blob.solidity > 0.9 and foreground.contact_of(blob) ** 2 < 3 * blob.area
