"""Learns the seam table from composed belts, on which every pixel's kernel is known."""

from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Floats
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.learning.entries import count_entries, spread, within
from grainsort.vision.stream.parting import SeamTable, addresses, parted
from grainsort.vision.synthetic.belt import BeltChunk
from grainsort.vision.synthetic.matching import match_kernels

# The thresholds to try. A spot must be likely, since filling a gap joins two kernels.
_NEVER = 2.0
_SEAM_CHANCES, _SPOT_CHANCES = (_NEVER, 0.3, 0.16, 0.08, 0.04, 0.02), (_NEVER, 0.9, 0.75)
# A dent is a spot or a crease: it looks a little like a seam, and it may be what makes a defect.
_DENT, _WEIGHT_OF_DENTS = 0.7, 8  # of its kernel's mean level; against other unmarked pixels
_PRICES = 0.4, 3.0  # in kernels found singly, of a kernel's worth of lost pixels, and of dents
_WIDTHS = (4.0, 1.5, 0.6)  # in steps of a clue: neighbouring entries stand in for an unseen one
_SQUARE = np.ones((3, 3), np.uint8)


def learn_seams(belts: Sequence[BeltChunk], colours: ColourTable) -> SeamTable:
    """Marks the entries that are likely enough to be seams to find the most kernels singly."""
    levels = [colours.levels(belt.rgb) for belt in belts]
    entries = [addresses(each) for each in levels]
    wanted = (_to_mark(belt, each) for belt, each in zip(belts, levels, strict=True))
    dents = [_dents(belt, each) for belt, each in zip(belts, levels, strict=True)]
    seen, dented = count_entries(entries), count_entries(map(np.extract, dents, entries))
    seen[..., 1:] += _WEIGHT_OF_DENTS * dented[..., 1:]
    marked = count_entries(map(np.extract, wanted, entries))
    spots, seams = map(_chance, *(np.split(counts, [1], axis=-1) for counts in (marked, seen)))

    def merit(table: Bools) -> float:
        masks = (
            parted(level, table.ravel()[entry])
            for level, entry in zip(levels, entries, strict=True)
        )
        return sum(map(_merit, belts, levels, dents, masks))

    def table(least_spot: float, least_seam: float) -> Bools:
        return np.concatenate([spots > least_spot, seams > least_seam], axis=-1)

    least_seam = max(_SEAM_CHANCES, key=lambda least: merit(table(_NEVER, least)))
    return SeamTable.of(max((table(least, least_seam) for least in _SPOT_CHANCES), key=merit))


def share_singly(belts: Sequence[BeltChunk], colours: ColourTable, seams: SeamTable) -> float:
    found = sum(_singly(belt, seams.mask(colours.levels(belt.rgb))) for belt in belts)
    return found / sum(len(belt.kernels) for belt in belts)


def _singly(belt: BeltChunk, mask: Bools) -> int:
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:].astype(np.int64)
    boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    return int(np.count_nonzero(match_kernels(belt.kernels, boxes, stats[:, 4]) >= 0))


def _to_mark(belt: BeltChunk, levels: Bytes) -> Bools:
    """Coloured pixels beside two kernels, and others that lie within one."""
    assert belt.owners is not None
    grown = belt.owners.astype(np.float32)
    for _ in range(2):  # a blurred edge lies beyond the kernel's own pixels
        grown = np.where((grown == 0) & (levels > 0), cv2.dilate(grown, _SQUARE), grown)
    lowest = cv2.erode(np.where(grown > 0, grown, np.float32(np.inf)), _SQUARE)
    return np.where(levels > 0, cv2.dilate(grown, _SQUARE) > lowest, within(belt, 1))


def _dents(belt: BeltChunk, levels: Bytes) -> Bools:
    owners = np.asarray(belt.owners, np.intp)
    areas = np.maximum(np.bincount(owners.ravel()), 1)
    means = np.bincount(owners.ravel(), levels.ravel()) / areas
    low = within(belt, 2) & (levels < _DENT * means[owners])
    return (cv2.dilate(low.view(np.uint8), _SQUARE) > 0) & within(belt, 1)


def _chance(hits: Floats, total: Floats) -> Floats:
    """Each entry's share of marked pixels, drawn towards its neighbours' where it has few."""
    # A very common entry must not drown its neighbours.
    weight = np.minimum(1, 20 / np.maximum(total, 1))
    chance = np.zeros(hits.shape)
    for width in _WIDTHS:
        chance = (spread(hits * weight, width) + chance) / (spread(total * weight, width) + 1)
    return (hits + 4 * chance) / (total + 4)


def _merit(belt: BeltChunk, levels: Bytes, dents: Bools, mask: Bools) -> float:
    lost = np.count_nonzero((levels > 0) & ~mask), np.count_nonzero(dents & ~mask)
    price = float(np.dot(lost, _PRICES))
    return float(_singly(belt, mask) - price / np.mean([kernel.area for kernel in belt.kernels]))
