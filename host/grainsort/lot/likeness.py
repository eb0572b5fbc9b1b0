"""Whether a lot as a whole is like the training data. If not, its shares would mean nothing."""

import math

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.lot.shares import wilson
from grainsort.lot.tally import Tally
from grainsort.runtime import Model

MIN_KERNELS = 10  # fewer cannot speak for a lot
MAX_UNKNOWN_SHARE = 0.5
# In standard deviations of a class's training kernels. Another lamp or scale moves several
# features together; one feature alone must be much further out, as it is in other units.
MAX_SHIFT = 2.0
MAX_LONE_SHIFT = 5.0
SEVERAL = 3
_ENOUGH_ROWS = 20_000


def mostly_unknown(tally: Tally) -> str | None:
    """The finding, if the gate turned away more than half of the lot."""
    if tally.kernels < MIN_KERNELS or wilson(tally.unknown, tally.kernels).low <= MAX_UNKNOWN_SHARE:
        return None
    return f"{tally.unknown:,} of its {tally.kernels:,} kernels are unknown to the model"


def shifted(model: Model, features: Floats, best: Ints) -> str | None:
    """The finding, if the typical kernel lies far to one side of the class that it was given.

    Each kernel is compared with its own class, so the mix of classes does not matter; and the
    median is taken, so a minority of strangers does not.
    """
    if len(best) < MIN_KERNELS:
        return None
    step = max(1, len(best) // _ENOUGH_ROWS)
    features, best, record = features[::step], best[::step], model.training
    # A feature that hardly varied within a class must not make any difference look large.
    least = np.maximum(0.02 * (record.high - record.low), 0.001 * np.abs(record.high))
    spread = np.maximum(record.class_deviations, least)
    spread = np.where(spread > 0, spread, np.inf)
    shifts = np.median((features - record.class_means[best]) / spread[best], axis=0)
    sizes = np.sort(np.abs(shifts))[::-1] - 3 / math.sqrt(len(best))  # less what chance can do
    several = min(SEVERAL, (len(sizes) + 1) // 2)
    if sizes[0] <= MAX_LONE_SHIFT and sizes[several - 1] <= MAX_SHIFT:
        return None
    for mean, deviation in zip(record.class_means, spread, strict=True):
        if np.median(np.abs(features - mean) / deviation, axis=0).max() < MAX_SHIFT:
            return None  # a pure lot of a class that the model often mistakes for another
    worst = int(np.abs(shifts).argmax())
    side = "above" if shifts[worst] > 0 else "below"
    return (
        f"its {model.features[worst]!r} lies {abs(shifts[worst]):.1f} standard deviations {side} "
        "that of the training kernels"
    )
