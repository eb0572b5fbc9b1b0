"""Kernels that a dark band or a dark end parts in two."""

import cv2
import numpy as np

from grainsort.vision.blobs import Blob, blob_of, find_blobs
from grainsort.vision.foreground import Foreground

_CUT_OFF = 0.04  # the unevenness of a kernel that lacks an end


def join_across_bands(pieces: list[Blob], foreground: Foreground) -> list[Blob]:
    """Join pieces with no backing between them, where the whole is more like a kernel than they."""
    halves = [p for p in pieces if p.unevenness > _CUT_OFF and not p.is_clump]
    centres = np.reshape([half.centre for half in halves], (-1, 2))
    wholes: list[Blob] = []
    used: set[Blob] = set()
    for index, one in enumerate(halves):
        distances = np.abs(centres[index + 1 :] - one.centre).max(axis=1)
        for near in np.flatnonzero(distances < 2.2 * max(one.mask.shape)).tolist():
            other = halves[index + 1 + near]
            if not used & {one, other} and (whole := _bridged(one, other, foreground)):
                used |= {one, other}
                wholes.append(whole)
    if not wholes:
        return pieces
    taken = np.zeros_like(foreground.mask)  # the band itself may be a third piece
    for whole in wholes:
        taken[whole.window] |= whole.mask
    return wholes + [p for p in pieces if 2 * (taken[p.window] & p.mask).sum() < p.area]


def _bridged(one: Blob, other: Blob, foreground: Foreground) -> Blob | None:
    hull = blob_of(cv2.convexHull(np.concatenate((one.outline, other.outline))))
    if hull.unevenness > 0.4 * min(one.unevenness, other.unevenness):
        return None
    gap = hull.mask.copy()
    for half in (one, other):
        gap[half.window_in(hull)] &= 1 - half.mask
    contrast = foreground.contrast[hull.window]
    band, level = contrast[gap > 0], min(foreground.level_of(one), foreground.level_of(other))
    if not 0.05 * hull.area < len(band) < 0.5 * hull.area:
        return None
    if np.percentile(band, 20) <= foreground.floor or np.median(band) > 0.5 * level:
        return None
    covered = hull.mask & (contrast > foreground.floor)
    return next(iter(find_blobs(covered, 0.85 * hull.area, (hull.left, hull.top))), None)
