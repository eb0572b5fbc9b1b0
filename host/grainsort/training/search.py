"""Chooses regularisation, feature sets and size by folds within the training rows."""

from dataclasses import replace

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.folds import inner_splits, thinned
from grainsort.training.candidates import Candidate, Plan, SettingSteps
from grainsort.training.dataset import Rows

_MOST_ROWS = 9000
_ENOUGH_TESTED = 2500
# In Brier score, where one point of accuracy is worth about 0.015.
_WORTH_LOGIC = 0.002
_WORTH_FEATURES = 0.012  # they also cost measuring time, and each one loosens the gate


class CandidateScorer:
    """Compares candidates by their held-out Brier scores, which follow accuracy with less noise."""

    def __init__(self, plan: Plan, rows: Rows) -> None:
        seed = plan.options.seed
        self.plan, self.rows = plan, rows.take(thinned(rows.targets, _MOST_ROWS, seed))
        folds = inner_splits(self.rows.targets, self.rows.groups, seed)
        tested = np.cumsum([len(test) for _, test in folds])
        self.folds = folds[: np.searchsorted(tested, _ENOUGH_TESTED) + 1]
        self._losses: dict[Candidate, Floats] = {}
        self._selections: dict[tuple[int, ...], list[Ints]] = {}

    def _selected(self, candidate: Candidate) -> list[Ints]:
        if candidate.columns not in self._selections:
            self._selections[candidate.columns] = [
                self.plan.selected(candidate, self.rows.take(train)) for train, _ in self.folds
            ]
        return self._selections[candidate.columns]

    def losses(self, candidate: Candidate) -> Floats:
        if candidate not in self._losses:
            parts = []
            for (train, test), columns in zip(self.folds, self._selected(candidate), strict=True):
                learnt = self.plan.learn(candidate, columns, self.rows.take(train))
                outputs = learnt.estimator.outputs(learnt.units(self.rows.features[test]))
                wanted = self.rows.targets[test, None] == np.arange(outputs.shape[1])
                parts.append(((outputs.clip(0, 1) - wanted) ** 2).sum(axis=1))
            self._losses[candidate] = np.concatenate(parts)
        return self._losses[candidate]

    def gain(self, new: Candidate, old: Candidate) -> float:
        return float(np.mean(self.losses(old) - self.losses(new)))

    def prefers(self, new: Candidate, old: Candidate, price: float = 0.0) -> bool:
        """Whether `new` gains more than `price`, and more than the gain's standard error."""
        gains = self.losses(old) - self.losses(new)
        groups = np.concatenate([self.rows.groups[test] for _, test in self.folds])
        by_group = np.bincount(groups, gains - gains.mean())
        return bool(gains.mean() > max(price, np.linalg.norm(by_group) / len(gains)))


def choose(plan: Plan, rows: Rows) -> Candidate:
    """Improves one setting at a time, and only on clear evidence. On a tie, smaller wins."""
    sizes, alphas = plan.sizes(int(rows.targets.max()) + 1), plan.alphas()
    best = Candidate(plan.columns, sizes.rungs[sizes.start], alphas.rungs[alphas.start])
    scorer = CandidateScorer(plan, rows)
    if not scorer.folds:
        return best
    weaker = _climb(scorer, best, "alpha", alphas.above)
    best = weaker if weaker != best else _climb(scorer, best, "alpha", alphas.below)
    for extra in plan.extras:
        richer = replace(best, columns=tuple(sorted(best.columns + extra)))
        best = richer if scorer.prefers(richer, best, _WORTH_FEATURES) else best
    larger = _climb(scorer, best, "size", sizes.above, _WORTH_LOGIC)
    return larger if larger != best else _shrink(scorer, best, sizes)


def _climb(
    scorer: CandidateScorer,
    best: Candidate,
    setting: str,
    values: tuple[object, ...],
    price: float = 0.0,
) -> Candidate:
    """Follows `values` while each is better than the last; keeps those that are clearly so."""
    last = best
    for value in values:
        trial = replace(best, **{setting: value})  # type: ignore[arg-type]
        if scorer.gain(trial, last) <= price:
            break
        best, last = trial if scorer.prefers(trial, best, price) else best, trial
    return best


def _shrink(scorer: CandidateScorer, start: Candidate, sizes: SettingSteps) -> Candidate:
    best = start
    for size in sizes.below:
        smaller = replace(start, size=size)
        if scorer.gain(smaller, start) < -_WORTH_LOGIC:
            break
        best = smaller
    return best
