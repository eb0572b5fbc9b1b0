"""The shape of the trained filters, and their conversion to integers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grainsort.arrays import Bools, Bytes, Floats
from grainsort.program import Dense, Narrow
from grainsort.spec.line.filters import FilterLayer, Filters

LAYERS = (3, 2), (3, 2), (3, 1), (1, 1)  # the size and stride of each, after the colour layer
HIDDEN_CHANNELS = 8, 12, 24
STEPS = 4  # of an integer channel, in one unit of the float network
HIGHEST = 15  # a cell comes every four cycles, in which the next layer adds a bit a cycle
_COLOUR_STEPS = 8
# The colour layer's channels are three colours and the mask: their zeros, and their units.
COLOUR_ZEROS, COLOUR_UNITS = np.array([32, 32, 32, 0]), np.array([1 / _COLOUR_STEPS] * 3 + [1])
_COLOUR_SHIFT = 4
_NOISE = 2.0  # grey levels, which must not be enlarged to look like a colour


def colour_layer(pixels: Bytes) -> FilterLayer:
    """Turns the kernels' `pixels` into uncorrelated colours of unit spread. Backing gives zero.

    Small differences of colour would otherwise need weights that cancel exactly.
    """
    variances, axes = np.linalg.eigh(np.cov(pixels.T))
    weights = np.zeros((4, 4))
    spreads = np.sqrt(variances + _NOISE**2)
    weights[:3, :3] = np.rint(axes / spreads * (_COLOUR_STEPS << _COLOUR_SHIFT))
    weights[3] = *-np.rint(pixels.mean(axis=0) @ weights[:3, :3]), 1
    shifts = np.array([_COLOUR_SHIFT] * 3 + [0], np.int64)
    dense = Dense(weights.astype(np.int64), (2 * COLOUR_ZEROS + 1 << shifts) // 2)
    return FilterLayer(1, 1, dense, Narrow(shifts, 0, 2 * int(COLOUR_ZEROS[0]) - 1))


def lowered(colours: FilterLayer, trained: Sequence[tuple[Floats, Floats]]) -> Filters:
    """From each layer's weights, which are powers of two, and biases. No value changes."""
    layers, zeros, units = [colours], COLOUR_ZEROS, COLOUR_UNITS
    for (size, stride), (weights, bias) in zip(LAYERS, trained, strict=True):
        steps = STEPS * weights * np.tile(units, size**2)[:, None]
        least = np.abs(np.where(steps, steps, 1)).min(axis=0)
        shifts = np.maximum(-np.rint(np.log2(least)), 0).astype(np.int64)
        offsets = STEPS * bias + 0.5 - np.tile(zeros, size**2) @ steps
        whole = np.rint(steps * 2.0**shifts), np.floor(offsets * 2.0**shifts)
        dense = Dense(*(part.astype(np.int64) for part in whole))
        layers.append(FilterLayer(size, stride, dense, Narrow(shifts, 0, HIGHEST)))
        zeros, units = np.zeros(len(bias), np.int64), np.full(len(bias), 1 / STEPS)
    return Filters(tuple(layers))


def with_only(filters: Filters, wanted: Bools) -> Filters:
    """The `wanted` channels of the last layer, and no channel that they do not depend on."""
    layers = []
    for layer in reversed(filters.layers):
        weights = layer.dense.weights[:, wanted].reshape(layer.size**2, -1, int(wanted.sum()))
        used = weights.any(axis=(0, 2)) | (layer is filters.layers[0]) | (not weights.any())
        dense = Dense(weights[:, used].reshape(-1, weights.shape[2]), layer.dense.bias[wanted])
        narrow = replace(layer.narrow, shifts=layer.narrow.shifts[wanted])
        layers.append(replace(layer, dense=dense, narrow=narrow))
        wanted = np.asarray(used)
    return Filters(tuple(reversed(layers)))
