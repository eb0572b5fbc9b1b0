"""Which pieces are several kernels that cannot be parted, or lie on a pile that hides others."""

import cv2
import numpy as np

from grainsort.vision.blobs import Blob, disc, find_blobs, opened
from grainsort.vision.foreground import Foreground
from grainsort.vision.split import find_notches

SOLID = 0.93  # a lone kernel fills this much of its convex hull
CLEAN = 0.92  # and one that was cut from its neighbours, this much
DOUBLE = 1.45  # times the usual area
_PILE_DEPTH = 1.5  # one layer shows backing within this many kernel sizes of every point


def with_heaps(
    blob: Blob, parts: list[Blob], foreground: Foreground, usual: float | None
) -> list[Blob]:
    """Mark the clumps. From a heap, only kernels that lie clear of it are taken."""
    radius = foreground.radius
    for part in parts:
        is_remnant = len(parts) > 1 and part.solidity < 0.95 and part.area > 2.6 * (usual or np.inf)
        part.is_clump = is_remnant or _is_clump(part, radius, usual)
    if usual is None or len(parts) == 1 or blob.area < 5 * usual:
        return parts
    gap = max(foreground.floor, 0.3 * foreground.level_of(blob))  # a shaded kernel is no gap
    heap: np.ndarray = blob.mask & (foreground.contrast[blob.window] > gap)
    for part in parts:
        if part.is_smooth and part.area > 3 * usual:  # one large thing, such as a bean
            heap[part.window_in(blob)] &= 1 - part.mask
    heap = opened(heap, _PILE_DEPTH * usual**0.5)
    poor = [part for part in parts if part.is_clump or not part.is_smooth]
    if any(part.is_clump for part in poor) and sum(p.area for p in poor) > 0.45 * blob.area:
        for part in poor:  # mostly tips of kernels that lie under others
            heap[part.window_in(blob)] |= part.mask
    if not heap.any():
        return parts
    near, clear = cv2.dilate(heap, disc(2)), []
    for part in parts:
        covered = cv2.countNonZero(near[part.window_in(blob)] * part.mask) / part.area
        is_whole = part.is_smooth and 0.7 * usual < part.area and not is_double(part, usual)
        if covered > (0.15 if is_whole else 0):
            heap[part.window_in(blob)] |= part.mask
        else:
            clear.append(part)
    heap = np.asarray(cv2.morphologyEx(heap, cv2.MORPH_CLOSE, disc(3)), np.uint8)
    for part in clear:
        heap[part.window_in(blob)] &= 1 - part.mask
    heaps = find_blobs(heap, 0.25 * usual, (blob.left, blob.top))
    for each in heaps:
        each.is_clump = True
    return clear + heaps


def is_double(blob: Blob, usual: float) -> bool:
    """Too large for the usual kernel, and not as even as one large kernel is."""
    return blob.area > DOUBLE * usual and (blob.solidity < 0.955 or blob.unevenness > 0.035)


def fine_notches(blob: Blob, radius: float) -> int:
    """Where no kernel lies alone, `radius` may be that of a heap, so look at a finer scale."""
    return int(np.count_nonzero(find_notches(blob.mask, 0.25 * radius).turn > 0.9))


def _is_clump(blob: Blob, radius: float, usual: float | None) -> bool:
    """Too large for one kernel and lumpy. A large smooth thing, such as a bean, is one object."""
    if blob.solidity > 0.975 or (usual is not None and blob.area < 1.25 * usual):
        return False
    if usual is None:
        return fine_notches(blob, radius) >= (4 if blob.solidity < SOLID else 7)
    turns = find_notches(blob.mask, radius).turn
    deep = np.count_nonzero(turns > 0.8)
    if blob.area < DOUBLE * usual:  # one across another
        is_cross = len(turns) >= 3 and blob.unevenness > 0.12 and blob.solidity > 0.8
        return bool(is_cross or (deep >= 2 and blob.unevenness > 0.5))
    is_dented = deep >= 2 or turns.max(initial=0) > (0.8 if blob.area > 1.6 * usual else 1.2)
    if is_dented and is_double(blob, usual) and blob.area < 2.6 * usual:
        return True
    is_lumpy = deep >= 2 or (deep == 1 and blob.solidity < 0.9) or len(turns) >= 4
    return bool(is_lumpy and blob.area > 1.7 * usual)
