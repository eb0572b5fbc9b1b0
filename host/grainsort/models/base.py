"""What the classifiers share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from grainsort.arrays import Bools, Floats, Ints
from grainsort.errors import InputError
from grainsort.program.floats import FloatModel

M = TypeVar("M", bound=FloatModel)
_ROWS_AT_ONCE = 4096


def in_batches(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """`function` of the rows, with memory that does not grow with their number."""
    batches = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
    return np.concatenate([function(batch) for batch in batches])


def differ(low: Floats, high: Floats) -> Bools:
    """Whether ends differ by more than rounding: a grey picture's red share is 1/3 +- 1e-17."""
    return high - low > 1e-11 * np.maximum(np.abs(low), np.abs(high))


def varies(features: Floats) -> Bools:
    return differ(features.min(axis=0), features.max(axis=0))


def standard_scale(features: Floats) -> Floats:
    """Each column's deviation, but enough that a rarely used column gets no huge weight."""
    scale = np.maximum(features.std(axis=0), np.ptp(features, axis=0) / 10)
    return np.where(varies(features), scale, 1.0)


def require(condition: Any, message: str) -> None:
    if not condition:
        raise InputError(message)


class Classifier(ClassifierMixin, BaseEstimator, ABC, Generic[M]):
    """Learns `model_`, a float model that `quantise` can lower, and `loss_curve_`."""

    model_: M
    loss_curve_: list[float]

    def fit(self, X: ArrayLike, y: ArrayLike) -> "Classifier[M]":
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, targets = np.unique(labels, return_inverse=True)
        require(len(self.classes_) > 1, "the labels hold only 1 class; give two or more")
        self.model_ = self._learn(features, targets)
        return self

    @abstractmethod
    def _learn(self, features: Floats, targets: Ints) -> M: ...

    @abstractmethod
    def describe(self) -> str:
        """The fitted structure in a few words."""

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        features = validate_data(self, X, reset=False, dtype=np.float64)
        return in_batches(self.model_.scores, features)

    def decision_function(self, X: ArrayLike) -> Floats:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def outputs(self, X: ArrayLike) -> Floats:
        """A value for each class, ideally 1 for the true class and 0 for the others."""
        best = self._scores(X).argmax(axis=1)
        return np.eye(len(self.classes_))[best]
