"""scikit-learn's linear classifiers, in a form that can be quantised like the other models."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Perceptron

from grainsort.arrays import Floats, Ints
from grainsort.models.base import Classifier, standard_scale
from grainsort.program.floats import Mlp


def _as_layer(linear: LogisticRegression | Perceptron, features: Floats, targets: Ints) -> Mlp:
    mean, scale = features.mean(axis=0), standard_scale(features)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the folds judge the result
        linear.fit((features - mean) / scale, targets)
    weights = linear.coef_.T / scale[:, None]
    bias = linear.intercept_ - mean @ weights
    if len(bias) == 1:  # two classes share one score
        weights, bias = weights * [0, 1], bias * [0, 1]
    return Mlp((weights,), (bias,), "logistic")


class LogisticBaseline(Classifier[Mlp]):
    def __init__(self, *, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _learn(self, features: Floats, targets: Ints) -> Mlp:
        return _as_layer(LogisticRegression(C=1 / self.alpha, max_iter=300), features, targets)

    def outputs(self, X: ArrayLike) -> Floats:
        return softmax(self._scores(X), axis=1)

    def describe(self) -> str:
        return f"logistic regression on {self.n_features_in_} features"


class PerceptronBaseline(Classifier[Mlp]):
    def __init__(self, *, random_state: int | np.random.RandomState | None = 0) -> None:
        self.random_state = random_state

    def _learn(self, features: Floats, targets: Ints) -> Mlp:
        return _as_layer(Perceptron(random_state=self.random_state), features, targets)

    def describe(self) -> str:
        return f"perceptron on {self.n_features_in_} features"
