"""Fits the gate: for each class, the box and the ellipsoid outside which a kernel is unknown."""

import numpy as np
from scipy.stats import binom

from grainsort.arrays import Floats, Ints
from grainsort.models.ellipsoids import fit_ellipsoids, held_out_distances
from grainsort.models.folds import splits
from grainsort.program import Gate
from grainsort.program.scaling import ONE

# The share of known kernels that the gate aims to call unknown, and the most that it should.
# A higher aim raises that limit in proportion.
AIM, _LIMIT = 0.015, 0.02
_RISK = 0.1  # the chance of passing that limit
_PRIOR_ROWS = 4
_TIGHTENING = 0.12
_LEAST_FACTOR = 3.0
_NARROWEST = 0.005 * ONE
_FARTHEST = 3 * ONE  # one whole range beyond the model's own
_FEW_ROWS = 50  # these understate the range itself, so their boxes may reach twice as far
# With more features or fewer rows, an ellipsoid's axes would be mostly noise.
_MOST_FEATURES, _ROWS_FOR_ELLIPSOIDS, _ROWS_A_FEATURE = 40, 100, 8
_EDGE = 0.99  # the share of rows at which a box and an ellipsoid are compared
_TIGHTER = 0.9  # an ellipsoid finds more strangers for each known kernel that it loses


def fit_gate(
    codes: Ints,
    best: Ints,
    n_classes: int,
    groups: Ints,
    seed: int = 0,
    aim: float = AIM,
    *,
    boxes_only: bool = False,
) -> Gate:
    """A box and an ellipsoid around the rows that the model gives to each class (`best`).

    All grow by one factor. It is set on held-out rows, group by group, so it allows for few rows,
    many features and differences between scans. The tolerance is 0: one wild value is enough.
    """
    farthest = _FARTHEST if len(codes) >= _FEW_ROWS else 2 * _FARTHEST
    is_tame = np.abs(codes).max(axis=1) <= farthest
    n_features = codes.shape[1]
    boxes_only |= not 2 <= n_features <= _MOST_FEATURES
    boxes_only |= is_tame.sum() < max(_ROWS_FOR_ELLIPSOIDS, _ROWS_A_FEATURE * n_features)
    growths, distances = [np.full(1, _LEAST_FACTOR)], [np.zeros(1)]
    for train, test in splits(best, groups, 10, seed):
        tested, learnt = test[is_tame[test]], train[is_tame[train]]
        middle, below, above = _class_spreads(codes[train], best[train], n_classes)[:, best[tested]]
        offsets = codes[tested] - middle
        growths.append(np.maximum(-offsets / below, offsets / above).max(axis=1))
        boxes_only |= not len(learnt)
        if not boxes_only:
            distances.append(held_out_distances(codes, best, n_classes, learnt, tested, seed))
    growth, distance, ellipsoids = np.concatenate(growths), np.concatenate(distances), None
    if boxes_only or not (usual := np.quantile(distance, _EDGE)):
        factor = _tolerance_limit(growth, aim)
    else:
        ratio = _TIGHTER * usual / max(np.quantile(growth, _EDGE), 1)
        factor = _tolerance_limit(np.maximum(growth, distance / ratio), aim)
        ellipsoids = fit_ellipsoids(codes[is_tame], best[is_tame], n_classes, factor * ratio, seed)
    middle, below, above = _class_spreads(codes, best, n_classes)
    low = np.clip(np.floor(middle - factor * below), -farthest, farthest)
    high = np.clip(np.ceil(middle + factor * above), -farthest, farthest)
    return Gate(low.astype(np.int64), high.astype(np.int64), ellipsoids=ellipsoids)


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
    limit = _LIMIT * max(1, aim / AIM)
    rank = int(min(binom.ppf(_RISK, n, limit), np.ceil(aim * n)))
    if rank:
        return float(ranked[rank - 1])
    enough = np.log(_RISK) / np.log1p(-limit)
    return float(ranked[0] * (enough / n) ** 0.3 * max(1, 30 / n))
