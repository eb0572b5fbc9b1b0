"""Pictures of one object, which may fill the frame and is never split."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.background import CROP_SIDE, sample
from grainsort.vision.blobs import Blob, blob_of, closed, find_blobs, healed, opened
from grainsort.vision.foreground import EDGE_SHARE, Foreground
from grainsort.vision.leaf import leaf_mask
from grainsort.vision.outline import best_outline
from grainsort.vision.split import find_notches

_HEAP_NOTCHES = 12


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
    return min(rgb.shape[:2]) <= CROP_SIDE or not _is_mat_or_layer(_leafy(sample(rgb, 384)))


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


def find_portrait(
    rgb: Bytes, foreground: Foreground, blobs: list[Blob], *, has_stem: bool
) -> Blob | None:
    """The object that fills the picture, if there is one."""
    height, width = foreground.mask.shape
    largest = max((blob.area for blob in blobs), default=0)
    backing = np.median(rgb[[0, 0, -1, -1], [0, -1, 0, -1]])
    for leaf in find_leaf(rgb) if shows_a_leaf(rgb) else []:
        if backing >= 25 or leaf.area > 0.9 * largest:  # on black, the rest is no shadow
            return leaf
    if largest < 0.06 * height * width or not (blob := _main_object(foreground, blobs)):
        return None
    rows, columns = blob.mask.shape
    span = max(rows / height, columns / width)
    is_cut = blob.frame_contact(rgb.shape) ** 2 > 0.6 * blob.area
    if span < 0.9 and (span < 0.55 or blob.solidity < 0.93 or is_cut):
        return None
    if _is_scenery(blob, foreground):
        return None
    is_cut_out = span >= 0.9 and not 25 <= backing < 250
    return blob if is_cut_out or has_stem else best_outline(blob, blob, rgb, foreground)


def find_lone_kernel(
    rgb: Bytes, foreground: Foreground, blobs: list[Blob], pieces: list[Blob]
) -> Blob | None:
    """The picture's only object, even where `pieces` has it as scraps, as a clump or not at all."""
    if len(pieces) > _HEAP_NOTCHES or sum(b.area for b in blobs) < 0.004 * foreground.mask.size:
        return None
    if not (extent := _main_object(foreground, blobs)):
        return None
    if any(not extent.holds(piece.centre) and not foreground.cuts(piece) for piece in pieces):
        return None
    smooth = [p.area for p in pieces if not p.is_clump and p.unevenness < 0.06]
    if len(smooth) > 1 and sum(smooth) > 0.8 * extent.area and max(smooth) < 0.8 * extent.area:
        return None
    is_found = len(pieces) == 1 and not pieces[0].is_clump and pieces[0].area > 0.6 * extent.area
    blob = best_outline(healed(pieces[0]) if is_found else extent, extent, rgb, foreground)
    if blob.frame_contact(rgb.shape) ** 2 > 1.2 * blob.area:
        return None
    is_hollow = np.median(foreground.contrast[blob.window][blob.mask > 0]) <= foreground.floor
    if not is_found and (is_hollow or foreground.fades_out(blob)):
        return None
    blob.is_clump = blob.unevenness > 0.6 or _is_lobed(blob, foreground)
    are_apart = max(each.area for each in blobs) < 0.85 * blob.area
    return None if blob.is_clump and are_apart else blob


def _main_object(foreground: Foreground, blobs: list[Blob]) -> Blob | None:
    """What makes up most of the foreground, once a crease or a dark band across it is shut."""
    blob = closed(foreground.mask, min(0.04 * max(foreground.mask.shape), 0.4 * foreground.radius))
    if blob is None:
        return None
    inner = [b.area for b in blobs if b.area < 0.1 * blob.area and blob.holds(b.centre)]
    return blob if blob.area >= 0.8 * (sum(b.area for b in blobs) - sum(inner)) else None


def _is_lobed(blob: Blob, foreground: Foreground) -> bool:
    """Kernels that lie on each other make dents all round. A break makes them on one side."""
    contrast = foreground.contrast[blob.window]
    level = EDGE_SHARE * np.percentile(contrast[blob.mask > 0], 25)
    size = blob.area**0.5
    body = opened(blob.mask & (contrast > level), 0.04 * size)
    blob = closed(body, 0.02 * size) or blob  # without tears and flakes
    points = cv2.approxPolyDP(blob.outline, max(1.5, 0.02 * blob.area**0.5), True)[:, 0] @ (1, 1j)
    sides = np.roll(points, -1) - points
    dents = points[np.angle(sides / np.roll(sides, 1)) > 0.7] - complex(*blob.centre)
    if len(dents) < (2 if blob.solidity < 0.88 else 3 if blob.solidity < 0.91 else 6):
        return False
    bearings = np.sort(np.angle(dents))
    return bool(np.diff(bearings, append=bearings[0] + 2 * np.pi).max() < 1.15 * np.pi)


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
        np.count_nonzero(foreground.mask[ys, xs]) >= 2 and min(height, width) > CROP_SIDE
    ):
        return True
    if min(height, width) < 200:
        return False
    if min(height, width) > CROP_SIDE and foreground.fades_out(blob):
        return True
    edges, _ = cv2.findContours(seen, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    gaps = sum(cv2.contourArea(edge, oriented=True) > 8 for edge in edges)
    turns = find_notches(
        blob_of(max(edges, key=cv2.contourArea)).mask, 0.055 * min(height, width)
    ).turn
    return bool(gaps >= 2 * _HEAP_NOTCHES or np.count_nonzero(turns > 0.9) >= _HEAP_NOTCHES)
