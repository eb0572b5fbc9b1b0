"""Fits the gate: for each class, the box outside which a kernel is unknown."""

import numpy as np
from scipy.stats import binom

from grainsort.arrays import Floats, Ints
from grainsort.models.folds import splits
from grainsort.program import Gate
from grainsort.program.scaling import ONE

# The share of known kernels that the gate aims to call unknown, and the most that it should.
AIM, _LIMIT = 0.013, 0.02
_RISK = 0.1  # the chance of passing that limit
_PRIOR_ROWS = 4
_TIGHTENING = 0.12
_LEAST_FACTOR = 3.0
_NARROWEST = 0.005 * ONE
_FARTHEST = 3 * ONE  # one whole range beyond the model's own
_FEW_ROWS = 50  # these understate the range itself, so their boxes may reach twice as far


def fit_gate(
    codes: Ints, best: Ints, n_classes: int, groups: Ints, seed: int = 0, aim: float = AIM
) -> Gate:
    """Boxes around the rows that the model gives to each class (`best`), grown by one factor.

    The factor is set on rows held out from the boxes, group by group, so it allows for few rows,
    many features and differences between scans. The tolerance is 0: one wild value is enough.
    """
    farthest = _FARTHEST if len(codes) >= _FEW_ROWS else 2 * _FARTHEST
    needed = [np.full(1, _LEAST_FACTOR)]
    for train, test in splits(best, groups, 10, seed):
        middle, below, above = _class_spreads(codes[train], best[train], n_classes)[:, best[test]]
        offsets = codes[test] - middle
        growth = np.maximum(-offsets / below, offsets / above).max(axis=1)
        needed.append(growth[np.abs(codes[test]).max(axis=1) <= farthest])
    factor = _tolerance_limit(np.concatenate(needed), aim)
    middle, below, above = _class_spreads(codes, best, n_classes)
    low = np.clip(np.floor(middle - factor * below), -farthest, farthest)
    high = np.clip(np.ceil(middle + factor * above), -farthest, farthest)
    return Gate(low.astype(np.int64), high.astype(np.int64))


def _class_spreads(codes: Ints, best: Ints, n_classes: int) -> Floats:
    """Each class's median, and its spread below and above: (3, classes, features).

    A spread is a cubic mean, so that a long tail widens its own side and not the common factor.
    Small classes borrow spread from the others. Features that separate the known classes are
    the likeliest to show a foreign object, so they are held a little tighter.
    """
    values = np.clip(codes, -ONE, ONE).astype(np.float64)
    counts = np.bincount(best, minlength=n_classes)[:, None]
    middle = np.zeros((n_classes, codes.shape[1]))
    cubes = np.zeros((2, *middle.shape))
    for index in np.flatnonzero(counts):
        rows = values[best == index]
        middle[index] = np.median(rows, axis=0)
        offsets = rows - middle[index]
        signed = offsets * offsets * offsets
        cubes[:, index] = np.maximum(-signed, 0).sum(axis=0), np.maximum(signed, 0).sum(axis=0)
    pooled = np.cbrt(cubes.mean(axis=0).sum(axis=0) / counts.sum())
    own = np.cbrt(cubes / np.maximum(counts, 1))
    spreads = (counts * own + _PRIOR_ROWS * pooled) / (counts + _PRIOR_ROWS) + _NARROWEST
    within = (values - middle[best]).std(axis=0) + _NARROWEST
    separation = np.maximum(values.std(axis=0) / within, 1)
    return np.stack([middle, *(spreads / separation**_TIGHTENING)])


def _tolerance_limit(needed: Floats, aim: float) -> float:
    """A tolerance limit from order statistics; where rows are too few, beyond the largest."""
    ranked, n = np.sort(needed)[::-1], len(needed)
    rank = int(min(binom.ppf(_RISK, n, _LIMIT), np.ceil(aim * n)))
    if rank:
        return float(ranked[rank - 1])
    enough = np.log(_RISK) / np.log1p(-_LIMIT)
    return float(ranked[0] * (enough / n) ** 0.3 * max(1, 30 / n))
