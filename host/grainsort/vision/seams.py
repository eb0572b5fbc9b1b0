"""Parting kernels that lie too close to leave notches: a dark seam runs where two of them meet."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import Blob, disc, find_blobs, inland, padded

_SEAM = 0.07  # this much darker than both its sides
_WORKING_RADIUS = 14
_CROSS = disc(1)


def split_at_seams(blob: Blob, rgb: Bytes, seen: Bytes, radius: float, usual: float) -> list[Blob]:
    """The blob's kernels. `seen` is the foreground within the blob's window."""
    seen = blob.own_part(seen)
    zoom = min(1.0, _WORKING_RADIUS / radius)
    size = max(1, round(seen.shape[1] * zoom)), max(1, round(seen.shape[0] * zoom))
    grey = cv2.cvtColor(rgb[blob.window], cv2.COLOR_RGB2GRAY)
    grey, mask = (cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in (grey, seen))
    depth = _seam_depth(grey, mask, radius * zoom)
    cells = _merged(_cells(mask, depth, radius * zoom), depth, usual * zoom**2)
    cells = cv2.resize(
        _grown(cells, np.ones_like(mask), 1),
        seen.shape[::-1],
        interpolation=cv2.INTER_NEAREST_EXACT,
    )
    pieces = []
    for label, points in _points_of(cells * seen).items():
        left, top, columns, rows = cv2.boundingRect(points)
        window = slice(top, top + rows), slice(left, left + columns)
        own = padded((cells[window] == label) * seen[window] * 255, 2)
        own = cv2.medianBlur(own, 2 * min(round(0.12 * radius), 20) + 1)[2:-2, 2:-2]
        pieces += find_blobs(own, 0.25 * radius**2, (blob.left + left, blob.top + top))
    return pieces


def _seam_depth(grey: np.ndarray, mask: np.ndarray, radius: float) -> np.ndarray:
    """By what share each pixel is darker than the kernels on both sides of it."""
    weight = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8) + 1e-3
    light = cv2.GaussianBlur((grey * mask).astype(np.float32), (0, 0), 0.8) / weight * mask + 5
    return np.asarray(1 - light / cv2.morphologyEx(light, cv2.MORPH_CLOSE, disc(0.3 * radius)))


def _cells(mask: np.ndarray, depth: np.ndarray, radius: float) -> np.ndarray:
    """A watershed from each point that is far from all seams. A kernel may have several."""
    height = cv2.GaussianBlur(inland(mask & (depth < _SEAM)), (0, 0), 1)
    peaks = (height >= cv2.dilate(height, disc(0.4 * radius))) & (height > 0.2 * radius)
    starts = cv2.dilate(peaks.astype(np.uint8), _CROSS) & mask
    cells: np.ndarray = cv2.connectedComponents(starts)[1].astype(np.float32)
    for level in np.arange(round(radius), 0, -1):
        cells = _grown(cells, mask & (height > level), 3)
    for most in (_SEAM, 2 * _SEAM, 3 * _SEAM):
        cells = _grown(cells, mask & (depth < most), 3)
    return _grown(cells, mask, round(radius))


def _grown(cells: np.ndarray, allowed: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        cv2.copyTo(cv2.dilate(cells, _CROSS), allowed & (cells == 0), cells)
    return cells


def _points_of(cells: np.ndarray) -> dict[int, np.ndarray]:
    """The (x, y) of each cell's pixels."""
    ys, xs = np.nonzero(cells)
    order = np.argsort(cells[ys, xs], kind="stable")
    labels, starts = np.unique(cells[ys, xs][order], return_index=True)
    points = np.split(np.stack((xs, ys), axis=1).astype(np.int32)[order], starts[1:])
    return dict(zip(map(int, labels), points, strict=False))


def _merged(cells: np.ndarray, depth: np.ndarray, usual: float) -> np.ndarray:
    """Join cells that make one kernel together, those with the faintest seam between them first."""
    points = _points_of(cells)
    count = int(cells.max()) + 1
    highest = cv2.dilate(cells, _CROSS)
    at = (cells > 0) & (highest > cells)
    codes = cells[at].astype(np.int64) * count + highest[at].astype(np.int64)
    pairs, which = np.unique(codes, return_inverse=True)
    seams = np.bincount(which, cv2.dilate(depth, _CROSS)[at]) / np.bincount(which)
    owner = np.arange(count)
    for scraps_only in (False, False, True):
        for index in np.argsort(seams).tolist():
            one, other = owner[list(divmod(int(pairs[index]), count))].tolist()
            if one == other:
                continue
            is_scrap = min(len(points[one]), len(points[other])) < usual * (
                0.45 if seams[index] < 2 * _SEAM else 0.3
            )
            both = np.concatenate((points[one], points[other]))
            if is_scrap if scraps_only else _is_one_kernel(both, seams[index], usual):
                points[one], owner[owner == other] = both, one
    return owner[cells.astype(np.intp)].astype(np.float32)


def _is_one_kernel(points: np.ndarray, seam: float, usual: float) -> bool:
    """The deeper the seam, the better the whole must look: it may be a kernel's own crease."""
    hull = cv2.convexHull(points)
    solidity = len(points) / (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1)
    size = len(points) / usual
    if seam < 0.4 * _SEAM:  # none at all
        return bool(solidity > 0.8)
    if seam < _SEAM:
        return bool(solidity > (0.8 if size < 1.2 else 0.88 if size < 1.6 else 0.95))
    return bool(size < 1.35 and solidity > (0.85 if size < 0.9 else 0.93))
