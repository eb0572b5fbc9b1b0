"""Parting kernels that touch: where two meet, the outline has two notches that face each other."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.vision.blobs import Blob, Point, blob_of, disc, outlines_of, padded

NOTCH_TURN = 0.55  # radians
_DEEP_TURN = 1.0
_ROUNDS = 4
_MOST_NOTCHES = 100_000
_MARGIN = 2
_PEEL = disc(1)

Cut = tuple[Point, Point]


@dataclass(frozen=True)
class Notches:
    """Positions and unit directions into the object, as complex numbers, and turns in radians."""

    at: np.ndarray
    inward: np.ndarray
    turn: np.ndarray


def find_notches(mask: np.ndarray, radius: float) -> Notches:
    """The sharpest point of each concave stretch of the mask's edges, those of holes included."""
    at, inward, turns = [], [], []
    for edge in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(edge) < 6:
            continue
        points = edge.astype(np.float32).view(np.complex64).ravel()
        reach = max(1, min(max(4, round(0.4 * radius)), len(points) // 6))
        ring = np.concatenate((points[-reach:], points, points[:reach]))
        before, after = points - ring[: -2 * reach], ring[2 * reach :] - points
        turn = np.angle(after * before.conj())
        turn[turn < -2.8] = np.pi  # the end of a slit
        turn += np.arange(len(turn), dtype=np.float32) * (1e-3 / len(turn))  # breaks ties
        wrapped = np.concatenate((turn[-reach:], turn, turn[:reach]))[None]
        highest = cv2.dilate(wrapped, np.ones((1, 2 * reach + 1), np.uint8))[0, reach:-reach]
        peaks = np.flatnonzero((turn == highest) & (turn > NOTCH_TURN))
        at.append(points[peaks])
        inward.append(_unit(_unit(before[peaks]) - _unit(after[peaks])))
        is_pinhole = len(points) < 0.7 * radius  # weak evidence: good for short cuts only
        turns.append(np.minimum(turn[peaks], NOTCH_TURN) if is_pinhole else turn[peaks])
    return Notches(*(np.concatenate(part or [np.zeros(0)]) for part in (at, inward, turns)))


def split(blob: Blob, seen: np.ndarray, radius: float, usual: float | None) -> list[Blob]:
    """The blob's kernels, or the blob itself.

    `seen` is the foreground within the blob's window; `usual` is one kernel's area, if known.
    """
    whole = _peeled(blob, seen, radius)
    origin = blob.left - _MARGIN, blob.top - _MARGIN
    mask = whole.copy()
    cuts: list[Cut] = []
    for _ in range(_ROUNDS):
        notches = find_notches(mask, radius)
        if not 0 < len(notches.at) < _MOST_NOTCHES:
            break
        found = _facing_cuts(mask, notches, radius) or _lone_cuts(mask, notches, radius, usual)
        if not found:
            break
        cuts += found
    smallest = 0.25 * radius**2
    cores = outlines_of(_mend(whole, mask, cuts, usual))
    pieces = [_regrown(core, origin) for core in cores if cv2.contourArea(core) >= smallest]
    is_intact = len(pieces) == 1 and pieces[0].area > 0.9 * blob.area
    return [blob] if is_intact or not pieces else pieces


def _regrown(outline: np.ndarray, origin: Point) -> Blob:
    left, top, columns, rows = cv2.boundingRect(outline)
    mask = np.zeros((rows + 2, columns + 2), np.uint8)
    cv2.fillPoly(mask, [outline], (1,), offset=(1 - left, 1 - top))
    corner = origin[0] + left - 1, origin[1] + top - 1
    return blob_of(outlines_of(cv2.dilate(mask, _PEEL), corner)[0])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.abs(vectors), 1e-6)


def _peeled(blob: Blob, seen: np.ndarray, radius: float) -> np.ndarray:
    """The blob's mask less its outer pixels, hairs and thin strips, with its gaps open."""
    mask = padded(blob.own_part(seen), _MARGIN)
    mask = cv2.erode(mask, _PEEL)  # turns the dotted seam between two kernels into a line
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(min(0.1 * radius, 12)))


def _point(position: complex) -> Point:
    return round(position.real), round(position.imag)


