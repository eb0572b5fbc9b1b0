"""Learns the spot tables: what the product's own pixels show, and what only a spot does."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Floats
from grainsort.spec.line.seams import RADIUS
from grainsort.spec.line.spots import CELL_SHAPE, CELLS, FOREIGN, LEAST_SHIFT, MAX_SPOTS, MOST_SHIFT
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.learning.entries import count_entries, spread, within
from grainsort.vision.stream.parting import addresses
from grainsort.vision.stream.spots import ColourGrid, SpotTables
from grainsort.vision.synthetic.belt import BeltChunk

# A colour's rarity counts how many of these shares of the pixels are enough to hold it and all
# rarer colours.
_RARER_THAN = 0.5, 0.18, 0.016
_STRAYS = 0.06  # of the kernels: what no more of them show is not a part of the product
_MAIN_COLOURS = 0.9  # of a class's pixels
_TINT_MARGIN, _GREY_MARGIN = 16, 1  # levels, and cells, between a usual colour and a foreign one
_SPOT_AREAS, _GREY_SHADES = (0.005, 0.08), (0.1, 0.7)  # of the kernel's area, and its brightness
_ODDS, _ROUGH_ODDS = 12, 2  # that a pattern comes from a spot and not from the product
_COMMON = 0.02  # pixels of a pattern for each kernel; more must not drown its neighbours
_SQUARE = np.ones((3, 3), np.uint8)


def learn_spots(
    belts: Sequence[BeltChunk], scans: Sequence[BeltChunk], pixels: Bytes, colours: ColourTable
) -> SpotTables:
    """`belts` are composed, with no painted spots. `pixels` are the kernels' in their pictures."""
    grid = _grid(pixels)
    cells = _rarity(grid.cells(pixels)) + FOREIGN * _foreign(belts, grid)
    return SpotTables.of(_patterns([*belts, *scans], colours), cells, grid)


def spot_limit(*samples: Floats) -> int:
    """The most spot pixels that a kernel may have, from the counts of each sample of kernels."""
    limits = [
        min(1.25 * np.quantile(counts, 0.998) + 2, 2 * np.quantile(counts, 0.99) + 4)
        for counts in samples
        if len(counts)
    ]
    return min(round(max(limits, default=MAX_SPOTS)), MAX_SPOTS)


def _grid(pixels: Bytes) -> ColourGrid:
    """The finest that holds the product's tints, with room for foreign ones on every side."""
    tints = 256 + pixels[:, [0, 2]].astype(np.int64) - pixels[:, [1]]
    low, high = np.percentile(tints, [2, 98], axis=0)
    needed = ((high - low).max() + 2 * _TINT_MARGIN) / (CELL_SHAPE[0] - 4)
    shift = int(np.clip(np.ceil(np.log2(needed)), LEAST_SHIFT, MOST_SHIFT))
    red, blue = ((low + high) / 2 - (CELL_SHAPE[0] << shift - 1)).clip(0)
    return ColourGrid(round(red), round(blue), shift)


def _rarity(cells: np.ndarray) -> np.ndarray:
    """Of the tint alone. Shade and rims change the grey of sound kernels as much as defects do."""
    counts = np.bincount(cells, minlength=CELLS).reshape(CELL_SHAPE).sum(axis=2)
    mass = _mass_up_to(spread(counts, 0.7).ravel()).repeat(CELL_SHAPE[2])
    return np.sum([mass < share for share in _RARER_THAN], axis=0)


def _mass_up_to(density: np.ndarray) -> Floats:
    """For each cell, the share of the pixels that lie in it or in a rarer one."""
    ranked = np.sort(density)
    return np.asarray(ranked.cumsum()[np.searchsorted(ranked, density, "right") - 1] / ranked.sum())


