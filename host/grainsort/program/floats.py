"""Trained models in floating point, with numpy alone. They take features scaled to -1 .. 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.program.serial import tag_by_kind


def logistic(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


@dataclass(frozen=True, eq=False)
class Mlp:
    """Dense layers with `activation` between them. Scores are the last layer's sums."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activation: Literal["logistic", "relu"]

    def scores(self, units: Floats) -> Floats:
        values = units
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            sums = values @ weights + bias
            values = logistic(sums) if self.activation == "logistic" else np.maximum(sums, 0)
        return values @ self.weights[-1] + self.biases[-1]


@dataclass(frozen=True, eq=False)
class Som:
    """A class scores minus the squared distance to its nearest node."""

    nodes: Floats
    node_classes: Ints

    def scores(self, units: Floats) -> Floats:
        nearness = -((units[:, None] - self.nodes) ** 2).sum(axis=2)
        classes = range(self.node_classes.max() + 1)
        return np.stack([nearness[:, self.node_classes == c].max(axis=1) for c in classes], axis=1)


FloatModel = Mlp | Som
tag_by_kind(FloatModel)
