"""A picture to its objects, each with a status: `kernel`, `border` or `clump`."""

from collections.abc import Callable

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import Blob, find_blobs, middle
from grainsort.vision.contrast import contrast_picture
from grainsort.vision.foreground import Foreground, find_foreground
from grainsort.vision.imaging import Subject
from grainsort.vision.litter import without_litter
from grainsort.vision.portrait import find_leaf, find_portrait
from grainsort.vision.split import find_notches, split

# Called with a step's name and its picture.
StepSink = Callable[[str, Bytes], None]

_SMALLEST_AREA = 16
_SOLID = 0.94


def segment(rgb: Bytes, subject: Subject, show: StepSink | None = None) -> list[tuple[Blob, str]]:
    """The objects and their statuses, in no particular order."""
    if subject == "leaf":
        return [(leaf, "kernel") for leaf in find_leaf(rgb)]
    foreground = find_foreground(contrast_picture(rgb))
    if show:
        show("contrast", foreground.contrast)
        show("foreground", foreground.mask)
    blobs = find_blobs(foreground.mask, max(_SMALLEST_AREA, 0.1 * foreground.radius**2))
    if portrait := find_portrait(rgb, foreground, blobs):
        return [(portrait, "kernel")]
    usual = _usual_area(blobs, foreground)
    pieces = _split_all(blobs, foreground, usual, subject)
    if usual is None and (usual := _usual_area(pieces, foreground)):
        pieces = _split_all(blobs, foreground, usual, subject)
    if show:
        show("split", _painted(pieces, rgb.shape))
    pieces = without_litter(pieces, rgb, foreground, usual)
    return [(piece, _status(piece, foreground, usual)) for piece in pieces]


def _usual_area(blobs: list[Blob], foreground: Foreground) -> float | None:
    """The area of one kernel, from those that lie alone; None if there are too few to tell."""
    shape, least = foreground.mask.shape, 0.8 * foreground.radius**2
    areas = [
        blob.area
        for blob in blobs
        if blob.solidity > _SOLID - 0.5 / foreground.radius + 0.02
        and blob.area > least
        and not blob.touches_frame(shape)
    ]
    return middle(areas, np.sqrt(areas)) if len(areas) >= 3 else None


def _split_all(
    blobs: list[Blob], foreground: Foreground, usual: float | None, subject: Subject
) -> list[Blob]:
    pieces = []
    for blob in blobs:
        is_large = usual is not None and blob.area > 1.4 * usual
        is_notched = blob.solidity < (0.97 if is_large else 0.93)
        if subject == "fruit":  # a stem makes notches too
            is_notched = blob.solidity < 0.93 and (is_large or (usual is None and len(blobs) > 1))
        if not is_notched:
            pieces.append(blob)
            continue
        for piece in split(blob, foreground.mask[blob.window], foreground.radius, usual):
            pieces += _trimmed(piece, foreground, usual) if piece.solidity < 0.92 else [piece]
    return pieces


def _trimmed(blob: Blob, foreground: Foreground, usual: float | None) -> list[Blob]:
    """A ragged blob without the shadow or glare that clings to it, if that leaves kernels."""
    contrast = foreground.contrast[blob.window] * blob.mask
    radius, least = foreground.radius, 0.4 * (usual or blob.area)
    if blob.area < least:
        return [blob]
    side = 2 * round(0.15 * radius) + 1
    brightest = int(cv2.blur(contrast, (side, side)).max())
    seen = (contrast > 0.42 * brightest).astype(np.uint8)
    if cv2.countNonZero(seen) > 0.95 * blob.area:
        return [blob]
    cores = []
    for core in find_blobs(seen, least, (blob.left, blob.top)):
        within = seen[core.top - blob.top :, core.left - blob.left :]
        within = within[: core.mask.shape[0], : core.mask.shape[1]]
        cores += split(core, within, radius, usual) if core.solidity < 0.93 else [core]
    cores = [core for core in cores if core.area >= least]
    solid = sum(core.area for core in cores if core.solidity > max(0.9, blob.solidity + 0.03))
    return cores if solid > 0.6 * cv2.countNonZero(seen) else [blob]


def _status(blob: Blob, foreground: Foreground, usual: float | None) -> str:
    if _is_clump(blob, foreground, usual):
        return "clump"
    return "border" if blob.touches_frame(foreground.mask.shape) else "kernel"


def _is_clump(blob: Blob, foreground: Foreground, usual: float | None) -> bool:
    """Too large for one kernel and lumpy. A large smooth thing, such as a bean, is one object."""
    if blob.solidity > 0.975 or (usual is not None and blob.area < 1.7 * usual):
        return False
    radius = foreground.radius if usual else 0.3 * foreground.radius
    turns = find_notches(blob.mask, radius).turn
    if usual is None:
        return np.count_nonzero(turns > 0.9) >= 5 and blob.solidity < _SOLID
    deep = np.count_nonzero(turns > 0.8)
    return deep >= 2 or (deep == 1 and blob.solidity < 0.9) or len(turns) >= 4


def _painted(blobs: list[Blob], shape: tuple[int, ...]) -> Bytes:
    canvas = np.zeros(shape, np.uint8)
    colours = np.random.default_rng(0).integers(70, 256, (len(blobs), 3)).tolist()
    for blob, colour in zip(blobs, colours, strict=True):
        cv2.fillPoly(canvas, [blob.outline], colour)
    return canvas