def _is_inside(mask: np.ndarray, start: complex, end: complex) -> bool:
    steps = max(1, round(abs(end - start)))
    path = start + (end - start) / steps * np.arange(steps + 1)
    covered = mask[np.rint(path.imag).astype(np.intp), np.rint(path.real).astype(np.intp)]
    ends = max(2, steps // 4)  # a narrow notch may run on past its sharpest point
    return bool(covered[ends:-ends].all())


def _cut(mask: np.ndarray, start: complex, end: complex) -> Cut:
    cv2.line(mask, _point(start), _point(end), (0,), 1, cv2.LINE_4)
    return _point(start), _point(end)


def _facing_cuts(mask: np.ndarray, notches: Notches, radius: float) -> list[Cut]:
    """Cut between pairs of notches, the nearest and most squarely facing first."""
    order = np.argsort(notches.at.imag, kind="stable")
    at, inward, turn = notches.at[order], notches.inward[order], notches.turn[order]
    longest = 3.5 * radius
    pairs: list[tuple[float, int, int]] = []
    for first in range(0, len(at), 128):  # each against those in the rows just below it
        batch = at[first : first + 128]
        below = at[first : np.searchsorted(at.imag, batch[-1].imag + longest)]
        ones, others = np.nonzero(np.abs(below[None] - batch[:, None]) < longest)
        later = ones < others
        ones, others = ones[later] + first, others[later] + first
        span = at[others] - at[ones]
        length = np.abs(span)
        aims = (_unit(span) / inward[ones]).real, (-_unit(span) / inward[others]).real
        # Across a narrow neck the directions are rough, and matter less.
        facing = np.minimum(1, np.minimum(*aims) + np.maximum(0, 0.9 - length / (radius + 4)))
        sharpness = np.minimum(turn[ones], 2) + np.minimum(turn[others], 2)
        good = (facing > 0.55) & (length < radius * (sharpness - 0.5) * (0.3 + facing))
        cost = (length + 0.3 * radius) / np.maximum(facing, 0.1) ** 2 / sharpness
        pairs += zip(cost[good].tolist(), ones[good].tolist(), others[good].tolist(), strict=True)
    cuts, used = [], set[int]()
    for _, one, other in sorted(pairs):
        if one not in used and other not in used and _is_inside(mask, at[one], at[other]):
            used |= {one, other}
            cuts.append(_cut(mask, complex(at[one]), complex(at[other])))
    return cuts


def _lone_cuts(mask: np.ndarray, notches: Notches, radius: float, usual: float | None) -> list[Cut]:
    """Where a piece is too large for one kernel, cut straight across from its deepest notch."""
    if usual is None or notches.turn.max() < _DEEP_TURN:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    cuts, done = [], set()
    steps = np.arange(2, max(3, round(2.2 * radius)))
    for index in np.argsort(-notches.turn)[: np.count_nonzero(notches.turn >= _DEEP_TURN)]:
        start = complex(notches.at[index])
        label = labels[_point(start)[::-1]]
        if label in done or not 1.45 * usual < stats[label, cv2.CC_STAT_AREA] < 4.5 * usual:
            continue
        ray = start + notches.inward[index] * steps
        rows = np.rint(ray.imag).astype(np.intp).clip(0, mask.shape[0] - 1)
        columns = np.rint(ray.real).astype(np.intp).clip(0, mask.shape[1] - 1)
        if (outside := np.flatnonzero(mask[rows, columns] == 0)).size:
            done.add(label)
            cuts.append(_cut(mask, start, complex(ray[outside[0]])))
    return cuts


def _mend(whole: np.ndarray, mask: np.ndarray, cuts: list[Cut], usual: float | None) -> np.ndarray:
    """Undo each cut that parted nothing, or whose two sides make one kernel together."""
    _, labels = cv2.connectedComponents(mask)
    pieces: dict[float, np.ndarray] = {}
    for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline, oriented=True) <= 0:  # holes run the other way
            pieces[int(labels[outline[0, 0, 1], outline[0, 0, 0]])] = outline
    for start, end in reversed(cuts):
        x, y = (start[0] + end[0]) // 2, (start[1] + end[1]) // 2
        sides = set(labels[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3].ravel().tolist()) - {0}
        outlines = [pieces[side] for side in sides if side in pieces]
        neck = math.dist(start, end)
        if (len(outlines) == 1 and neck > 5) or (
            len(outlines) == 2 and _are_one(outlines, neck, usual)
        ):
            cv2.line(mask, start, end, (1,), 1, cv2.LINE_4)
    return mask & whole


def _are_one(outlines: list[np.ndarray], neck: float, usual: float | None) -> bool:
    areas = [cv2.contourArea(outline) + cv2.arcLength(outline, True) * 1.2 for outline in outlines]
    hull = cv2.convexHull(np.concatenate(outlines))
    seam = 1.4 * neck  # the peel that was given back to both sides is more than the cut took
    solidity = (sum(areas) - seam) / (cv2.contourArea(hull) + cv2.arcLength(hull, True) * 1.2 + 1)
    if usual is None:
        return solidity > 0.94
    if max(areas) > 3.5 * usual and min(areas) < min(0.8 * usual, 4 * neck**2):
        return True  # the tip of a kernel that is buried in a heap
    if sum(areas) > 1.35 * usual:
        return solidity > (0.92 if min(areas) < 0.3 * usual else 0.97)
    return solidity > 0.91 or (solidity > 0.8 and min(blob_of(o).solidity for o in outlines) < 0.9)
