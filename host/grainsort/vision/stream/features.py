"""From an object's sums to its features: whole numbers of 16 bits, each in its own unit."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.spec.line.features import FEATURES, MEANS, MOMENT_FRACTION, SHAPES
from grainsort.vision.stream import objects as column

NAMES = tuple(feature.name for feature in FEATURES)
STREAM_NAMES = tuple(name for name in NAMES if name.startswith("stream_"))
# How many steps of each feature make one pixel, grey level or whole share.
STEPS = np.array([1 << feature.fraction for feature in FEATURES], np.float64)
_FRACTIONS = np.array([mean.fraction for mean in MEANS], np.int64)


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
    results = {
        "area": area,
        "length": _root((spread + stretch) << 7),
        "width": _root((spread - stretch) << 7),
        "variance": mean(central(column.GREY_SQUARED, column.GREY, column.GREY)) >> 4,
    }
    means = (sums[:, column.FIRST_MEAN :] << _FRACTIONS) // area[:, None]
    return np.column_stack([*(results[shape.result] for shape in SHAPES), means])


def in_units(raw: Ints) -> Floats:
    """Pixels, grey levels and shares. Every step is a power of two, so nothing is rounded."""
    return raw / STEPS


def _root(values: Ints) -> Ints:
    """Rounded down; exact for anything under 2**52."""
    return np.sqrt(values).astype(np.int64)
