"""Finds the part of a line-scan strip that the lamp reaches."""

import numpy as np

from grainsort.arrays import Bools, Bytes
from grainsort.errors import InputError
from grainsort.vision.stream.colours import ColourTable

_LEAST_LINES = 200  # fewer could lie under one row of kernels
_LINES_TRIED = 256
_DIM = 0.8  # of the light in the middle of the strip
_BLACK = 48  # a backing this dark looks the same unlit
_LEAST_BARE = 0.25
_FULLEST = 0.62  # one layer of kernels covers less


def lit_part(rgb: Bytes, colours: ColourTable | None = None) -> tuple[slice, tuple[int, int]]:
    """The rows, and the first and last column.

    A strip may fade towards its sides, and some cameras begin and end a picture with dark lines.
    These are told by their dimness and, with `colours`, also by having next to no backing.
    """
    if min(rgb.shape[:2]) < _LEAST_LINES or (colours and colours.is_threshold):
        return slice(0, len(rgb)), (0, rgb.shape[1] - 1)
    first, last = extent(_is_lit(_thinned(rgb), colours))
    top, bottom = extent(_is_lit(_thinned(rgb[:, first : last + 1].swapaxes(0, 1)), colours))
    return slice(top, bottom + 1), (first, last)


def check_backing(rgb: Bytes, colours: ColourTable, name: str) -> None:
    """Refuse a strip whose backing the `colours` take for an object."""
    middle = _thinned(rgb)[:, rgb.shape[1] // 4 :][:, : rgb.shape[1] // 2 + 1]
    if len(rgb) >= _LEAST_LINES // 2 and (share := np.mean(colours.levels(middle) > 0)) > _FULLEST:
        learnt = "light" if colours.has_light_backing else "dark or coloured"
        raise InputError(
            f"{name}: {share:.0%} of it looks like kernels to this model, which learnt another, "
            f"{learnt} backing; train on pictures that have this backing and lamp"
        )


def _thinned(rgb: Bytes) -> Bytes:
    return rgb[:: -(-len(rgb) // _LINES_TRIED)]


def _is_lit(rgb: Bytes, colours: ColourTable | None) -> Bools:
    """For each column."""
    brightest = np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])  # `max` is slow
    light = np.median(brightest, axis=0)
    usual = np.median(light)
    lit = (light >= _DIM * usual) | (usual < _BLACK)
    return lit & (np.mean(colours.levels(rgb) == 0, axis=0) >= _LEAST_BARE) if colours else lit


def extent(lit: Bools) -> tuple[int, int]:
    """The first and last that are lit; everything, if none is."""
    return int(lit.argmax()), len(lit) - 1 - int(lit[::-1].argmax())
