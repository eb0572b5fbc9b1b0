"""A picture to its objects, each with a status: `kernel`, `border` or `clump`."""

from collections.abc import Callable

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import Blob, blobs_of, healed
from grainsort.vision.contrast import contrast_picture
from grainsort.vision.foreground import Foreground, find_foreground
from grainsort.vision.imaging import Subject
from grainsort.vision.litter import without_litter
from grainsort.vision.parting import part_all
from grainsort.vision.portrait import find_leaf, find_lone_kernel, find_portrait

# Called with a step's name and its picture.
StepSink = Callable[[str, Bytes], None]

_SMALLEST_AREA = 16


def foreground_of(rgb: Bytes, subject: Subject) -> Foreground | None:
    """The first step of `segment`. A leaf has none, nor has a tiny picture."""
    if subject == "leaf" or _is_tiny(rgb):
        return None
    return find_foreground(contrast_picture(rgb))


def segment(
    rgb: Bytes, subject: Subject, show: StepSink | None = None, foreground: Foreground | None = None
) -> list[tuple[Blob, str]]:
    """The objects and their statuses, in no particular order."""
    foreground = foreground or foreground_of(rgb, subject)
    if foreground is None:
        return [] if _is_tiny(rgb) else [(leaf, "kernel") for leaf in find_leaf(rgb)]
    if show:
        show("contrast", foreground.contrast)
        show("foreground", foreground.mask)
    blobs = blobs_of(foreground.outlines, max(_SMALLEST_AREA, 0.1 * foreground.radius**2))
    if portrait := find_portrait(rgb, foreground, blobs, has_stem=subject == "fruit"):
        return [(portrait, "kernel")]
    pieces, usual = part_all(blobs, foreground, has_stems=subject == "fruit")
    if show:
        show("split", _painted(pieces, rgb.shape))
    pieces = without_litter(pieces, rgb, foreground, usual)
    if subject == "kernels" and (lone := find_lone_kernel(rgb, foreground, blobs, pieces)):
        return [(lone, "clump" if lone.is_clump else "kernel")]
    return [(healed(piece), _status(piece, rgb.shape)) for piece in pieces]


def _is_tiny(rgb: Bytes) -> bool:
    return min(rgb.shape[:2]) <= _SMALLEST_AREA**0.5


def _status(blob: Blob, shape: tuple[int, ...]) -> str:
    if blob.is_clump:
        return "clump"
    return "border" if blob.touches_frame(shape) else "kernel"


def _painted(blobs: list[Blob], shape: tuple[int, ...]) -> Bytes:
    canvas = np.zeros(shape, np.uint8)
    colours = np.random.default_rng(0).integers(70, 256, (len(blobs), 3)).tolist()
    for blob, colour in zip(blobs, colours, strict=True):
        cv2.fillPoly(canvas, [blob.outline], colour)
    return canvas
