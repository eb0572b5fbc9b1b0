"""Runs learned filters over an endless strip, as `spec.line.filters` defines them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from grainsort.arrays import Bools, Bytes
from grainsort.spec.line.filters import PIXEL, FilterLayer, Filters


def filter_inputs(rgb: Bytes, coloured: Bools) -> Bytes:
    inputs = np.ones((*coloured.shape, len(PIXEL)), np.uint8)
    inputs[..., :3] = rgb
    inputs.view(np.uint32)[..., 0] *= coloured
    return inputs


def cells_of(filters: Filters, inputs: Bytes) -> Bytes:
    """A cell for each square of `filters.reach` pixels that starts on a multiple of the stride.

    `inputs` is (..., rows, columns, channels), and so is the result.
    """
    values = inputs.astype(np.float32)  # exact for these sums, and far faster than integers
    for layer in filters.layers:
        values = _convolved(layer, values)
    return values.astype(np.uint8)


def _convolved(layer: FilterLayer, values: np.ndarray) -> np.ndarray:
    size, stride, channels = layer.size, layer.stride, values.shape[-1]
    lines = values.reshape(*values.shape[:-2], -1)
    windows = sliding_window_view(lines, (size, size * channels), (-2, -1))  # type: ignore[call-overload]
    windows = windows[..., ::stride, :: stride * channels, :, :]
    scale = 0.5**layer.narrow.shifts
    weights = (layer.dense.weights * scale).astype(np.float32)
    sums = windows.reshape(-1, len(weights)) @ weights
    sums += (layer.dense.bias * scale).astype(np.float32)
    np.floor(sums, out=sums)
    return sums.clip(0, layer.narrow.high, out=sums).reshape(*windows.shape[:-2], -1)


class FilterBank:
    """Keeps the lines that the next cells need, and the cells that the labeller still needs."""

    def __init__(self, filters: Filters, width: int) -> None:
        self._filters, self._margin = filters, filters.reach - filters.stride
        self._width = max(width, filters.stride)
        complete = (np.arange(width) + filters.ahead[1]) // filters.stride
        self._columns = np.minimum(complete, self._width // filters.stride) - 1
        self.restart()

    def restart(self) -> None:
        """Begin a strip."""
        filters, margin = self._filters, self._margin
        self._lines = np.zeros((margin, margin + self._width, len(PIXEL)), np.uint8)
        self._cells = np.zeros((0, self._width // filters.stride, filters.channels), np.uint8)
        self._next = filters.ahead[0] - filters.stride  # in lines, from the first of `_cells`

    def push(self, inputs: Bytes) -> None:
        lines = np.zeros((len(self._lines) + len(inputs), *self._lines.shape[1:]), np.uint8)
        lines[: len(self._lines)] = self._lines
        lines[len(self._lines) :, self._margin : self._margin + inputs.shape[1]] = inputs
        self._lines = lines
        if len(lines) >= self._filters.reach:
            cells = cells_of(self._filters, lines)
            self._cells = np.concatenate([self._cells, cells])
            self._lines = lines[len(cells) * self._filters.stride :]

    def take(self, lines: int) -> Bytes:
        """The channels of each pixel on the labeller's next lines."""
        stride = self._filters.stride
        channels = self._cells.take(self._columns, axis=1)[
            (self._next + np.arange(lines)) // stride
        ]
        used = min((self._next + lines) // stride, len(self._cells))
        self._cells, self._next = self._cells[used:], self._next + lines - used * stride
        return channels
