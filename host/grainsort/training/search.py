"""Chooses regularisation, feature sets and size by folds within the training rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from grainsort.arrays import Floats
from grainsort.models.folds import splits, thinned
from grainsort.training.candidates import Candidate, Ladder, Plan
from grainsort.training.dataset import Rows

_MOST_ROWS = 9000
_ENOUGH_TESTED = 2500
# In Brier score, where one point of accuracy is worth about 0.015.
_WORTH_LOGIC = 0.002

Losses = Callable[[Candidate], Floats]


def choose(plan: Plan, rows: Rows) -> Candidate:
    """Improves one setting at a time. A larger model must be better to be chosen."""
    sizes, alphas = plan.sizes(int(rows.targets.max()) + 1), plan.alphas()
    best = Candidate(plan.columns, sizes.rungs[sizes.start], alphas.rungs[alphas.start])
    losses = _held_out_losses(plan, rows.take(thinned(rows.targets, _MOST_ROWS, plan.options.seed)))
    best = _climb(best, "alpha", alphas, losses, 0.0)
    for extra in plan.extras:
        richer = replace(best, columns=tuple(sorted(best.columns + extra)))
        gains = losses(best) - losses(richer)
        if gains.mean() > max(_WORTH_LOGIC, gains.std() / np.sqrt(len(gains))):
            best = richer
    return _climb(best, "size", sizes, losses, _WORTH_LOGIC)


def _climb(
    best: Candidate, setting: str, ladder: Ladder, losses: Losses, price: float
) -> Candidate:
    """Goes up while a rung gains more than `price`; else down while that costs less in all."""
    start = best
    for rung in ladder.rungs[ladder.start + 1 :]:
        richer = replace(best, **{setting: rung})
        if losses(richer).mean() >= losses(best).mean() - price:
            break
        best = richer
    if best != start:
        return best
    for rung in reversed(ladder.rungs[: ladder.start]):
        plainer = replace(best, **{setting: rung})
        if losses(plainer).mean() > min(losses(best).mean(), losses(start).mean()) + price:
            break
        best = plainer
    return best


def _held_out_losses(plan: Plan, rows: Rows) -> Losses:
    """Each tested row's Brier score: it follows accuracy, with much less noise."""
    folds = splits(rows.targets, rows.groups, 5 if len(rows) < 500 else 3, plan.options.seed)
    tested = np.cumsum([len(test) for _, test in folds])
    folds = folds[: np.searchsorted(tested, _ENOUGH_TESTED) + 1]

    @cache
    def losses(candidate: Candidate) -> Floats:
        parts = []
        for train, test in folds:
            learnt = plan.learn(candidate, rows.take(train))
            outputs = learnt.estimator.outputs(learnt.units(rows.features[test])).clip(0, 1)
            wanted = rows.targets[test, None] == np.arange(outputs.shape[1])
            parts.append(((outputs - wanted) ** 2).sum(axis=1))
        return np.concatenate(parts or [np.zeros(1)])

    return losses
