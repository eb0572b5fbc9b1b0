"""Learned filters in onnxruntime, with the same weights. Only the rounding differs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto

from grainsort.arrays import Bytes
from grainsort.bench.onnx_graph import Graph, session_of
from grainsort.spec.line.filters import PIXEL, FilterLayer, Filters

_ROWS_OF_CELLS = 32  # at a time: a band stays in the cache, and repeats few lines of the last


def filter_methods(filters: Filters, inputs: Bytes) -> dict[str, Callable[[], list[Any]]]:
    """Each gives the cells of `inputs`, as bands of (1, channels, rows, columns).

    The pixels are masked, cut into bands and laid out beforehand, so that is not timed.
    """
    planes = inputs.transpose(2, 0, 1)[None]
    step, overlap = _ROWS_OF_CELLS * filters.stride, filters.reach - filters.stride
    tops = range(0, len(inputs) - filters.reach + 1, step)
    bands = [planes[:, :, top : top + step + overlap].astype(np.float32, order="C") for top in tops]
    methods: dict[str, Callable[[], list[Any]]] = {}
    for name, in_bytes in ("onnxruntime float", False), ("onnxruntime int8", True):
        graph, x, is_bytes = Graph(), "pixels", False
        for layer in filters.layers:
            fits = in_bytes and np.abs(layer.dense.weights).max() < 128
            if fits != is_bytes:
                operator = "QuantizeLinear" if fits else "DequantizeLinear"
                x, is_bytes = graph.add(operator, x, *_unscaled(graph)), fits
            x = (_in_bytes if fits else _in_floats)(graph, layer, x)
        operand = "pixels", TensorProto.FLOAT, [1, len(PIXEL), "rows", inputs.shape[1]]
        kind = TensorProto.UINT8 if is_bytes else TensorProto.FLOAT
        methods[name] = partial(_each, session_of(graph, operand, x, kind), bands)
    return methods


def _each(run: Callable[[Any], Any], bands: list[Any]) -> list[Any]:
    return [run(band) for band in bands]


def _unscaled(graph: Graph) -> tuple[str, str]:
    return graph.constant(1), graph.constant(0, np.uint8)


def _parts(layer: FilterLayer) -> tuple[Any, Any, Any]:
    """Weights in ONNX's order; biases for rounding to the nearest; and each channel's scale."""
    size, scales = layer.size, 0.5**layer.narrow.shifts
    weights = layer.dense.weights.reshape(size, size, -1, len(scales)).transpose(3, 2, 0, 1)
    return weights, layer.dense.bias - (1 / scales - 1) / 2, scales


def _in_floats(graph: Graph, layer: FilterLayer, x: str) -> str:
    weights, bias, scales = _parts(layer)
    constants = map(graph.constant, (weights * scales[:, None, None, None], bias * scales))
    sums = graph.add("Conv", x, *constants, strides=[layer.stride] * 2)
    return graph.add("Clip", sums, graph.constant(0), graph.constant(layer.narrow.high))


def _in_bytes(graph: Graph, layer: FilterLayer, x: str) -> str:
    weights, bias, scales = _parts(layer)
    zeros = graph.constant(np.zeros(len(scales)), np.int8)
    kernel = graph.constant(weights, np.int8), graph.constant(scales), zeros
    operands = x, *_unscaled(graph), *kernel, *_unscaled(graph), graph.constant(bias, np.int32)
    sums = graph.add("QLinearConv", *operands, strides=[layer.stride] * 2)
    return graph.add("Clip", sums, *(graph.constant(n, np.uint8) for n in (0, layer.narrow.high)))
