"""A dense network's loss and its derivatives, as functions of one vector of parameters."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grainsort.arrays import Floats, Ints
from grainsort.program.floats import logistic

Array = NDArray[Any]  # of single or double precision
_JACOBIAN_VALUES = 1 << 21


def squash(sums: Array, output: str) -> Array:
    """The output units' values. Classes run along the first axis."""
    if output == "softmax":
        powers = np.exp(np.maximum(sums - sums.max(axis=0), -60))
        return powers / powers.sum(axis=0)
    return logistic(sums) if output == "logistic" else sums


@dataclass(frozen=True, eq=False)
class Network:
    """The loss is cross-entropy for softmax outputs, else half the squared error.

    `inputs` and `wanted` have a column for each kernel, which keeps numpy's inner loops long;
    the arithmetic is in their precision.
    """

    sizes: tuple[int, ...]
    activation: str
    output: str
    inputs: Array
    wanted: Array
    decay: Floats  # for each parameter p, decay * p^2 / 2 is added to the mean loss

    def __len__(self) -> int:
        return self.inputs.shape[1]

    def on(self, kernels: Ints) -> "Network":
        return replace(self, inputs=self.inputs[:, kernels], wanted=self.wanted[:, kernels])

    def layers(self, parameters: Array) -> list[Array]:
        """Views of `parameters`: for each layer (inputs + 1, units), with the biases last."""
        layers, start = [], 0
        for n_in, n_out in pairwise(self.sizes):
            layers.append(parameters[start : start + (n_in + 1) * n_out].reshape(-1, n_out))
            start += layers[-1].size
        return layers

    def _forward(self, parameters: Floats) -> tuple[list[Array], list[Array], Array]:
        """The layers, what enters each, and the outputs."""
        layers = self.layers(parameters.astype(self.inputs.dtype))
        values = [self.inputs]
        for layer in layers[:-1]:
            sums = layer[:-1].T @ values[-1] + layer[-1][:, None]
            values.append(logistic(sums) if self.activation == "logistic" else np.maximum(sums, 0))
        sums = layers[-1][:-1].T @ values[-1] + layers[-1][-1][:, None]
        return layers, values, squash(sums, self.output)

    def _backward(self, layers: list[Array], values: list[Array], delta: Array) -> list[Array]:
        """`delta` at the last layer's sums, carried back to every layer's."""
        deltas = [delta]
        for layer, value in zip(layers[:0:-1], values[:0:-1], strict=True):
            slope = value * (1 - value) if self.activation == "logistic" else value > 0
            deltas.insert(0, (layer[:-1] @ deltas[0]) * slope)
        return deltas

    def squared_error(self, parameters: Floats) -> float:
        """Half the sum of squared output errors over all kernels: the published measure."""
        return 0.5 * float(((self._forward(parameters)[2] - self.wanted) ** 2).sum())

    def loss_and_gradient(self, parameters: Floats) -> tuple[float, Floats]:
        layers, values, outputs = self._forward(parameters)
        delta = outputs - self.wanted
        if self.output == "softmax":
            loss = -np.log((outputs * self.wanted).sum(axis=0)).sum(dtype=np.float64)
        else:
            loss = 0.5 * (delta * delta).sum(dtype=np.float64)
        if self.output == "logistic":
            delta *= outputs * (1 - outputs)
        parts = []
        for value, back in zip(values, self._backward(layers, values, delta), strict=True):
            parts += [(value @ back.T).ravel(), back.sum(axis=1)]
        pull = self.decay * parameters
        gradient = np.concatenate(parts) / len(self) + pull
        return float(loss / len(self) + 0.5 * pull @ parameters), gradient

    def curvature(self, parameters: Floats) -> Floats:
        """The Gauss-Newton approximation of the loss's Hessian."""
        total = np.zeros((len(parameters), len(parameters)))
        pieces = len(self) * len(parameters) // _JACOBIAN_VALUES + 1
        for kernels in np.array_split(np.arange(len(self)), pieces):
            layers, values, outputs = self.on(kernels)._forward(parameters)
            for index in range(len(outputs)):
                deltas = self._backward(layers, values, self._sensitivity(outputs, index))
                parts = []
                for value, back in zip(values, deltas, strict=True):
                    parts += [(value[:, None] * back).reshape(-1, len(kernels)), back]
                jacobian = np.concatenate(parts)
                total += jacobian @ jacobian.T
        return total / len(self) + np.diag(self.decay)

    def _sensitivity(self, outputs: Array, index: int) -> Array:
        """Row `index` of a square root of the loss's curvature in the last layer's sums."""
        chosen = np.zeros_like(outputs)
        chosen[index] = 1
        if self.output == "softmax":
            return np.sqrt(outputs[index]) * (chosen - outputs)
        return chosen * outputs * (1 - outputs) if self.output == "logistic" else chosen
