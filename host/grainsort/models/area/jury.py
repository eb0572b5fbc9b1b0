"""Several models together, whose probabilities are nearer the truth than the float model's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from grainsort.arrays import Floats, Ints
from grainsort.models.area.distillation import Teacher, brier_scores
from grainsort.models.base import Classifier
from grainsort.models.folds import inner_splits

Probabilities = Callable[[Floats], Floats]

_SHRINKAGE = 1e-4  # only so that collinear features have a covariance with an inverse
_DISCRIMINANT_SHARE = 0.6


def teacher_of(
    model: Classifier[Any], units: Floats, targets: Ints, groups: Ints, seed: int
) -> Teacher:
    """The jury is `model`, which was fitted on these rows, and the same model fitted in folds.

    A linear discriminant joins them unless the folds speak against it. It gains most on few rows.
    """
    own = _normalised(model)
    folds = inner_splits(targets, groups, seed)
    if not folds:
        return Teacher(own, units, targets, 0.0)
    members, held_out, linear_held_out = [own], [], []
    for number, (train, test) in enumerate(folds, seed + 1):
        refit = clone(model).set_params(random_state=number).fit(units[train], targets[train])
        members.append(_normalised(refit))
        held_out.append(members[-1](units[test]))
        linear_held_out.append(_discriminant(units[train], targets[train])(units[test]))
    tested = np.concatenate([test for _, test in folds])

    def briers(share: float, network: Floats, linear: Floats) -> Floats:
        return brier_scores((1 - share) * network + share * linear, targets[tested])

    unseen = np.concatenate(held_out), np.concatenate(linear_held_out)
    harm = briers(_DISCRIMINANT_SHARE, *unseen) - briers(0, *unseen)
    share = 0.0 if harm.mean() > harm.std() / np.sqrt(len(harm)) else _DISCRIMINANT_SHARE
    linear = _discriminant(units, targets)

    def probabilities(rows: Floats) -> Floats:
        networks = np.mean([member(rows) for member in members], axis=0)
        return (1 - share) * networks + share * linear(rows) if share else networks

    seen = own(units[tested]), linear(units[tested])
    gap = briers(share, *unseen).mean() - briers(share, *seen).mean()
    # The folds' models learn from fewer rows, which widens their half of the gap in proportion.
    optimism = float(2 * gap / (1 + len(units) / len(folds[0][0])))
    return Teacher(probabilities, units, targets, optimism, own)


def _normalised(model: Classifier[Any]) -> Probabilities:
    def probabilities(units: Floats) -> Floats:
        outputs = model.outputs(units).clip(1e-9, 1)
        return outputs / outputs.sum(axis=1, keepdims=True)

    return probabilities


def _discriminant(units: Floats, targets: Ints) -> Probabilities:
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=_SHRINKAGE)
    # Twice over, since it refuses a class of one row.
    return model.fit(np.tile(units, (2, 1)), np.tile(targets, 2)).predict_proba
