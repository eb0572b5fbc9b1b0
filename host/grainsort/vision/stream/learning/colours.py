"""Learns the colour table from pixels of the backing and of kernels."""

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Floats
from grainsort.spec.line.pixels import BOUND_BITS, HUE_SHIFT, HUES, MAX_LEVEL, MAX_SHIFT
from grainsort.vision.stream.colours import ColourTable, grey_of, hue_of

_LIGHTS = np.linspace(0.75, 1.3, 12)  # the backing stays backing under any of these
_GREY_STEP = 2
_SPACING = (0.7 * (1 << HUE_SHIFT), 0.7 * (1 << HUE_SHIFT), _GREY_STEP)  # in grey levels
_BACKING_KEPT, _KERNELS_KEPT = 0.995, 0.97  # the rest is dust, spots and blurred edges
_UNREACHED = 1000.0
_EDGE = 0.4  # of the way from the backing to the kernels
_FARTHEST = 40.0  # any colour this far from the backing is an object, seen in training or not


def learn_colours(backing: Bytes, kernels: Bytes) -> ColourTable:
    """Both have a row for each pixel. Without kernels, all that is far from the backing is one."""
    lit = (backing[None] * _LIGHTS[:, None, None]).clip(0, 255).astype(np.uint8)
    on_backing, on_kernels = _density(lit.reshape(-1, 3)), _density(kernels)
    away = _distances(_commonest(on_backing, _BACKING_KEPT) & (on_backing >= on_kernels))
    to_go = _distances(_commonest(on_kernels, _KERNELS_KEPT) & (on_backing < on_kernels))
    beyond = away - np.minimum(_EDGE * (away + to_go), _FARTHEST)
    greys = _GREY_STEP * np.arange(beyond.shape[1])
    inside, nearest = beyond <= 0, greys[away.argmin(axis=1)]
    first = greys[inside.argmax(axis=1)]
    last = greys[::-1][inside[:, ::-1].argmax(axis=1)] + _GREY_STEP - 1
    offset = np.ceil(beyond.min(axis=1))
    low = np.where(inside.any(axis=1), first, nearest + offset)
    high = np.where(inside.any(axis=1), last, nearest - offset)
    low, rest = (b.clip(0, (1 << BOUND_BITS) - 1).astype(np.int64) for b in (low, 255 - high))
    for shift in range(MAX_SHIFT + 1):
        table = ColourTable.of(low, rest, shift)
        if np.sum(table.levels(kernels) == MAX_LEVEL) < 0.1 * len(kernels):
            break
    return table


def _density(pixels: Bytes) -> Floats:
    """The share of the pixels in each cell: (red less green, blue less green, grey)."""
    greys = 256 // _GREY_STEP
    cells = hue_of(pixels).astype(np.intp) * greys + grey_of(pixels) // _GREY_STEP
    counts = np.bincount(cells, minlength=HUES * HUES * greys).reshape(HUES * HUES, greys)
    shares = cv2.blur(counts.astype(np.float64), (3, 1)) / max(len(pixels), 1)
    return np.where(shares > 1e-12, shares, 0).reshape(HUES, HUES, greys)


def _commonest(density: Floats, share: float) -> Bools:
    ranked = np.append(np.sort(density[density > 0])[::-1], np.inf)
    return density >= ranked[np.searchsorted(ranked.cumsum(), share * density.sum())]


def _distances(cells: Bools) -> np.ndarray:
    """From every cell to the nearest of `cells`, with a row for each hue."""
    squares = np.where(cells, 0, _UNREACHED**2).astype(np.float32)
    for axis, spacing in enumerate(_SPACING):
        planes = np.moveaxis(squares, axis, 0)
        steps = spacing * np.arange(len(planes), dtype=np.float32)[:, None, None]
        squares = np.full(planes.shape, _UNREACHED**2, np.float32)
        for k in np.flatnonzero(planes.min(axis=(1, 2)) < _UNREACHED**2).tolist():
            np.minimum(squares, planes[k] + (steps - steps[k]) ** 2, out=squares)
        squares = np.moveaxis(squares, 0, axis)
    return np.sqrt(squares).reshape(HUES * HUES, -1)
