"""One kernel of a scan as a picture of its own, without its neighbours."""

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.blobs import disc
from grainsort.vision.measure import Measured

_MARGIN = 0.5  # of the kernel's longer side, so that segmentation sees enough backing
_RIM = 0.05  # of that side: a blurred edge, which lies outside the outline
_STRAY = 0.3  # of the kernel's contrast: what stands out more than this is not backing


def isolated(rgb: Bytes, measured: Measured, row: int) -> Bytes:
    """Object `row` in the middle of its own backing, which also covers all that lay near it."""
    boxes = measured.boxes
    side = int(boxes[row, 2:].max())
    margin, rim = round(_MARGIN * side) + 4, disc(2 + round(_RIM * side))
    corner, size = boxes[row, :2] - margin, boxes[row, 2:] + 2 * margin
    columns, rows = (np.arange(at, at + span) for at, span in zip(corner, size, strict=True))
    inside = rows.clip(0, len(rgb) - 1), columns.clip(0, rgb.shape[1] - 1)
    window = rgb[np.ix_(*inside)]

    own, others = np.zeros((2, *window.shape[:2]), np.uint8)
    others[rows != inside[0]] = others[:, columns != inside[1]] = 1  # beyond the scan's edge
    is_near = (boxes[:, :2] < corner + size) & (boxes[:, :2] + boxes[:, 2:] > corner)
    for near in np.flatnonzero(is_near.all(axis=1)):
        outline = (measured.outlines[near] - corner).astype(np.int32)
        cv2.fillPoly(own if near == row else others, [outline], (1,))
    around = np.asarray(cv2.dilate(own, rim), np.uint8)
    covered = np.asarray(cv2.dilate(others, rim), np.uint8) & (1 - own)
    bare = _first_with_pixels(around | covered, own | others, own) == 0
    backing = np.median(window[bare], axis=0)
    contrast = np.abs(window - backing).max(axis=2)
    stray = (contrast > _STRAY * np.median(contrast[own > 0])).astype(np.uint8) & (1 - around)
    covered |= np.asarray(cv2.dilate(stray, rim), np.uint8) & (1 - around)
    samples = window[_first_with_pixels(around | covered, ~bare) == 0]
    picks = np.random.default_rng(0).integers(len(samples), size=int(covered.sum()))
    window[covered > 0] = samples[picks]
    return window


def _first_with_pixels(*masks: np.ndarray) -> np.ndarray:
    """The first mask that leaves some pixel uncovered: in a heap, few are."""
    return next(mask for mask in masks if not mask.all())
