"""Whether a lot as a whole is like the training data. If not, its shares would mean nothing."""

import math

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.lot.shares import wilson
from grainsort.lot.tally import Tally
from grainsort.runtime import Model

MIN_KERNELS = 10  # fewer cannot speak for a lot
MAX_UNKNOWN_SHARE = 0.5
MAX_SHIFT = 2.0  # in standard deviations of the training kernels of a class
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
    spread = np.maximum(record.class_deviations, 0.02 * (record.high - record.low))
    spread = np.where(spread > 0, spread, np.inf)
    shifts = np.median((features - record.class_means[best]) / spread[best], axis=0)
    worst = int(np.abs(shifts).argmax())
    if abs(shifts[worst]) <= MAX_SHIFT + 3 / math.sqrt(len(best)):
        return None
    side = "above" if shifts[worst] > 0 else "below"
    return (
        f"its {model.features[worst]!r} lies {abs(shifts[worst]):.1f} standard deviations {side} "
        "that of the training kernels"
    )
