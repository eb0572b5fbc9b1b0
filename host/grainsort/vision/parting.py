"""Which blobs hold several kernels, and the kernels in each."""

from itertools import chain

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.bands import join_across_bands
from grainsort.vision.blobs import Blob, closed, find_blobs, middle
from grainsort.vision.foreground import Foreground
from grainsort.vision.heaps import CLEAN, DOUBLE, SOLID, fine_notches, is_double, with_heaps
from grainsort.vision.seams import split_at_seams
from grainsort.vision.split import split


def part_all(
    blobs: list[Blob], rgb: Bytes, foreground: Foreground, *, has_stems: bool
) -> tuple[list[Blob], float | None]:
    """The pieces of all blobs, heaps marked, and one kernel's area if there are enough to tell."""
    usual = _usual_area(blobs, foreground)
    parts = [_parts(blob, foreground, usual, has_stems) for blob in blobs]
    if usual is None and (usual := _usual_area(list(chain(*parts)), foreground)):
        parts = [_parts(blob, foreground, usual, has_stems) for blob in blobs]
    pieces = []
    for blob, own in zip(blobs, parts, strict=True):
        if usual and blob.area > DOUBLE * usual and not has_stems:
            own = _with_seams(blob, own, rgb, foreground, usual)
        # With no kernel to go by, only a clean split can be trusted.
        is_trusted = usual is not None or _are_smooth(own, foreground.radius)
        pieces += with_heaps(blob, own if is_trusted else [blob], foreground, usual)
    if usual is None:
        return pieces, None
    whole = join_across_bands(_rejoined(pieces, usual), foreground)
    return whole, (usual if len(whole) > 0.95 * len(pieces) else _usual_area(whole, foreground))


def _with_seams(
    blob: Blob, parts: list[Blob], rgb: Bytes, foreground: Foreground, usual: float
) -> list[Blob]:
    """Part again what the notches left too large. Where that is much, their cuts are not kept."""

    def misfit(pieces: list[Blob]) -> int:
        return sum(p.area for p in pieces if is_double(p, usual) or p.solidity < 0.85)

    def best(whole: Blob, pieces: list[Blob]) -> list[Blob]:
        seen = foreground.mask[whole.window]
        again = split_at_seams(whole, rgb, seen, foreground.radius, usual)
        smooth = sum(piece.area for piece in again if piece.is_smooth)
        is_clear = len(again) > 1 and smooth > 0.5 * cv2.countNonZero(seen & whole.mask)
        return again if is_clear and misfit(again) < 0.6 * misfit(pieces) else pieces

    doubles = [part for part in parts if is_double(part, usual)]
    if sum(part.area for part in doubles) > 0.08 * blob.area:
        return best(blob, parts)
    return [new for part in parts for new in (best(part, [part]) if part in doubles else [part])]


def _are_smooth(parts: list[Blob], radius: float) -> bool:
    return all(p.solidity > 0.88 and fine_notches(p, radius) <= 2 for p in parts)


def _rejoined(pieces: list[Blob], usual: float) -> list[Blob]:
    """Join the halves of a kernel that a dark crease or band runs right across."""
    gap = max(2, round(0.1 * usual**0.5))
    starts = np.array([(piece.left, piece.top) for piece in pieces]).reshape(-1, 2)
    ends = starts + np.array([piece.mask.shape[::-1] for piece in pieces]).reshape(-1, 2)
    areas = np.array([piece.area for piece in pieces])
    is_uneven = np.array([piece.unevenness > 0.015 for piece in pieces], bool)  # unlike a whole one
    halves = np.flatnonzero(is_uneven & (areas > 0.12 * usual) & (areas < 0.95 * usual))
    halves = halves[np.argsort(starts[halves, 1], kind="stable")]
    lasts = np.searchsorted(starts[halves, 1], ends[halves, 1] + gap)
    result: dict[int, Blob] = dict(enumerate(pieces))
    joined: set[int] = set()
    for rank in np.flatnonzero(lasts > np.arange(len(halves)) + 1).tolist():
        one, below = int(halves[rank]), halves[rank + 1 : lasts[rank]]
        beside = (starts[below, 0] < ends[one, 0] + gap) & (starts[one, 0] < ends[below, 0] + gap)
        for other in below[beside].tolist():
            is_free = not joined & {one, other} and min(areas[one], areas[other]) < 0.78 * usual
            if is_free and (whole := _joined(pieces[one], pieces[other], gap)):
                joined |= {one, other}
                result[one] = whole
                del result[other]
    return list(result.values())


def _joined(one: Blob, other: Blob, gap: int) -> Blob | None:
    hull = cv2.convexHull(np.concatenate((one.outline, other.outline)))
    if one.area + other.area < 0.8 * cv2.contourArea(hull):
        return None
    left, top, columns, rows = cv2.boundingRect(hull)
    mask = np.zeros((rows, columns), np.uint8)
    for half in (one, other):
        cv2.fillPoly(mask, [half.outline], (1,), offset=(-left, -top))
    whole = closed(mask, gap, (left, top))
    is_one = whole and whole.area >= 0.97 * (one.area + other.area) and whole.solidity > 0.95
    return whole if is_one else None


def _usual_area(blobs: list[Blob], foreground: Foreground) -> float | None:
    shape, radius = foreground.mask.shape, foreground.radius
    solid = 0.96 - 0.5 / radius  # small kernels have coarse outlines
    areas = [
        blob.area
        for blob in blobs
        if blob.solidity > solid and blob.area > 0.8 * radius**2 and not blob.touches_frame(shape)
    ]
    return middle(areas, np.sqrt(areas)) if len(areas) >= 3 else None


def _parts(blob: Blob, foreground: Foreground, usual: float | None, has_stems: bool) -> list[Blob]:
    is_large = usual is not None and blob.area > 1.4 * usual
    is_layer = blob.area > 25 * foreground.radius**2  # notched mostly within, by its gaps
    if has_stems and not is_large:  # a fruit's stem and neck make notches too
        return [blob]
    if blob.solidity >= (0.97 if is_large else SOLID) and not is_layer:
        return [blob]
    parts = []
    for piece in split(blob, foreground.mask[blob.window], foreground.radius, usual):
        parts += _trimmed(piece, foreground, usual) if piece.solidity < CLEAN else [piece]
    return parts


def _trimmed(blob: Blob, foreground: Foreground, usual: float | None) -> list[Blob]:
    """A ragged blob without the shadow or glare that clings to it, if that leaves kernels."""
    radius, least = foreground.radius, 0.4 * (usual or blob.area)
    if blob.area < least:
        return [blob]
    contrast = foreground.contrast[blob.window] * blob.mask
    side = 2 * round(0.15 * radius) + 1
    seen = (contrast > int(0.42 * cv2.blur(contrast, (side, side)).max())).astype(np.uint8)
    if cv2.countNonZero(seen) > 0.95 * blob.area:
        return [blob]
    cores = []
    for core in find_blobs(seen, least, (blob.left, blob.top)):
        within = seen[core.window_in(blob)]
        cores += split(core, within, radius, usual) if core.solidity < SOLID else [core]
    cores = [core for core in cores if core.area >= least]
    solid = sum(core.area for core in cores if core.solidity > max(0.9, blob.solidity + 0.03))
    return cores if solid > 0.6 * cv2.countNonZero(seen) else [blob]
