"""Whether a lot as a whole is like the training data. If not, its shares would mean nothing."""

import math
from itertools import combinations

import numpy as np

from grainsort.arrays import Floats, Ints, median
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
_ROWS_TO_SWAP, _MOST_SWAPS = 300, 200


def excess_unknown(model: Model, unknown: int, kernels: int) -> float:
    """The share of unknown kernels beyond those that the gate rejects in any lot."""
    usual = float(model.training.unknown.sum() / model.training.confusion.sum())
    seen = wilson(unknown, kernels)
    return (seen.estimate - usual) / (1 - usual) if seen.low > usual else 0.0


def swapped_columns(model: Model, features: Floats) -> tuple[str, str] | None:
    """Two columns whose exchange would remove most of a table's excess unknown kernels.

    With swapped columns, the kernels that are not unknown get wrong classes too.
    """

    def unknown(rows: Floats) -> int:
        return int(model.datapath.run(model.scaling.codes(rows)).unknown.sum())

    rows = features[:: 1 + len(features) // _ROWS_TO_SWAP]
    if len(rows) < MIN_KERNELS or not excess_unknown(model, before := unknown(rows), len(rows)):
        return None
    # Only pairs whose values would fit each other's training range are worth a trial.
    centre, reach = model.scaling.centre, model.scaling.reach
    if model.scaling.differences:  # its ranges are not those of the columns
        low, high = model.training.low, model.training.high
        centre, reach = (low + high) / 2, np.maximum(high - low, reach)
    misfit = np.abs(median(rows)[:, None] - centre) / reach
    gains = misfit.diagonal()[:, None] + misfit.diagonal() - misfit - misfit.T
    fits = np.maximum(misfit, misfit.T) < 1
    pairs = [pair for pair in combinations(range(len(misfit)), 2) if fits[pair]]
    found = []
    for first, second in sorted(pairs, key=lambda pair: -gains[pair])[:_MOST_SWAPS]:
        trial = rows.copy()
        trial[:, [first, second]] = rows[:, [second, first]]
        found.append((unknown(trial), model.features[first], model.features[second]))
    if found and wilson(min(found)[0], len(rows)).high < before / len(rows) / 2:
        return min(found)[1:]
    return None


def describe_swap(pair: tuple[str, str]) -> str:
    return (
        f"its columns {pair[0]!r} and {pair[1]!r} fit the model only when exchanged; "
        "put the columns in the order of the training table, or correct their names"
    )


def mostly_unknown(tally: Tally) -> str | None:
    """Says so if the gate turned away more than half of the lot."""
    if tally.kernels < MIN_KERNELS or wilson(tally.unknown, tally.kernels).low <= MAX_UNKNOWN_SHARE:
        return None
    return f"{tally.unknown:,} of its {tally.kernels:,} kernels are unknown to the model"


def describe_shift(model: Model, features: Floats, best: Ints) -> str | None:
    """Says so if the typical kernel lies far to one side of the class that it was given.

    Each kernel is compared with its own class, so the mix of classes does not matter; and the
    median is taken, so a minority of foreign objects does not.
    """
    if len(best) < MIN_KERNELS:
        return None
    step = max(1, len(best) // _ENOUGH_ROWS)
    features, best, record = features[::step], model.nearest_classes(best[::step]), model.training
    # A feature that hardly varied within a class must not make any difference look large.
    least = np.maximum(0.02 * (record.high - record.low), 0.001 * np.abs(record.high))
    spread = np.maximum(record.class_deviations, least)
    spread = np.where(spread > 0, spread, np.inf)
    shifts = median((features - record.class_means[best]) / spread[best])
    sizes = np.sort(np.abs(shifts))[::-1] - 3 / math.sqrt(len(best))  # less what chance can do
    several = min(SEVERAL, (len(sizes) + 1) // 2)
    if sizes[0] <= MAX_LONE_SHIFT and sizes[several - 1] <= MAX_SHIFT:
        return None
    for mean, deviation in zip(record.class_means, spread, strict=True):
        if median(np.abs(features - mean) / deviation).max() < MAX_SHIFT:
            return None  # a pure lot of a class that the model often mistakes for another
    worst = int(np.abs(shifts).argmax())
    side = "above" if shifts[worst] > 0 else "below"
    return (
        f"its {model.features[worst]!r} lies {abs(shifts[worst]):.1f} standard deviations {side} "
        "that of the training kernels"
    )
