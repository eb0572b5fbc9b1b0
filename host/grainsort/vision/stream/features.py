"""From an object's sums to its features: whole numbers of 16 bits, each in its own unit."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.vision.stream import objects as column

STREAM_NAMES = tuple(
    f"stream_{name}"
    for name in ("area", "length", "width", "grey_variance", "red", "green", "blue")
)
NAMES = (*STREAM_NAMES, *(f"grey_bin_{k + 1:02}" for k in range(column.BINS)))
# How many steps of each feature make one pixel, grey level or whole share.
STEPS = np.array([1, 32, 32, 4, 256, 256, 256, *[1 << 15] * column.BINS], np.float64)
MOMENT_FRACTION = 6


def raw_features(sums: Ints) -> Ints:
    """A column for each of NAMES. Length and width are the axes of the ellipse of equal moments.

    They come from exact central moments, so position, mirroring and quarter turns change no bit.
    """
    area = sums[:, column.AREA]

    def central(product: int, first: int, second: int) -> Ints:
        return area * sums[:, product] - sums[:, first] * sums[:, second]

    def mean(moment: Ints) -> Ints:
        return (np.abs(moment) << MOMENT_FRACTION) // (area * area)

    across, along = central(column.XX, column.X, column.X), central(column.YY, column.Y, column.Y)
    spread, skew = mean(across + along), mean(2 * central(column.XY, column.X, column.Y))
    stretch = _root(mean(across - along) ** 2 + skew**2)
    variance = mean(central(column.GREY_SQUARED, column.GREY, column.GREY)) >> 4
    colours = (sums[:, column.RED : column.BLUE + 1] << 8) // area[:, None]
    shares = (sums[:, column.FIRST_BIN :] << 15) // area[:, None]
    axes = _root((spread + stretch) << 7), _root((spread - stretch) << 7)
    return np.column_stack([area, *axes, variance, colours, shares])


def in_units(raw: Ints) -> Floats:
    """Pixels, grey levels and shares. Every step is a power of two, so nothing is rounded."""
    return raw / STEPS


def _root(values: Ints) -> Ints:
    """Rounded down; exact for anything under 2**52."""
    return np.sqrt(values).astype(np.int64)
