"""Feature selection."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from grainsort.arrays import Bools, Floats, Ints
from grainsort.models.base import standard_scale


def _entropy(counts: Ints) -> Floats:
    """In bits, along the last axis."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return -xlogy(shares, shares).sum(axis=-1) / np.log(2)


def _cuts(values: Floats, classes: Ints) -> list[float]:
    """Fayyad and Irani's cuts of sorted `values`; `classes` has a one-hot row for each."""
    places = np.flatnonzero(values[:-1] < values[1:]) + 1
    if not places.size:
        return []
    n, whole = len(values), classes.sum(axis=0)
    left = classes.cumsum(axis=0)[places - 1]
    remaining = (places * _entropy(left) + (n - places) * _entropy(whole - left)) / n
    best = remaining.argmin()
    parts = np.stack([whole, left[best], whole - left[best]])
    present = np.count_nonzero(parts, axis=1)
    price = np.log2((n - 1) * (3.0 ** present[0] - 2)) + (present * _entropy(parts)) @ [-1, 1, 1]
    if _entropy(whole) - remaining[best] <= price / n:
        return []
    at = places[best]
    return [*_cuts(values[:at], classes[:at]), values[at], *_cuts(values[at:], classes[at:])]


def discretise(values: Floats, targets: Ints) -> Ints:
    """The number of each value's interval. A cut is made only where it tells classes apart."""
    order = values.argsort()
    one_hot = np.eye(targets.max() + 1, dtype=np.int64)[targets[order]]
    return np.searchsorted(_cuts(values[order], one_hot), values, side="right")


def symmetrical_uncertainty(a: Ints, b: Ints) -> float:
    """Shared information: 0 for independent variables, 1 where each fixes the other."""
    apart = _entropy(np.bincount(a)) + _entropy(np.bincount(b))
    together = _entropy(np.bincount(a * (b.max() + 1) + b))
    return float(2 * (apart - together) / apart) if apart > 0 else 0.0


class _Correlations:
    """Of features with the class, and with each other as the search comes to need them."""

    def __init__(self, features: Floats, targets: Ints) -> None:
        self.levels = [discretise(column, targets) for column in features.T]
        self.relevance = np.array([symmetrical_uncertainty(x, targets) for x in self.levels])
        self.useful = np.flatnonzero(self.relevance > 1e-12).tolist()
        self._rows: dict[int, Floats] = {}

    def among(self, feature: int) -> Floats:
        if feature not in self._rows:
            row = self._rows[feature] = np.zeros(len(self.levels))
            for other in self.useful:
                row[other] = symmetrical_uncertainty(self.levels[feature], self.levels[other])
        return self._rows[feature]

    def merits_with_one_more(self, subset: list[int]) -> Floats:
        overlap = sum((self.among(feature) for feature in subset), np.zeros(len(self.levels)))
        spread = overlap[subset].sum() + 2 * overlap + 1
        return (self.relevance[subset].sum() + self.relevance) / np.sqrt(spread)


class CfsSelector(SelectorMixin, BaseEstimator):
    """Hall's correlation-based selection: features that tell of the class but not of each other.

    A forward best-first search for the highest `merit_` ends after `patience` expansions without
    a gain. With `locally_predictive`, a feature is then added if it has more in common with the
    class than with any chosen feature. Where no feature tells of the class, the first is kept.
    """

    def __init__(self, *, patience: int = 5, locally_predictive: bool = True) -> None:
        self.patience = patience
        self.locally_predictive = locally_predictive

    def fit(self, X: ArrayLike, y: ArrayLike) -> "CfsSelector":
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        table = _Correlations(features, np.unique(labels, return_inverse=True)[1])
        chosen, self.merit_ = self._best_first(table)
        if self.locally_predictive:
            for feature in sorted(table.useful, key=lambda k: -table.relevance[k]):
                if all(table.among(other)[feature] < table.relevance[feature] for other in chosen):
                    chosen.append(feature)
        self.support_ = np.isin(np.arange(features.shape[1]), chosen or [0])
        return self

    def _best_first(self, table: _Correlations) -> tuple[list[int], float]:
        best: tuple[float, list[int]] = (0.0, [])  # merits are negated, for the heap
        queue, seen, stale = [best], set(), 0
        while queue and stale < self.patience:
            subset = heapq.heappop(queue)[1]
            merits = table.merits_with_one_more(subset)
            for feature in table.useful:
                grown = sorted({*subset, feature})
                if tuple(grown) not in seen:
                    seen.add(tuple(grown))
                    heapq.heappush(queue, (-float(merits[feature]), grown))
            gained = queue and queue[0][0] < best[0] - 1e-5
            best, stale = (queue[0], 0) if gained else (best, stale + 1)
        return list(best[1]), -best[0]

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def most_informative(features: Floats, targets: Ints, count: int) -> Ints:
    """The `count` columns that together part the classes best, added in turn by Wilks' lambda."""
    total = (features - features.mean(axis=0)) / standard_scale(features)
    means = np.stack([total[targets == c].mean(axis=0) for c in range(targets.max() + 1)])
    ridge = 1e-3 * len(total) * np.eye(total.shape[1])
    scatters = [rows.T @ rows + ridge for rows in (total - means[targets], total)]
    chosen: list[int] = []
    for _ in range(min(count, total.shape[1])):
        free = np.setdiff1d(np.arange(total.shape[1]), chosen)
        best = free[(scatters[0][free, free] / scatters[1][free, free]).argmin()]
        scatters = [s - np.outer(s[best], s[best]) / s[best, best] for s in scatters]
        chosen.append(best)
    return np.sort(chosen)
