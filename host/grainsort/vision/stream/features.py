"""From an object's sums to its features: whole numbers of 16 bits, each in its own unit."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.spec.line.features import (
    FEATURES,
    LEARNED,
    MEANS,
    MOMENT_FRACTION,
    SHAPES,
    WEIGHT_FRACTION,
)
from grainsort.spec.line.spots import COLOUR_RARITY, MAX_SPOTS, SPOT_PIXELS
from grainsort.vision.stream import objects as column

NAMES = tuple(feature.name for feature in FEATURES)
LEARNED_NAMES = tuple(feature.name for feature in LEARNED)
ALL_NAMES = NAMES + LEARNED_NAMES
STREAM_NAMES = tuple(name for name in NAMES if name.startswith("stream_"))
SPOT_NAMES = SPOT_PIXELS, COLOUR_RARITY
# How many steps of each feature make one pixel, grey level or whole share.
STEPS = np.array([1 << feature.fraction for feature in FEATURES + LEARNED], np.float64)
_FRACTIONS = np.array([mean.fraction for mean in MEANS + LEARNED], np.int64)


def moment_weights(aspect: float) -> tuple[int, int, int]:
    """What the moments across, along and of both are multiplied by to make the pixels square.

    A pixel is `aspect` times as long, in the direction of travel, as it is wide. Its longer side
    becomes the unit, so no weight is over 1.
    """
    across, along, one = min(1, 1 / aspect), min(1, aspect), 1 << WEIGHT_FRACTION
    return round(one * across**2), round(one * along**2), round(one * across * along)


def steps_of(aspect: float) -> Floats:
    """STEPS, where sizes are in the width of a pixel with this aspect."""
    sizes = {"stream_area": aspect, "stream_length": max(aspect, 1), "stream_width": max(aspect, 1)}
    return STEPS / [sizes.get(name, 1) for name in ALL_NAMES]


def raw_features(sums: Ints, aspect: float = 1.0) -> Ints:
    """A column for each of NAMES, then for each learned channel that was summed.

    Length and width are the axes of the ellipse of equal moments. They come from exact central
    moments, so position, mirroring and quarter turns change no bit.
    """
    area = sums[:, column.AREA]

    def central(product: int, first: int, second: int) -> Ints:
        return area * sums[:, product] - sums[:, first] * sums[:, second]

    def mean(moment: Ints) -> Ints:
        return (np.abs(moment) << MOMENT_FRACTION) // (area * area)

    moments = (
        central(column.XX, column.X, column.X),
        central(column.YY, column.Y, column.Y),
        -central(column.XY, column.X, column.Y),  # the fabric counts lines backwards
    )
    across, along, mixed = (
        moment * weight >> WEIGHT_FRACTION
        for moment, weight in zip(moments, moment_weights(aspect), strict=True)
    )
    spread, skew = mean(across + along), mean(2 * mixed)
    stretch = _root(mean(across - along) ** 2 + skew**2)
    results = {
        "area": area,
        "spots": np.minimum(sums[:, column.SPOTS], MAX_SPOTS),
        "length": _root((spread + stretch) << 7),
        "width": _root(np.maximum(spread - stretch, 0) << 7),
        "variance": mean(central(column.GREY_SQUARED, column.GREY, column.GREY)) >> 4,
    }
    totals = sums[:, column.FIRST_MEAN :]
    means = (totals << _FRACTIONS[: totals.shape[1]]) // area[:, None]
    return np.column_stack([*(results[shape.result] for shape in SHAPES), means])


def in_units(raw: Ints, aspect: float = 1.0) -> Floats:
    """Pixels, grey levels and shares."""
    return raw / steps_of(aspect)[: raw.shape[1]]


def _root(values: Ints) -> Ints:
    """Rounded down; exact for anything under 2**52."""
    return np.sqrt(values).astype(np.int64)
