"""A dense network's loss and its derivatives, as functions of one vector of parameters."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grainsort.arrays import Bools, Floats, Ints
from grainsort.program.activations import logistic

Array = NDArray[Any]  # of single or double precision
_JACOBIAN_VALUES = 1 << 21


def squash(sums: Array, output: str) -> Array:
    """The output units' values. Classes run along the first axis."""
    if output == "softmax":
        powers = np.exp(np.maximum(sums - sums.max(axis=0), -60))
        return powers / powers.sum(axis=0)
    return logistic(sums) if output == "logistic" else sums


def layers_of(sizes: tuple[int, ...], parameters: Array) -> list[Array]:
    """Views of `parameters`: for each layer (inputs + 1, units), with the biases last."""
    layers, start = [], 0
    for n_in, n_out in pairwise(sizes):
        layers.append(parameters[start : start + (n_in + 1) * n_out].reshape(-1, n_out))
        start += layers[-1].size
    return layers


def bias_mask(sizes: tuple[int, ...]) -> Bools:
    return np.concatenate([np.arange((a + 1) * b) >= a * b for a, b in pairwise(sizes)])


class ForwardPass:
    """`values` enter each layer, and `sums` leave the last, in the precision of `inputs`."""

    def __init__(self, layers: list[Array], inputs: Array, activation: str) -> None:
        self.layers = [layer.astype(inputs.dtype) for layer in layers]
        self.values, self._smooth = [inputs], activation == "logistic"
        for layer in self.layers:
            self.sums = sums = layer[:-1].T @ self.values[-1] + layer[-1][:, None]
            if layer is not self.layers[-1]:
                self.values.append(logistic(sums) if self._smooth else np.maximum(sums, 0))

    def backward(self, delta: Array, values: list[Array]) -> list[Array]:
        """`delta` at the last sums, carried back to every layer's, for the kernels in `values`."""
        deltas = [delta]
        for layer, value in zip(self.layers[:0:-1], values[:0:-1], strict=True):
            slope = value * (1 - value) if self._smooth else value > 0
            deltas.insert(0, (layer[:-1] @ deltas[0]) * slope)
        return deltas

    def gradient(self, delta: Array) -> Array:
        """Summed over the kernels."""
        pairs = zip(self.values, self.backward(delta, self.values), strict=True)
        return np.concatenate(
            [np.append(value @ back.T, back.sum(axis=1)) for value, back in pairs]
        )


@dataclass(frozen=True, eq=False)
class NetworkLoss:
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

    def on(self, kernels: Ints) -> "NetworkLoss":
        return replace(self, inputs=self.inputs[:, kernels], wanted=self.wanted[:, kernels])

    def _forward(self, parameters: Floats) -> tuple[ForwardPass, Array]:
        forward = ForwardPass(layers_of(self.sizes, parameters), self.inputs, self.activation)
        return forward, squash(forward.sums, self.output)

    def squared_error(self, parameters: Floats) -> float:
        """Half the sum of squared output errors over all kernels: the published measure."""
        return 0.5 * float(((self._forward(parameters)[1] - self.wanted) ** 2).sum())

    def loss_and_gradient(self, parameters: Floats) -> tuple[float, Floats]:
        forward, outputs = self._forward(parameters)
        delta = outputs - self.wanted
        if self.output == "softmax":
            loss = -np.log((outputs * self.wanted).sum(axis=0)).sum(dtype=np.float64)
        else:
            loss = 0.5 * (delta * delta).sum(dtype=np.float64)
        if self.output == "logistic":
            delta *= outputs * (1 - outputs)
        pull = self.decay * parameters
        gradient = forward.gradient(delta) / len(self) + pull
        return float(loss / len(self) + 0.5 * pull @ parameters), gradient

    def curvature(self, parameters: Floats) -> Floats:
        """The Gauss-Newton approximation of the loss's Hessian."""
        total = np.zeros((len(parameters), len(parameters)))
        pieces = len(self) * len(parameters) // _JACOBIAN_VALUES + 1
        for kernels in np.array_split(np.arange(len(self)), pieces):
            forward, outputs = self.on(kernels)._forward(parameters)
            for index in range(len(outputs)):
                deltas = forward.backward(self._sensitivity(outputs, index), forward.values)
                parts = []
                for value, back in zip(forward.values, deltas, strict=True):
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
