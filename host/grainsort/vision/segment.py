"""A picture to its objects, each with a status: `kernel`, `border`, `clump` or `other`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision import doubts, problems
from grainsort.vision.blobs import Blob, blobs_of, healed
from grainsort.vision.contrast import contrast_picture
from grainsort.vision.foreground import Foreground, find_foreground
from grainsort.vision.imaging import Subject
from grainsort.vision.learnt_contrast import learnt_foreground
from grainsort.vision.litter import without_litter
from grainsort.vision.parting import part_all
from grainsort.vision.portrait import find_leaf, find_lone_kernel, find_portrait
from grainsort.vision.rulers import find_lettering, find_man_made
from grainsort.vision.sheet import find_sheet

# Called with a step's name and its picture.
StepSink = Callable[[str, Bytes], None]

_SMALLEST_AREA = 16


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Objects and their statuses, in any order. `problem` says why there is no kernel."""

    objects: list[tuple[Blob, str]] = field(default_factory=list)
    problem: problems.Problem | None = None


def foreground_of(rgb: Bytes, subject: Subject) -> Foreground | None:
    """The first step of `segment`. A leaf has none, nor has a tiny picture."""
    if subject == "leaf" or _is_tiny(rgb):
        return None
    contrast = contrast_picture(rgb)
    return find_foreground(contrast, find_sheet(contrast))


def segment(
    rgb: Bytes, subject: Subject, show: StepSink | None = None, foreground: Foreground | None = None
) -> Segmentation:
    if _is_tiny(rgb):
        return Segmentation(problem=problems.TINY_PICTURE)
    foreground = foreground or foreground_of(rgb, subject)
    if foreground is None:
        leaves = [(leaf, "kernel") for leaf in find_leaf(rgb)]
        return Segmentation(leaves, None if leaves else problems.NO_LEAF)
    first, others = _look(rgb, foreground, subject, show)
    chosen, second = first, None
    if first.doubt > doubts.TOLERATED and (
        learnt := learnt_foreground(rgb, first.foreground, others)
    ):
        second, _ = _look(rgb, learnt, subject, show)
        chosen = second if second.is_better_than(first) else first
    problem = doubts.problem_of(rgb, first, second, chosen, others)
    if problem and problem.is_refusal:
        return Segmentation(problem=problem)
    objects = [(piece, chosen.status_of(piece)) for piece in chosen.pieces]
    objects += [(blob, "other") for blob in others]
    return Segmentation(objects, problems.ONLY_OTHERS if problem and others else problem)


def _look(
    rgb: Bytes, foreground: Foreground, subject: Subject, show: StepSink | None
) -> tuple[doubts.Look, list[Blob]]:
    """The kernels that this foreground holds, and the man-made things."""
    if show:
        show("contrast", foreground.contrast)
        show("foreground", foreground.mask)
    blobs = _blobs(foreground)
    if others := find_man_made(blobs, foreground):
        foreground = foreground.without(others)  # they must not set the kernels' size
        blobs = _blobs(foreground)
        letters = find_lettering(blobs, others, foreground)
        blobs = [blob for blob in blobs if blob not in letters]
    if portrait := find_portrait(rgb, foreground, blobs, has_stem=subject == "fruit"):
        return doubts.Look(foreground, [portrait], is_portrait=True), others
    pieces, usual = part_all(blobs, rgb, foreground, has_stems=subject == "fruit")
    if show:
        show("split", _painted(pieces, rgb.shape))
    large = [piece for piece in pieces if piece.area > 4 * (usual or np.inf)]
    others += find_man_made(large, foreground)  # a kernel touched it
    kept = without_litter([p for p in pieces if p not in others], rgb, foreground, usual)
    if subject == "kernels" and (lone := find_lone_kernel(rgb, foreground, blobs, kept)):
        return doubts.Look(foreground, [lone], is_portrait=True), others
    litter = list(set(pieces) - set(kept) - set(others))
    return doubts.Look(foreground, list(map(healed, kept)), litter), others


def _blobs(foreground: Foreground) -> list[Blob]:
    return blobs_of(foreground.outlines, max(_SMALLEST_AREA, 0.1 * foreground.radius**2))


def _is_tiny(rgb: Bytes) -> bool:
    return min(rgb.shape[:2]) <= _SMALLEST_AREA**0.5


def _painted(blobs: list[Blob], shape: tuple[int, ...]) -> Bytes:
    canvas = np.zeros(shape, np.uint8)
    colours = np.random.default_rng(0).integers(70, 256, (len(blobs), 3)).tolist()
    for blob, colour in zip(blobs, colours, strict=True):
        cv2.fillPoly(canvas, [blob.outline], colour)
    return canvas
