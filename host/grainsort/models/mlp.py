"""The multilayer perceptron."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from grainsort.arrays import Floats, Ints
from grainsort.models import trainers
from grainsort.models.base import Classifier, require, standard_scale, varies
from grainsort.models.network import NetworkLoss, bias_mask, layers_of, squash
from grainsort.program.floats import Mlp

_CHOICES = {
    "activation": ("logistic", "relu"),
    "output": ("softmax", "logistic", "linear"),
    "trainer": ("lbfgs", "backprop", "levenberg-marquardt"),
}


class MlpClassifier(Classifier[Mlp]):
    """Dense layers of `hidden` units; the largest output wins. It standardises its own inputs.

    Softmax outputs learn by cross-entropy, logistic and linear ones by squared error. `alpha`
    times half the squared weights is added to the loss summed over all rows.

    Training ends after `max_iter` iterations; or when half the summed squared output error is at
    most `target_error`; or when ten iterations change the loss by less than the fraction `tol`.
    Weights start within +-`initial_range`, by default a range that suits each layer's size.
    `learning_rate`, `momentum` and `batch_size` (all rows by default) apply to "backprop".
    """

    def __init__(
        self,
        hidden: tuple[int, ...] = (8,),
        *,
        activation: Literal["logistic", "relu"] = "logistic",
        output: str = "softmax",
        trainer: str = "lbfgs",
        alpha: float = 0.05,
        max_iter: int = 300,
        target_error: float = 0.0,
        tol: float = 2e-3,
        initial_range: float | None = None,
        learning_rate: float = 0.5,
        momentum: float = 0.9,
        batch_size: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.output = output
        self.trainer = trainer
        self.alpha = alpha
        self.max_iter = max_iter
        self.target_error = target_error
        self.tol = tol
        self.initial_range = initial_range
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.batch_size = batch_size
        self.random_state = random_state

    def _learn(self, features: Floats, targets: Ints) -> Mlp:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            require(value in choices, f"{name} is {value!r}; choose from {', '.join(choices)}")
        require(self.alpha >= 0 < self.max_iter, "alpha must be 0 or more, and max_iter 1 or more")
        mean, scale = features.mean(axis=0), standard_scale(features)
        network = self._network((features - mean) / scale, targets)
        layers = layers_of(network.sizes, self._train(network))
        weights = [layer[:-1].astype(np.float64) for layer in layers]
        biases = [layer[-1].astype(np.float64) for layer in layers]
        weights[0] *= (varies(features) / scale)[:, None]
        biases[0] -= mean @ weights[0]
        return Mlp(tuple(weights), tuple(biases), self.activation)

    def _network(self, standardised: Floats, targets: Ints) -> NetworkLoss:
        hidden = np.atleast_1d(self.hidden).tolist()
        sizes = (standardised.shape[1], *hidden, len(self.classes_))
        require(min(sizes) > 0, f"hidden is {self.hidden}; each layer needs at least one unit")
        return NetworkLoss(
            sizes,
            self.activation,
            self.output,
            inputs=np.ascontiguousarray(standardised.T, dtype=np.float32),
            wanted=(np.arange(sizes[-1])[:, None] == targets).astype(np.float32),
            decay=np.where(bias_mask(sizes), 0.0, self.alpha / len(targets)),
        )

    def _train(self, network: NetworkLoss) -> Floats:
        random = check_random_state(self.random_state)
        start = random.uniform(-1, 1, len(network.decay))
        for layer in layers_of(network.sizes, start):
            layer *= self.initial_range or np.sqrt(2 / sum(layer.shape))
        stopping = trainers.StoppingRule(network, self.max_iter, self.target_error, self.tol)
        if self.trainer == "lbfgs":
            parameters = trainers.lbfgs(network, start, stopping)
        elif self.trainer == "backprop":
            settings = (self.learning_rate, self.momentum, self.batch_size, random)
            parameters = stopping.run(start, trainers.backpropagation(network, start, *settings))
        else:
            parameters = stopping.run(start, trainers.levenberg_marquardt(network, start))
        self.loss_curve_, self.n_iter_ = stopping.losses, len(stopping.losses)
        return parameters

    def outputs(self, X: ArrayLike) -> Floats:
        return squash(self._scores(X).T, self.output).T

    @available_if(lambda self: self.output == "softmax")
    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.outputs(X)

    def describe(self) -> str:
        sizes = [self.n_features_in_, *(len(bias) for bias in self.model_.biases)]
        kind = self.activation if len(sizes) > 2 else "no hidden layer"
        return f"MLP {'-'.join(map(str, sizes))}, {kind}"
