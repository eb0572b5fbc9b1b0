"""What filters can learn. Each task has a head, which scores the means of their channels."""

from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax

from grainsort.arrays import Bools, Floats, Ints
from grainsort.vision.stream.learning.patches import random_sizes

_SMOOTHING = 0.04
_CHANNELS, _HIDDEN = 16, 32
_FIRST_FLAW = 0.3
_FLAW_GAIN = 6.0  # fixed, so that a channel uses all of its few steps
Layer = tuple[Any, Any]  # weights and biases


class FilterTask(Protocol):
    most_steps: int
    on_belts: int  # of the 64 kernels in a batch

    def last_filters(self, inputs: int, rng: np.random.Generator) -> Layer:
        """The first parameters of the filters' last layer."""

    def head(self, rng: np.random.Generator) -> list[Layer]:
        """Its first parameters."""

    def lesson(self, kernels: Ints, rng: np.random.Generator) -> Any:
        """The arrays that `loss` needs for a batch of these kernels."""

    def loss(self, head: list[Layer], means: jax.Array, lesson: Any) -> jax.Array:
        """`means` is (kernels, channels)."""


def random_layer(rng: np.random.Generator, inputs: int, outputs: int, gain: float = 2.0) -> Layer:
    weights = rng.standard_normal((inputs, outputs), np.float32) * (gain / inputs) ** 0.5
    return weights, np.zeros(outputs, np.float32)


def _standardised(means: jax.Array) -> jax.Array:
    return jax.nn.standardize(means, axis=0, epsilon=1e-4)


class ClassTask:
    """A classifier learns with the filters. It also gets each kernel's area, length and width."""

    most_steps, on_belts = 12_000, 16

    def __init__(self, shapes: Floats, targets: Ints, rng: np.random.Generator) -> None:
        count, self._shapes = int(targets.max()) + 1, shapes
        wanted = np.eye(count, dtype=np.float32) * (1 - _SMOOTHING) + _SMOOTHING / count
        self._wanted = wanted[targets]
        logs = np.log1p(shapes * random_sizes(rng, len(shapes)))
        variances, axes = np.linalg.eigh(np.cov(logs.T))
        self._middle, self._whitening = logs.mean(axis=0), axes / np.sqrt(variances + 1e-5)

    def last_filters(self, inputs: int, rng: np.random.Generator) -> Layer:
        return random_layer(rng, inputs, _CHANNELS)

    def head(self, rng: np.random.Generator) -> list[Layer]:
        inputs, classes = _CHANNELS + self._shapes.shape[1], self._wanted.shape[1]
        return [random_layer(rng, inputs, _HIDDEN), random_layer(rng, _HIDDEN, classes, 0.1)]

    def lesson(self, kernels: Ints, rng: np.random.Generator) -> Any:
        logs = np.log1p(self._shapes[kernels] * random_sizes(rng, len(kernels)))
        return ((logs - self._middle) @ self._whitening).astype(np.float32), self._wanted[kernels]

    def loss(self, head: list[Layer], means: jax.Array, lesson: Any) -> jax.Array:
        ((first, first_bias), (last, last_bias)), (shapes, wanted) = head, lesson
        inputs = jnp.hstack([_standardised(means), shapes])
        scores = jax.nn.relu(inputs @ first + first_bias) @ last + last_bias
        return optax.softmax_cross_entropy(scores, wanted).mean()


class FlawTask:
    """Each channel rises with one kind of flaw. `has_flaw` is (kernels, kinds)."""

    most_steps = 6000  # with more, they learn what is peculiar to synthetic flaws
    on_belts = 28  # a neighbour must not look like a flaw

    def __init__(self, has_flaw: Bools) -> None:
        self._wanted = has_flaw * np.float32(1 - _SMOOTHING) + _SMOOTHING / 2
        # A channel may rise with other kinds too. Real defects often have several.
        self._counted = has_flaw | ~has_flaw.any(axis=1, keepdims=True)

    def last_filters(self, inputs: int, rng: np.random.Generator) -> Layer:
        """They start above zero. A channel that is zero everywhere never recovers."""
        weights, bias = random_layer(rng, inputs, self._wanted.shape[1], 0.2)
        return weights, bias + _FIRST_FLAW

    def head(self, rng: np.random.Generator) -> list[Layer]:
        return [((), np.full(self._wanted.shape[1], -_FIRST_FLAW, np.float32))]

    def lesson(self, kernels: Ints, rng: np.random.Generator) -> Any:
        return self._wanted[kernels], self._counted[kernels]

    def loss(self, head: list[Layer], means: jax.Array, lesson: Any) -> jax.Array:
        ((_, bias),), (wanted, counted) = head, lesson
        losses = optax.sigmoid_binary_cross_entropy(_FLAW_GAIN * (means + bias), wanted)
        return (losses * counted).mean()
