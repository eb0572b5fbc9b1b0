"""Learns the seam table from composed belts, on which every pixel's kernel is known."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Floats
from grainsort.spec.line.seams import ENTRIES, SHAPE
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.parting import SeamTable, addresses, parted
from grainsort.vision.synthetic.belt import BeltChunk
from grainsort.vision.synthetic.matching import match_kernels

_CHANCES = (2.0, 0.3, 0.16, 0.08, 0.04, 0.02, 0.01)  # to try as thresholds; the first cuts nothing
# In kernels found singly, for each kernel's worth of pixels lost: at its edge, and further in,
# where they may be the very spot that makes it a defect.
_PRICE_OF_EDGE, _PRICE_OF_CORE = 0.4, 1.0
_WEIGHT_OF_CORE = 3  # so an entry that also lies within kernels needs more seams to be marked
_WIDTHS = (4.0, 1.5, 0.6)  # in steps of a clue: neighbouring entries stand in for an unseen one
_SQUARE = np.ones((3, 3), np.uint8)


def learn_seams(belts: Sequence[BeltChunk], colours: ColourTable) -> SeamTable:
    """Marks the entries that are likely enough to be seams to find the most kernels singly."""
    levels = [colours.levels(belt.rgb) for belt in belts]
    entries = [addresses(each) for each in levels]
    wanted = (_to_mark(belt, each) for belt, each in zip(belts, levels, strict=True))
    cores = (each[_within(belt, 2)] for each, belt in zip(entries, belts, strict=True))
    seen = _counts(entries)
    seen[..., 1:] += _WEIGHT_OF_CORE * _counts(cores)[..., 1:]
    marked = _counts(each[chosen] for each, chosen in zip(entries, wanted, strict=True))
    spots, seams = map(_chance, *(np.split(counts, [1], axis=-1) for counts in (marked, seen)))

    def merit(table: Bools) -> float:
        views = zip(belts, levels, entries, strict=True)
        return sum(_merit(belt, level, table.ravel()[entry]) for belt, level, entry in views)

    tables = (np.concatenate([spots > 0.5, seams > least], axis=-1) for least in _CHANCES)
    return SeamTable.of(max(tables, key=merit))


def _to_mark(belt: BeltChunk, levels: Bytes) -> Bools:
    """Coloured pixels beside two kernels, and others that lie within one."""
    assert belt.owners is not None
    grown = belt.owners.astype(np.float32)
    for _ in range(2):  # a blurred edge lies beyond the kernel's own pixels
        grown = np.where((grown == 0) & (levels > 0), cv2.dilate(grown, _SQUARE), grown)
    lowest = cv2.erode(np.where(grown > 0, grown, np.float32(np.inf)), _SQUARE)
    return np.where(levels > 0, cv2.dilate(grown, _SQUARE) > lowest, _within(belt, 1))


def _within(belt: BeltChunk, depth: int) -> Bools:
    """The pixels that lie further than `depth` from their kernel's edge."""
    owners = np.asarray(belt.owners, np.float32)
    least, most = (grow(owners, _SQUARE, iterations=depth) for grow in (cv2.erode, cv2.dilate))
    return (owners > 0) & (least == most)


def _counts(entries: Iterable[np.ndarray]) -> Floats:
    counts = [np.bincount(each.ravel(), minlength=ENTRIES) for each in entries]
    return np.sum(counts, axis=0, dtype=np.float64).reshape(SHAPE)


def _chance(hits: Floats, total: Floats) -> Floats:
    """Each entry's share of marked pixels, drawn towards its neighbours' where it has few."""
    # A very common entry must not drown its neighbours.
    weight = np.minimum(1, 20 / np.maximum(total, 1))
    chance = np.zeros(hits.shape)
    for width in _WIDTHS:
        chance = (_spread(hits * weight, width) + chance) / (_spread(total * weight, width) + 1)
    return (hits + 4 * chance) / (total + 4)


def _spread(counts: Floats, width: float) -> Floats:
    for size in counts.shape:  # each product moves the first axis to the end
        steps = np.arange(size)
        counts = np.tensordot(counts, np.exp(-((steps[:, None] - steps) ** 2) / width**2), (0, 0))
    return counts


def _merit(belt: BeltChunk, levels: Bytes, marked: Bools) -> float:
    mask = parted(levels, marked)
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:].astype(np.int64)
    boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    singly = np.count_nonzero(match_kernels(belt.kernels, boxes, stats[:, 4]) >= 0)
    lost = np.count_nonzero((levels > 0) & ~mask), np.count_nonzero(_within(belt, 2) & ~mask)
    price = float(np.dot(lost, (_PRICE_OF_EDGE, _PRICE_OF_CORE)))
    return float(singly - price / np.mean([kernel.area for kernel in belt.kernels]))
