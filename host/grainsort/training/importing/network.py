"""A dense network in raw units, built up one operation at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from grainsort.arrays import Floats, Ints
from grainsort.program.floats import Mlp

MAX_LAYERS, MAX_UNITS, MAX_PARAMETERS = 16, 1024, 500_000


class Unsupported(Exception):
    """Why a network cannot be imported. Whoever catches it adds where the network came from."""


@dataclass(frozen=True, eq=False)
class ImportedNetwork:
    """Its outputs are the last layer's sums. Every linear step folds into that layer."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activations: tuple[Literal["logistic", "relu"], ...] = ()

    @classmethod
    def of_inputs(cls, width: int) -> "ImportedNetwork":
        return cls((np.eye(width),), (np.zeros(width),))

    @property
    def width(self) -> int:
        return len(self.biases[-1])

    def _ending(self, weights: Floats, bias: Floats) -> "ImportedNetwork":
        if len(bias) > MAX_UNITS:
            raise Unsupported(
                f"has a layer of {len(bias):,} units, over the limit of {MAX_UNITS:,}; "
                "train a smaller network"
            )
        return replace(
            self, weights=(*self.weights[:-1], weights), biases=(*self.biases[:-1], bias)
        )

    def scaled(self, factor: ArrayLike = 1.0, offset: ArrayLike = 0.0) -> "ImportedNetwork":
        """outputs * factor + offset"""
        factor, offset = np.asarray(factor, np.float64), np.asarray(offset, np.float64)
        return self._ending(self.weights[-1] * factor, self.biases[-1] * factor + offset)

    def times(self, matrix: ArrayLike) -> "ImportedNetwork":
        """outputs @ matrix"""
        matrix = np.asarray(matrix, np.float64)
        return self._ending(self.weights[-1] @ matrix, self.biases[-1] @ matrix)

    def through(self, activation: Literal["logistic", "relu", "tanh"]) -> "ImportedNetwork":
        if activation == "tanh":  # exactly 2 logistic(2x) - 1
            return self.scaled(2).through("logistic").scaled(2, -1)
        if len(self.activations) > MAX_LAYERS:
            raise Unsupported(f"has more than {MAX_LAYERS} hidden layers; train a smaller network")
        return ImportedNetwork(
            (*self.weights, np.eye(self.width)),
            (*self.biases, np.zeros(self.width)),
            (*self.activations, activation),
        )

    def as_classifier(self) -> Mlp:
        """With a score for each class. A lone output is the second class's lead over the first."""
        network = self.times([[0, 1]]) if self.width == 1 else self
        if len(set(self.activations)) > 1:
            raise Unsupported(
                "mixes Relu with Sigmoid or Tanh in its hidden layers; train it with one kind"
            )
        mlp = Mlp(network.weights, network.biases, (*self.activations, "logistic")[0])
        if mlp.n_parameters > MAX_PARAMETERS:
            raise Unsupported(
                f"has {mlp.n_parameters:,} parameters, over the limit of {MAX_PARAMETERS:,}; "
                "train a smaller network"
            )
        if not all(np.isfinite(array).all() for array in (*mlp.weights, *mlp.biases)):
            raise Unsupported("has a weight that is not a number, or divides by 0; train it again")
        return mlp


@dataclass(frozen=True, eq=False)
class NetworkSource:
    """A network as grainsort has read it, and a way to ask the original."""

    name: str
    network: Mlp  # takes raw units
    classes: tuple[str, ...] | None
    answers: Callable[[Floats], Ints]  # the original's class for each row; -1 where it is tied
