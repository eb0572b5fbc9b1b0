"""Pictures of one object, which may fill the frame and is never split."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.background import sample
from grainsort.vision.blobs import Blob, blob_of, closed, find_blobs
from grainsort.vision.foreground import Foreground
from grainsort.vision.leaf import leaf_mask
from grainsort.vision.split import find_notches

_HEAP_NOTCHES = 12
_CROP_SIDE = 300  # a smaller picture is a crop, with no tray or table in view


def find_leaf(rgb: Bytes) -> list[Blob]:
    """The picture's one leaf, or nothing."""
    return sorted(find_blobs(leaf_mask(rgb), 1), key=lambda blob: blob.area)[-1:]


def shows_a_leaf(rgb: Bytes) -> bool:
    """Whether one large green thing lies in the middle of a backing that is not green."""
    survey = sample(rgb, 48)
    leafy = _leafy(survey)
    if min(leafy.shape) < 48 or leafy[12:36, 12:36].mean() < 0.25:
        return False
    corners = [1, 1, -2, -2], [1, -2, 1, -2]
    if leafy[corners].sum() > 2 or np.median(survey[corners]) > 245:
        return False
    is_green = survey[..., 1] > survey[..., 0].astype(np.int16) + 8
    if np.median(survey[corners]) < 25 and is_green.mean() < 0.15:  # pale grain on black
        return False
    sizes = cv2.connectedComponentsWithStats(leafy)[2][1:, cv2.CC_STAT_AREA]
    if sizes.max() < max(0.6 * sizes.sum(), 0.08 * leafy.size):
        return False
    return min(rgb.shape[:2]) <= _CROP_SIDE or not _is_mat_or_layer(_leafy(sample(rgb, 384)))


def _leafy(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(rgb.astype(np.int16))
    is_green = (green >= red - 4) & (green > blue + 6) & (red > 0.3 * green) & (green < 235)
    return is_green.astype(np.uint8)


def _is_mat_or_layer(mask: np.ndarray) -> bool:
    """A green mat is square or full of kernel-shaped holes; a layer of seeds has many gaps."""
    edges, _ = cv2.findContours(cv2.medianBlur(mask, 3), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    holes = [blob_of(edge) for edge in edges if cv2.contourArea(edge, oriented=True) > 12]
    kernels = sum(hole.area > 40 and hole.solidity > 0.92 for hole in holes)
    if not edges or kernels >= _HEAP_NOTCHES or len(holes) >= 5 * _HEAP_NOTCHES:
        return True
    largest = max(edges, key=cv2.contourArea)
    return bool(cv2.contourArea(largest) > 0.92 * np.prod(cv2.minAreaRect(largest)[1]))


def find_portrait(rgb: Bytes, foreground: Foreground, blobs: list[Blob]) -> Blob | None:
    """The object that the picture was framed around, if there is one."""
    if shows_a_leaf(rgb) and (leaf := find_leaf(rgb)):
        return leaf[0]
    height, width = foreground.mask.shape
    if not blobs or max(blob.area for blob in blobs) < 0.06 * height * width:
        return None
    # A crease or a dark band may part the object, or reach in from its edge.
    blob = closed(foreground.mask, min(0.04 * max(height, width), 0.4 * foreground.radius))
    if blob is None or blob.area < 0.8 * sum(other.area for other in blobs):
        return None
    rows, columns = blob.mask.shape
    span = max(rows / height, columns / width)
    is_cut = blob.frame_contact(rgb.shape) ** 2 > 0.6 * blob.area
    if span < 0.9 and (span < 0.55 or blob.solidity < 0.93 or is_cut):
        return None
    return None if _is_scenery(blob, foreground) else blob


def _is_scenery(blob: Blob, foreground: Foreground) -> bool:
    """A rim round the tray, a table's edge or a heap also spans the picture."""
    height, width = foreground.mask.shape
    seen = cv2.bitwise_and(foreground.mask[blob.window], blob.mask)
    if cv2.countNonZero(seen) < 0.6 * blob.area:
        return True
    ys, xs = np.array([0, 0, height - 1, height - 1]), np.array([0, width - 1, 0, width - 1])
    x, y = blob.left + blob.mask.shape[1] / 2, blob.top + blob.mask.shape[0] / 2
    is_aside = max(abs(x / width - 0.5), abs(y / height - 0.5)) > 0.22
    if is_aside or (
        np.count_nonzero(foreground.mask[ys, xs]) >= 2 and min(height, width) > _CROP_SIDE
    ):
        return True
    if min(height, width) < 200:
        return False
    if min(height, width) > _CROP_SIDE and foreground.fades_out(blob):
        return True
    edges, _ = cv2.findContours(seen, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    gaps = sum(cv2.contourArea(edge, oriented=True) > 8 for edge in edges)
    turns = find_notches(
        blob_of(max(edges, key=cv2.contourArea)).mask, 0.055 * min(height, width)
    ).turn
    return bool(gaps >= 2 * _HEAP_NOTCHES or np.count_nonzero(turns > 0.9) >= _HEAP_NOTCHES)