def _foreign(belts: Sequence[BeltChunk], grid: ColourGrid) -> Bools:
    """Far from every usual colour: a main one of some class, or one that all classes show."""
    by_class = defaultdict(list)
    for belt in belts:
        owners = cv2.dilate(np.asarray(belt.owners, np.float32), _SQUARE)  # with the blurred rims
        for kernel in belt.kernels:
            box = _around(kernel.top, kernel.bottom, kernel.left, kernel.right, 1)
            own = belt.rgb[box][owners[box] == kernel.number]
            by_class[kernel.label].append(grid.cells(own))
    main, shown = [], []
    for kernels in by_class.values():
        density = np.bincount(np.concatenate(kernels), minlength=CELLS)
        main.append(_mass_up_to(density) > 1 - _MAIN_COLOURS)
        having = np.bincount(np.concatenate([*map(np.unique, kernels)]), minlength=CELLS)
        shown.append(having > _STRAYS * len(kernels))
    usual = (np.any(main, axis=0) | np.all(shown, axis=0)).reshape(CELL_SHAPE).astype(np.float64)
    for reach in (_TINT_MARGIN >> grid.shift,) * 2 + (_GREY_MARGIN,):
        steps = np.arange(len(usual))
        usual = np.tensordot(usual, np.abs(steps[:, None] - steps) <= reach, (0, 0))
    return np.asarray(usual.ravel() == 0)


def _patterns(belts: Sequence[BeltChunk], colours: ColourTable) -> Bools:
    """The entries that come far more often once every kernel is given a spot."""
    rng, kernels = np.random.default_rng(2), sum(len(belt.kernels) for belt in belts)
    plain = [addresses(colours.levels(belt.rgb)) for belt in belts]
    spotted = [addresses(colours.levels(_with_spots(belt, rng))) for belt in belts]
    from_spots = count_entries(map(np.extract, map(np.not_equal, plain, spotted), spotted))

    def likely(from_product: Floats, odds: float) -> Bools:
        weight = np.minimum(1, _COMMON * kernels / np.maximum(from_spots + from_product, 1))
        spot, product = (each + spread(each * weight, 0.6) for each in (from_spots, from_product))
        return np.asarray(spot > odds * product + 0.01)

    # Stray defects in the sample would teach that spots are usual. A first, rough table finds them.
    rough = likely(count_entries(plain), _ROUGH_ODDS).ravel()
    inner = [np.where(within(belt, 1), np.asarray(belt.owners, np.intp), 0) for belt in belts]
    counts = [
        np.bincount(owners[rough[entries] & (owners > 0)], minlength=owners.max() + 1)
        for owners, entries in zip(inner, plain, strict=True)
    ]
    most = np.quantile(np.concatenate(counts), 1 - _STRAYS)
    kept = (each[owners] <= 2 * most for each, owners in zip(counts, inner, strict=True))
    return likely(count_entries(map(np.extract, kept, plain)), _ODDS)


def _with_spots(belt: BeltChunk, rng: np.random.Generator) -> Bytes:
    """A round spot of any size, black or grey, anywhere within each kernel."""
    rgb, owners = belt.rgb.copy(), np.asarray(belt.owners)
    for kernel in belt.kernels:
        box = _around(kernel.top, kernel.bottom, kernel.left, kernel.right, RADIUS)
        depth = cv2.distanceTransform((owners[box] == kernel.number).view(np.uint8), cv2.DIST_L2, 5)
        radius = (np.exp(rng.uniform(*np.log(_SPOT_AREAS))) * kernel.area / np.pi) ** 0.5
        if len(places := np.argwhere(depth >= radius + 0.5)):
            away = np.indices(depth.shape) - rng.choice(places)[:, None, None]
            cover = (radius + 0.5 - np.hypot(*away)).clip(0, 1)
            shade = rng.choice([0, rng.uniform(*_GREY_SHADES)])
            rgb[box] = rgb[box] * (1 - cover * (1 - shade))[..., None]
    return rgb


def _around(top: int, bottom: int, left: int, right: int, margin: int) -> tuple[slice, slice]:
    return np.s_[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin]
