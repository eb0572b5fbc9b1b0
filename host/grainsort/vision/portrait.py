"""Pictures of one object, which may fill the frame and is never split."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.background import sample
from grainsort.vision.blobs import Blob, disc, find_blobs
from grainsort.vision.foreground import Foreground
from grainsort.vision.leaf import leaf_mask
from grainsort.vision.split import find_notches

_HEAP_NOTCHES = 12


def find_leaf(rgb: Bytes) -> list[Blob]:
    """The picture's one leaf, or nothing."""
    return sorted(find_blobs(leaf_mask(rgb), 1), key=lambda blob: blob.area)[-1:]


def shows_a_leaf(rgb: Bytes) -> bool:
    """Whether one large green thing lies in the middle of a backing that is not green."""
    survey = sample(rgb, 48).astype(np.int16)
    red, green, blue = survey[..., 0], survey[..., 1], survey[..., 2]
    leafy = ((green >= red - 4) & (green > blue + 6) & (red > 0.3 * green)).astype(np.uint8)
    if min(leafy.shape) < 48 or leafy[12:36, 12:36].mean() < 0.25:
        return False
    corners = survey[[1, 1, -2, -2], [1, -2, 1, -2]]
    if leafy[[1, 1, -2, -2], [1, -2, 1, -2]].sum() > 2 or np.median(corners) > 245:
        return False
    if np.median(corners) < 4 and np.mean(green > red + 8) < 0.15:
        return False
    sizes = cv2.connectedComponentsWithStats(leafy)[2][1:, cv2.CC_STAT_AREA]
    return bool(sizes.max() > max(0.6 * sizes.sum(), 0.08 * leafy.size))


def find_portrait(rgb: Bytes, foreground: Foreground, blobs: list[Blob]) -> Blob | None:
    """The object that the picture was framed around, if there is one."""
    if shows_a_leaf(rgb) and (leaf := find_leaf(rgb)):
        return leaf[0]
    height, width = foreground.mask.shape
    if not blobs or max(blob.area for blob in blobs) < 0.06 * height * width:
        return None
    # A crease or a dark band may part the object, or reach in from its edge.
    blob = _closed(foreground.mask, min(0.03 * max(height, width), 0.3 * foreground.radius))
    if blob is None or blob.area < 0.8 * sum(other.area for other in blobs):
        return None
    rows, columns = blob.mask.shape
    span = max(rows / height, columns / width)
    is_cut = blob.frame_contact(rgb.shape) ** 2 > 0.6 * blob.area
    if span < 0.9 and (span < 0.55 or blob.solidity < 0.93 or is_cut):
        return None
    return None if _is_scenery(blob, foreground) else blob


def _closed(mask: Bytes, radius: float) -> Blob | None:
    reach = int(np.clip(round(radius), 1, 10))
    padded = cv2.copyMakeBorder(mask, *[reach + 1] * 4, cv2.BORDER_CONSTANT, value=(0,))
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, disc(reach))
    inner = closed[reach + 1 : -reach - 1, reach + 1 : -reach - 1]
    return max(find_blobs(inner, 1), key=lambda blob: blob.area, default=None)


def _is_scenery(blob: Blob, foreground: Foreground) -> bool:
    """A rim round the tray, a table's edge or a heap also spans the picture."""
    height, width = foreground.mask.shape
    seen = cv2.bitwise_and(foreground.mask[blob.window], blob.mask)
    if cv2.countNonZero(seen) < 0.6 * blob.area:
        return True
    ys, xs = np.array([0, 0, height - 1, height - 1]), np.array([0, width - 1, 0, width - 1])
    x, y = blob.left + blob.mask.shape[1] / 2, blob.top + blob.mask.shape[0] / 2
    is_aside = max(abs(x / width - 0.5), abs(y / height - 0.5)) > 0.22
    if is_aside or (np.count_nonzero(foreground.mask[ys, xs]) >= 2 and min(height, width) > 300):
        return True
    if min(height, width) < 200:
        return False
    if min(height, width) > 300 and foreground.fades_out(blob):
        return True
    turns = find_notches(seen, 0.03 * min(height, width)).turn
    outer = find_notches(blob.mask, 0.03 * min(height, width)).turn
    return np.count_nonzero(outer > 0.9) >= _HEAP_NOTCHES or (
        len(turns) > 8 * _HEAP_NOTCHES and cv2.countNonZero(seen) < 0.93 * blob.area
    )
