"""Fits the gate: for each class, the box outside which a kernel is unknown."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.folds import splits
from grainsort.program import Gate
from grainsort.program.scaling import ONE

KNOWN_LOST = 0.012  # the share of known kernels that the gate aims to call unknown
_TAIL = 0.05
_PRIOR_ROWS = 10
_NARROWEST = 0.01 * ONE
_FARTHEST = 3 * ONE  # one whole range beyond the model's own


def fit_gate(codes: Ints, targets: Ints, best: Ints, groups: Ints, seed: int = 0) -> Gate:
    """Boxes that follow each class's spread, all grown by one factor.

    `best` is the class that the model gives each row. The factor is set on rows held out from
    the boxes, group by group, so it allows for few rows, many features and differences
    between scans.
    """
    needed = []
    for train, test in splits(targets, groups, 10, seed):
        middle, below, above = (x[best[test]] for x in _shapes(codes[train], targets[train]))
        offsets = codes[test] - middle
        growth = np.maximum(-offsets / below, offsets / above).max(axis=1)
        needed.append(growth[np.abs(codes[test]).max(axis=1) <= _FARTHEST])
    factor = _covering(np.concatenate([[1.0], *needed]))
    middle, below, above = _shapes(codes, targets)
    low = np.clip(np.floor(middle - factor * below), -_FARTHEST, _FARTHEST)
    high = np.clip(np.ceil(middle + factor * above), -_FARTHEST, _FARTHEST)
    return Gate(low.astype(np.int64), high.astype(np.int64))


def _shapes(codes: Ints, targets: Ints) -> tuple[Floats, Floats, Floats]:
    """Each class's median and its spread on either side. Small classes borrow from the others."""
    counts = np.bincount(targets)[:, None]
    low, middle, high = np.stack(
        [
            np.quantile(codes[targets == c], [_TAIL, 0.5, 1 - _TAIL], axis=0)
            for c in range(len(counts))
        ],
        axis=1,
    )
    half = (high - low) / 2
    pooled = (counts * half).sum(axis=0) / counts.sum()
    trust = counts / (counts + _PRIOR_ROWS)
    below, above = (
        trust * (side + half) / 2 + (1 - trust) * pooled + _NARROWEST
        for side in (middle - low, high - middle)
    )
    return middle, below, above


def _covering(needed: Floats) -> float:
    """The factor that a new kernel exceeds with chance KNOWN_LOST, or less on few rows."""
    ranked, expected = np.sort(needed)[::-1], KNOWN_LOST * len(needed)
    allowed = expected - np.sqrt(expected)  # one standard error to spare
    if allowed >= 1:
        return float(ranked[int(allowed)])
    return float(ranked[0] * (1 + 0.5 / max(expected, 0.25) ** 0.5 / 2))
