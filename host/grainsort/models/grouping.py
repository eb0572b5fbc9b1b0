"""Unlabelled rows to groups of similar ones, with a self-organising map."""

from math import isqrt

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.base import varies
from grainsort.models.som import SelfOrganisingMap

_FARTHEST = 5  # deviations; a wild value counts no more than this
_STEPS_A_NODE = 250
_ROUNDS = 15
_PRIOR_ROWS = 20  # a small group takes its shape from the others
_LEAST_VARIANCE = 0.01


def group_rows(features: Floats, most_groups: int, seed: int = 0) -> tuple[Ints, Floats]:
    """Each row's group, and its distance from the group's centre. Their order plays no part.

    Groups are numbered from 0 along the map's rows, so neighbours are alike. None is empty.
    """
    if not (used := varies(features)).any():
        return np.zeros(len(features), np.int64), np.zeros(len(features))
    order = np.lexsort(features.T)
    rows = features[order][:, used]
    rows = ((rows - rows.mean(axis=0)) / rows.std(axis=0)).clip(-_FARTHEST, _FARTHEST)
    side = max(n for n in range(1, isqrt(most_groups) + 1) if most_groups % n == 0)
    grid, steps = (side, most_groups // side), _STEPS_A_NODE * most_groups
    som = SelfOrganisingMap(grid, steps=steps, final_sigma=0.2, random_state=seed).fit(rows)
    groups = _renumbered(som.predict(rows))
    for _ in range(_ROUNDS):
        groups, distances = _regrouped(rows, groups)
    return groups[order.argsort()], distances[order.argsort()]


def _regrouped(rows: Floats, groups: Ints) -> tuple[Ints, Floats]:
    """Each row goes to its likeliest group. The map alone takes every group to be round."""
    means = np.array([rows[groups == group].mean(axis=0) for group in range(groups.max() + 1)])
    offsets = rows - means[groups]
    prior = _PRIOR_ROWS * offsets.T @ offsets / len(rows)
    squares, volumes = np.empty((len(rows), len(means))), np.empty(len(means))
    for group, mean in enumerate(means):
        own = offsets[groups == group]
        covariance = (own.T @ own + prior) / (len(own) + _PRIOR_ROWS)
        variances, axes = np.linalg.eigh(covariance + _LEAST_VARIANCE * np.eye(len(mean)))
        squares[:, group] = ((rows - mean) @ axes) ** 2 @ (1 / variances)
        volumes[group] = np.log(variances).sum()
    likeliest = (squares + volumes).argmin(axis=1)
    return _renumbered(likeliest), np.sqrt(squares[np.arange(len(rows)), likeliest])


def _renumbered(groups: Ints) -> Ints:
    return np.unique(groups, return_inverse=True)[1]
