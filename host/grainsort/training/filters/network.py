"""Trains the filters together with a classifier, in JAX. They end pruned and in powers of two."""

from collections.abc import Callable, Sequence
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
from grainsort.vision.stream.learning.patches import COLOURED, OWN, Patch, random_sizes

_KEPT_WEIGHTS = 2000  # each is one adder in the fabric
_OCTAVES = 4  # a channel's weights are 1, 2, 4 or 8 times its least, with a sign
_FROM_PICTURES, _FROM_BELTS = 48, 16  # kernels in a batch
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 180, 400, 12_000
_PRUNING, _ROUNDING = (0.2, 0.6), 0.7  # shares of the training
_PRUNING_PERIOD = 20
_RATE, _DECAY, _SMOOTHING = 0.015, 0.06, 0.04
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
    whitened = _whitening(shapes * random_sizes(rng, len(shapes)))
    for step in track(range(steps), "Learning filters", steps):
        if step % _PRUNING_PERIOD == 0 and step < _ROUNDING * steps:
            kept = _pruned(parameters[0], kept, np.interp(step / steps, _PRUNING, (0, 1)))
        drawn, canvases = zip(*(each.draw(count, rng) for each, count in samplers), strict=True)
        kernels = np.concatenate(drawn)
        sizes = whitened(shapes[kernels] * random_sizes(rng, len(kernels)))
        batch = canvases, sizes, wanted[targets[kernels]]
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


def _whitening(shapes: Floats) -> Callable[[Floats], np.ndarray]:
    logs = np.log1p(shapes)
    variances, axes = np.linalg.eigh(np.cov(logs.T))
    middle, axes = logs.mean(axis=0), axes / np.sqrt(variances + 1e-5)
    return lambda rows: ((np.log1p(rows) - middle) @ axes).astype(np.float32)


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
    """What the labeller finds for each canvas, in units of STEPS.

    Values are (channels, rows, columns, canvases). With so few channels, products of such arrays
    are much faster on a CPU than JAX's own convolution.
    """
    *rgb, marks = jnp.asarray(canvases.pixels).transpose(3, 1, 2, 0)
    lit = [colour * light for colour, light in zip(rgb, canvases.lights.T, strict=True)]
    scale, channels = 0.5**colours.narrow.shifts, []
    for weights, bias, zero, unit in zip(
        (colours.dense.weights * scale).T,
        colours.dense.bias * scale,
        COLOUR_ZEROS,
        COLOUR_UNITS,
        strict=True,
    ):
        sums = sum(each * weight for each, weight in zip([*lit, 1], weights, strict=True))
        levels = jnp.floor(sums * (marks & COLOURED) + bias).clip(0, colours.narrow.high)
        channels.append((levels - zero) * unit)
    values = jnp.stack(channels)
    for (size, stride, _), (weights, bias) in zip(LAYERS, layers, strict=True):
        windows = _windows(values, size, stride)
        sums = weights.T @ windows.reshape(len(windows), -1) + bias[:, None]
        values = _narrowed(sums).reshape(-1, *windows.shape[1:])
    return (values * canvases.shares.transpose(1, 2, 0)).sum(axis=(1, 2)).T


def _windows(values: jax.Array, size: int, stride: int) -> jax.Array:
    """The channels of each window, in the order of a FilterLayer's operand."""
    channels, rows, columns, count = values.shape
    ends = np.array([channels, rows - size + 1, columns - size + 1, count])
    starts = [(0, down, across, 0) for down, across in np.ndindex(size, size)]
    steps = 1, stride, stride, 1
    return jnp.concatenate([jax.lax.slice(values, at, ends + at, steps) for at in starts])


def _narrowed(sums: jax.Array) -> jax.Array:
    """Rounded and saturated. Between the ends, the gradient is that of `sums`."""
    top, held = HIGHEST / STEPS, jax.lax.stop_gradient(sums)
    rounded = jnp.floor(held.clip(0, top) * STEPS + 0.5) / STEPS
    return rounded + jnp.where((held > 0) & (held < top), sums - held, 0)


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
