"""Trains the filters for a task, in JAX. They end pruned and in powers of two."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from grainsort.progress import track
from grainsort.spec.line.filters import FilterLayer, Filters
from grainsort.training.filters.batches import Canvases, PatchSampler
from grainsort.training.filters.lowering import (
    COLOUR_UNITS,
    COLOUR_ZEROS,
    HIDDEN_CHANNELS,
    HIGHEST,
    LAYERS,
    STEPS,
    colour_layer,
    lowered,
)
from grainsort.training.filters.tasks import FilterTask, Layer, random_layer
from grainsort.vision.stream.learning.patches import COLOURED, OWN, Patch

_KEPT_WEIGHTS = 2000  # each is one adder in the fabric
_OCTAVES = 4  # a channel's weights are 1, 2, 4 or 8 times its least, with a sign
_BATCH = 64
_EPOCHS, _FEWEST_STEPS = 180, 400
_PRUNING, _ROUNDING = (0.2, 0.6), 0.7  # shares of the training
_PRUNING_PERIOD = 20
_RATE, _DECAY = 0.015, 0.06
_COLOUR_KERNELS = 500

Parameters = tuple[list[Layer], list[Layer]]  # of the filters, and of the task's head


def train_filters(
    pictured: Sequence[Patch],
    on_belts: Sequence[Sequence[Patch]],
    task: FilterTask,
    seed: int,
) -> Filters:
    """`pictured` and `on_belts` have an entry for each of the task's kernels."""
    rng = np.random.default_rng(seed)
    some = [patch.pixels for patch in pictured[:: len(pictured) // _COLOUR_KERNELS + 1]]
    colours = colour_layer(np.concatenate([each[each[..., 3] >= OWN, :3] for each in some]))
    parameters = _initial(rng, task), task.head(rng)
    kept = [np.ones_like(weights) for weights, _ in parameters[0]]
    geometry = _finished(colours, parameters, kept)
    samplers = [(PatchSampler([[patch] for patch in pictured], geometry), _BATCH - task.on_belts)]
    if any(on_belts):
        samplers.append((PatchSampler(on_belts, geometry), task.on_belts))

    steps = _EPOCHS * len(pictured) // _BATCH
    steps = min(max(steps, _FEWEST_STEPS), task.most_steps)
    rates = optax.warmup_cosine_decay_schedule(_RATE / 10, _RATE, steps // 20, steps)
    optimiser = optax.contrib.muon(rates, weight_decay=_DECAY)
    state, improve = optimiser.init(parameters), jax.jit(partial(_step, optimiser, colours, task))
    for step in track(range(steps), "Learning filters", steps):
        if step % _PRUNING_PERIOD == 0 and step < _ROUNDING * steps:
            kept = _pruned(parameters[0], kept, np.interp(step / steps, _PRUNING, (0, 1)))
        drawn, canvases = zip(*(each.draw(count, rng) for each, count in samplers), strict=True)
        batch = canvases, task.lesson(np.concatenate(drawn), rng)
        jax.block_until_ready(parameters)  # or waiting batches would fill the memory
        parameters, state = improve(parameters, state, kept, step >= _ROUNDING * steps, batch)
    return _finished(colours, parameters, kept)


def _initial(rng: np.random.Generator, task: FilterTask) -> list[Layer]:
    channels = pairwise([len(COLOUR_UNITS), *HIDDEN_CHANNELS])
    hidden = [
        random_layer(rng, size * size * inputs, outputs)
        for (size, _), (inputs, outputs) in zip(LAYERS[:-1], channels, strict=True)
    ]
    return [*hidden, task.last_filters(HIDDEN_CHANNELS[-1], rng)]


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
    for (size, stride), (weights, bias) in zip(LAYERS, layers, strict=True):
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
    task: FilterTask,
    parameters: Parameters,
    state: optax.OptState,
    kept: list[jax.Array],
    rounding: jax.Array,
    batch: tuple[Sequence[Canvases], Any],
) -> tuple[Any, optax.OptState]:
    canvases, lesson = batch

    def in_use(weights: jax.Array) -> jax.Array:
        return _straight_through(weights, jnp.where(rounding, _in_powers_of_two(weights), weights))

    def loss(parameters: Parameters) -> jax.Array:
        filters, head = parameters
        layers = [(in_use(w * mask), bias) for (w, bias), mask in zip(filters, kept, strict=True)]
        means = jnp.concatenate([mean_channels(colours, layers, each) for each in canvases])
        return task.loss(head, means, lesson)

    updates, state = optimiser.update(jax.grad(loss)(parameters), state, parameters)
    return optax.apply_updates(parameters, updates), state
