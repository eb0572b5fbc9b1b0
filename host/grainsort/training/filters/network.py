"""Trains the filters together with a classifier, in JAX. They end pruned and in powers of two."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from grainsort.arrays import Floats, Ints
from grainsort.progress import track
from grainsort.spec.line.filters import FilterLayer, Filters
from grainsort.training.filters.batches import Canvases, PatchSampler
from grainsort.training.filters.lowering import (
    COLOUR_UNITS,
    COLOUR_ZEROS,
    HIGHEST,
    LAYERS,
    STEPS,
    colour_layer,
    lowered,
)
from grainsort.vision.stream.learning.patches import COLOURED, OWN, Patch

_KEPT_WEIGHTS = 1500  # each is one adder in the fabric
_OCTAVES = 4  # a channel's weights are 1, 2, 4 or 8 times its least, with a sign
_FROM_PICTURES, _FROM_BELTS = 44, 20  # kernels in a batch
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 150, 400, 7000
_PRUNING, _ROUNDING = (0.15, 0.55), 0.6  # shares of the training
_PRUNING_PERIOD = 20
_RATE, _DECAY, _SMOOTHING = 0.02, 0.02, 0.04
_HIDDEN = 32
_COLOUR_KERNELS = 500

Layer = tuple[Any, Any]  # weights and biases
Parameters = tuple[list[Layer], list[Layer]]  # of the filters, and of the classifier


def train_filters(
    pictured: Sequence[Patch],
    on_belts: Sequence[Sequence[Patch]],
    shapes: Floats,
    targets: Ints,
    seed: int,
) -> Filters:
    """Each argument has an entry for each kernel. The classifier also gets the `shapes`."""
    rng, classes = np.random.default_rng(seed), int(targets.max()) + 1
    some = [patch.pixels for patch in pictured[:: len(pictured) // _COLOUR_KERNELS + 1]]
    colours = colour_layer(np.concatenate([each[each[..., 3] >= OWN, :3] for each in some]))
    parameters = _initial(rng, shapes.shape[1], classes)
    kept = [np.ones_like(weights) for weights, _ in parameters[0]]
    geometry = _finished(colours, parameters, kept)
    samplers = [(PatchSampler([[patch] for patch in pictured], geometry), _FROM_PICTURES)]
    if any(on_belts):
        samplers.append((PatchSampler(on_belts, geometry), _FROM_BELTS))

    steps = _EPOCHS * len(targets) // (_FROM_PICTURES + _FROM_BELTS)
    steps = min(max(steps, _FEWEST_STEPS), _MOST_STEPS)
    rates = optax.warmup_cosine_decay_schedule(_RATE / 10, _RATE, steps // 20, steps)
    optimiser = optax.contrib.muon(rates, weight_decay=_DECAY)
    state, improve = optimiser.init(parameters), jax.jit(partial(_step, optimiser, colours))
    wanted = np.eye(classes, dtype=np.float32) * (1 - _SMOOTHING) + _SMOOTHING / classes
    shapes = _whitened(shapes)
    for step in track(range(steps), "Learning filters", steps):
        if step % _PRUNING_PERIOD == 0 and step < _ROUNDING * steps:
            kept = _pruned(parameters[0], kept, np.interp(step / steps, _PRUNING, (0, 1)))
        drawn, canvases = zip(*(each.draw(count, rng) for each, count in samplers), strict=True)
        kernels = np.concatenate(drawn)
        batch = canvases, shapes[kernels], wanted[targets[kernels]]
        jax.block_until_ready(parameters)  # or waiting batches would fill the memory
        parameters, state = improve(parameters, state, kept, step >= _ROUNDING * steps, batch)
    return _finished(colours, parameters, kept)


def _initial(rng: np.random.Generator, shapes: int, classes: int) -> Parameters:
    def layer(inputs: int, outputs: int, gain: float = 2.0) -> Layer:
        weights = rng.standard_normal((inputs, outputs), np.float32) * (gain / inputs) ** 0.5
        return weights, np.zeros(outputs, np.float32)

    filters, channels = [], len(COLOUR_UNITS)
    for size, _, outputs in LAYERS:
        filters.append(layer(size * size * channels, outputs))
        channels = outputs
    return filters, [layer(channels + shapes, _HIDDEN), layer(_HIDDEN, classes, 0.1)]


def _whitened(shapes: Floats) -> np.ndarray:
    logs = np.log1p(shapes)
    variances, axes = np.linalg.eigh(np.cov(logs.T))
    return ((logs - logs.mean(axis=0)) @ axes / np.sqrt(variances + 1e-5)).astype(np.float32)


def _pruned(layers: list[Layer], kept: list[np.ndarray], progress: float) -> list[np.ndarray]:
    """Drops the smallest weights, most of them early. Small layers keep the larger share."""
    roots = np.sqrt([mask.size for mask in kept])
    surplus = np.maximum(1 - _KEPT_WEIGHTS / (roots * roots.sum()), 0) * (1 - (1 - progress) ** 3)
    sizes = (np.abs(np.asarray(w)) * mask for (w, _), mask in zip(layers, kept, strict=True))
    return [
        ((size >= np.quantile(size, share)) & (size > 0)).astype(np.float32)
        for size, share in zip(sizes, surplus, strict=True)
    ]


def _finished(colours: FilterLayer, parameters: Parameters, kept: list[np.ndarray]) -> Filters:
    trained = [
        (np.asarray(_in_powers_of_two(weights * mask), float), np.asarray(bias, float))
        for (weights, bias), mask in zip(parameters[0], kept, strict=True)
    ]
    return lowered(colours, trained)


@jax.jit
def _in_powers_of_two(weights: jax.Array) -> jax.Array:
    sizes = jnp.abs(weights)
    top = jnp.round(jnp.log2(jnp.maximum(sizes.max(axis=0), 1 / 64)))
    nearest = jnp.clip(jnp.floor(jnp.log2(sizes * 4 / 3 + 1e-12)), top + 1 - _OCTAVES, top)
    return jnp.where(sizes > 2 ** (top - _OCTAVES), jnp.sign(weights) * 2**nearest, 0)


def _straight_through(exact: jax.Array, rounded: jax.Array) -> jax.Array:
    """The value of `rounded`, with the gradient of `exact`."""
    return exact + jax.lax.stop_gradient(rounded - exact)


def mean_channels(colours: FilterLayer, layers: Sequence[Layer], canvases: Canvases) -> jax.Array:
    """What the labeller finds for each canvas, in units of STEPS."""
    pixels, scale = jnp.asarray(canvases.pixels), 0.5**colours.narrow.shifts
    weights, bias = colours.dense.weights * scale, colours.dense.bias * scale
    sums = (pixels[..., :3] * canvases.lights[:, None, None]) @ weights[:3] + weights[3]
    levels = jnp.floor(sums * (pixels[..., 3:] & COLOURED) + bias).clip(0, colours.narrow.high)
    values = (levels - COLOUR_ZEROS) * COLOUR_UNITS
    for (size, stride, channels), (weights, bias) in zip(LAYERS, layers, strict=True):
        window, axes = weights.reshape(size, size, -1, channels), ("NHWC", "HWIO", "NHWC")
        if size == 1:
            sums = values @ weights
        else:
            sums = jax.lax.conv_general_dilated(
                values, window, (stride, stride), "VALID", dimension_numbers=axes
            )
        values = (sums + bias).clip(0, HIGHEST / STEPS)
        values = _straight_through(values, jnp.floor(values * STEPS + 0.5) / STEPS)
    return jnp.einsum("kijc,kij->kc", values, canvases.shares)


def _step(
    optimiser: optax.GradientTransformation,
    colours: FilterLayer,
    parameters: Parameters,
    state: optax.OptState,
    kept: list[jax.Array],
    rounding: jax.Array,
    batch: tuple[Sequence[Canvases], jax.Array, jax.Array],
) -> tuple[Any, optax.OptState]:
    canvases, shapes, wanted = batch

    def in_use(weights: jax.Array) -> jax.Array:
        return _straight_through(weights, jnp.where(rounding, _in_powers_of_two(weights), weights))

    def loss(parameters: Parameters) -> jax.Array:
        filters, ((first, first_bias), (last, last_bias)) = parameters
        layers = [(in_use(w * mask), bias) for (w, bias), mask in zip(filters, kept, strict=True)]
        means = jnp.concatenate([mean_channels(colours, layers, each) for each in canvases])
        inputs = jnp.hstack([jax.nn.standardize(means, axis=0, epsilon=1e-4), shapes])
        scores = jax.nn.relu(inputs @ first + first_bias) @ last + last_bias
        return optax.softmax_cross_entropy(scores, wanted).mean()

    updates, state = optimiser.update(jax.grad(loss)(parameters), state, parameters)
    return optax.apply_updates(parameters, updates), state
