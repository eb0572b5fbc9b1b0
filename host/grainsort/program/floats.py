"""Trained models in floating point, with numpy alone. They take features scaled to -1 .. 1."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.program.activations import Activation, Logistic, Relu
from grainsort.program.program import MAX_CLASSES
from grainsort.program.serial import tag_by_kind

MAX_DEVIATION = 16  # standard deviations from a cluster; more count as this many


@dataclass(frozen=True, eq=False)
class Layers(ABC):
    """Dense layers with `functions` between them. Scores are the last layer's sums."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    @property
    @abstractmethod
    def functions(self) -> Sequence[Callable[[Floats], Floats]]: ...

    def scores(self, units: Floats) -> Floats:
        values, hidden = units, (self.weights[:-1], self.biases[:-1], self.functions)
        for weights, bias, function in zip(*hidden, strict=True):
            values = function(values @ weights + bias)
        return values @ self.weights[-1] + self.biases[-1]

    @property
    def n_parameters(self) -> int:
        return sum(array.size for array in (*self.weights, *self.biases))


@dataclass(frozen=True, eq=False)
class Mlp(Layers):
    activation: Literal["logistic", "relu"]

    @property
    def functions(self) -> tuple[Activation, ...]:
        return (Logistic() if self.activation == "logistic" else Relu(),) * (len(self.weights) - 1)


@dataclass(frozen=True, eq=False)
class Network(Layers):
    """An imported network, in which each hidden layer has an activation of its own."""

    activations: tuple[Activation, ...]

    @property
    def functions(self) -> tuple[Activation, ...]:
        return self.activations


@dataclass(frozen=True, eq=False)
class Som:
    """A class scores minus the squared distance to its nearest node, plus the common |x|^2.

    A class without a node scores less than any node can.
    """

    nodes: Floats
    node_classes: Ints
    n_classes: int

    def __post_init__(self) -> None:
        if not 1 <= self.n_classes <= MAX_CLASSES:
            raise ValueError(f"a map cannot have {self.n_classes} classes")

    def nearness(self, units: Floats) -> Floats:
        return 2 * units @ self.nodes.T - (self.nodes**2).sum(axis=1)

    def scores(self, units: Floats) -> Floats:
        nearness = self.nearness(units)
        scores = np.repeat(nearness.min(axis=1, keepdims=True) - 1, self.n_classes, axis=1)
        for index in np.unique(self.node_classes):
            scores[:, index] = nearness[:, self.node_classes == index].max(axis=1)
        return scores

    @property
    def n_parameters(self) -> int:
        return self.nodes.size


@dataclass(frozen=True, eq=False)
class Anfis:
    """First-order Takagi-Sugeno rules, one for each combination of Gaussian memberships.

    `centres` and `widths` are (inputs, memberships). `consequents` is (rules, inputs + 1, classes),
    the constant last. In the order of the rules, the last input's membership changes fastest.
    Each input is first held within `low` .. `high`, so no rule extrapolates.
    """

    low: Floats
    high: Floats
    centres: Floats
    widths: Floats
    consequents: Floats

    def __post_init__(self) -> None:
        inputs, each = self.centres.shape
        if self.consequents.shape[:2] != (each**inputs, inputs + 1) or self.widths.min() <= 0:
            raise ValueError("the rules need positive widths and a consequent each")
        if {self.low.shape, self.high.shape} != {(inputs,)} or (self.low >= self.high).any():
            raise ValueError("the rules need a range for each input")

    def memberships(self, units: Floats) -> Floats:
        """(rows, inputs, memberships). Those of an input sum to 1, so the rules' strengths do."""
        held = np.clip(units, self.low, self.high)
        logs = -0.5 * ((held[:, :, None] - self.centres) / self.widths) ** 2
        grades = np.exp(logs - logs.max(axis=2, keepdims=True))
        return grades / grades.sum(axis=2, keepdims=True)

    def strengths(self, units: Floats) -> Floats:
        """(rows, rules)."""
        strengths = np.ones((len(units), 1))
        for grades in self.memberships(units).transpose(1, 0, 2):
            strengths = _row_products(strengths, grades)
        return strengths

    def terms(self, units: Floats) -> Floats:
        """Each rule's strength times each input and 1. The scores are linear in these."""
        held = np.clip(units, self.low, self.high)
        return _row_products(self.strengths(units), np.column_stack([held, np.ones(len(held))]))

    def scores(self, units: Floats) -> Floats:
        return self.terms(units) @ np.concatenate(list(self.consequents))

    @property
    def n_parameters(self) -> int:
        return self.centres.size + self.widths.size + self.consequents.size


@dataclass(frozen=True, eq=False)
class Clusters:
    """Good product, as clusters. The scores are `limit` less the distance to the nearest, and 0.

    `whitening` is (clusters, inputs, inputs), and turns an offset from a centre into standard
    deviations. A distance is the cluster's offset plus their squares, each with its weight
    `below` or `above` the centre.
    """

    centres: Floats
    whitening: Floats
    offsets: Floats
    below: Floats
    above: Floats
    limit: float

    def deviations(self, units: Floats) -> Floats:
        """(rows, clusters, inputs)."""
        found = (units - self.centres[:, None]) @ self.whitening
        return np.clip(found.swapaxes(0, 1), -MAX_DEVIATION, MAX_DEVIATION)

    def terms(self, deviations: Floats) -> Floats:
        return np.where(deviations < 0, self.below, self.above) * deviations**2

    def distances(self, units: Floats) -> Floats:
        return np.asarray(self.terms(self.deviations(units)).sum(axis=2) + self.offsets)

    def scores(self, units: Floats) -> Floats:
        first = self.limit - self.distances(units).min(axis=1)
        return np.column_stack([first, np.zeros(len(units))])

    @property
    def n_parameters(self) -> int:
        return self.centres.size + int(np.count_nonzero(self.whitening)) + self.offsets.size


def _row_products(left: Floats, right: Floats) -> Floats:
    products = np.empty((*left.shape, right.shape[1]))
    for k in range(right.shape[1]):  # broadcasting along so short an axis is slow
        np.multiply(left, right[:, k, None], out=products[:, :, k])
    return products.reshape(len(left), left.shape[1] * right.shape[1])


FloatModel = Mlp | Network | Som | Anfis  # the classifiers
tag_by_kind(FloatModel | Clusters)
