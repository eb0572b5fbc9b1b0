"""QDQ and QONNX graphs keep their integers. ONNX Runtime says what they answer."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnxruntime import quantization

from ecosystem.graphs import Graph, run_by_onnxruntime, without_qonnx, write_table
from grainsort.backends.engine.image import fits
from grainsort.models.lowering import Chain, WordLengths
from grainsort.models.lowering.chain import Thrift
from grainsort.models.lowering.steps import add_steps_layer
from grainsort.program import Dense
from grainsort.program.activations import Steps
from grainsort.runtime import Model, open_device
from grainsort.runtime.devices import NumpyDevice

ROWS, OTHER_ROWS = np.random.default_rng(0).normal(size=(2, 600, 6)).astype(np.float32)
QONNX = "qonnx.custom_op.general"


@pytest.fixture
def imported(cli, tmp_path):
    """The model, from rows that the graph's own `scores` label."""

    def imported(path, rows, scores):
        table = write_table(tmp_path / "rows.csv", rows, scores.argmax(axis=1))
        summary = json.loads(cli("import", path, table, "-o", tmp_path / "m.json", "--json").stdout)
        return Model.load(tmp_path / "m.json"), summary

    return imported


def share_with_the_same_scores(model, rows, scores):
    errors = NumpyDevice(model).run(rows).scores * model.score_step - scores
    return np.mean(np.ptp(errors, axis=1) < 1e-4)


def holds(model, integers):
    layers = [step for step in model.datapath.program.operations if isinstance(step, Dense)]
    return any(np.array_equal(layer.weights[:, : len(integers.T)], integers) for layer in layers)


def quant(graph, value, scale, bits, *, zero=0.0, signed=1, narrow=0, mode="ROUND"):
    rules = {"signed": signed, "narrow": narrow, "rounding_mode": mode}
    return graph.add("Quant", value, scale, zero, float(bits), domain=QONNX, **rules)


def qonnx_graph(activation, sizes=(6, 12, 8, 3), inputs=True):
    """With 5-bit weights in steps of 1/8, so that many sums tie. Also returns those integers."""
    rng, graph, integers = np.random.default_rng(1), Graph((1, sizes[0])), []
    if inputs:
        quant(graph, ..., 1 / 16, 7, narrow=1)
    for k, shape in enumerate(pairwise(sizes)):
        if k:
            activation(graph)
        integers.append(whole := rng.integers(-7, 8, shape))
        whole -= np.rint(whole.mean(axis=0)).astype(int)
        values = graph.last
        quant(graph, whole / 8 + 0.01, 1 / 8, 5).add("MatMul", values, ...)
        graph.add("Add", ..., rng.integers(-4, 4, shape[1]) / 32)
    return graph, integers


QUANTISERS = {
    "relu": lambda g: quant(g.add("Relu"), ..., 1 / 8, 5, signed=0),
    "signed, odd zero": lambda g: quant(g, ..., 1 / 4, 5, zero=3.0, narrow=1),
    "floor": lambda g: quant(g.add("Clip", ..., 0.0, 2.1), ..., 1 / 8, 6, mode="FLOOR"),
    "ceil": lambda g: quant(g, ..., 1 / 4, 4, mode="CEIL"),
    "table": lambda g: quant(quant(g, ..., 1 / 16, 8).add("Tanh"), ..., 1 / 16, 5),
}


@pytest.mark.parametrize("kind", QUANTISERS)
def test_binary_scales_give_every_score_exactly(imported, tmp_path, kind):
    graph, integers = qonnx_graph(QUANTISERS[kind])
    source = without_qonnx(onnx.load(path := graph.save(tmp_path / "net.onnx")))
    model, summary = imported(path, ROWS, run_by_onnxruntime(source, ROWS))
    far = np.vstack([OTHER_ROWS, 30 * OTHER_ROWS])
    assert share_with_the_same_scores(model, far, run_by_onnxruntime(source, far)) == 1
    assert summary["same_scores"] == 1 and all(
        holds(model, w) or holds(model, -w) for w in integers
    )


def test_inputs_on_a_binary_grid_need_no_quantiser(imported, tmp_path):
    path = qonnx_graph(QUANTISERS["relu"], inputs=False)[0].save(tmp_path / "net.onnx")
    source, (rows, others) = (
        without_qonnx(onnx.load(path)),
        np.rint([ROWS * 16, OTHER_ROWS * 16]) / 16,
    )
    model, _ = imported(path, rows, run_by_onnxruntime(source, rows))
    assert share_with_the_same_scores(model, others, run_by_onnxruntime(source, others)) == 1


def normalised(graph):
    rng = np.random.default_rng(2)
    return graph.add(
        "BatchNormalization", ..., *rng.normal(size=(3, 12)) / [[1], [4], [4]], np.ones(12)
    )


@pytest.mark.parametrize(
    "activation",
    [
        lambda g: quant(normalised(g).add("Relu"), ..., 0.0913, 4, signed=0),
        lambda g: quant(normalised(g.add("Relu")), ..., 0.0913, 6),
        lambda g: quant(g.add("Tanh"), ..., 1 / 32, 6),
        lambda g: quant(g.add("LeakyRelu", alpha=0.125), ..., 1 / 16, 8),
    ],
    ids=["normalised", "normalised after", "tanh", "leaky"],
)
def test_other_layers_of_qonnx_agree(imported, tmp_path, activation):
    path = qonnx_graph(activation, (6, 12, 12, 3))[0].save(tmp_path / "net.onnx")
    source, others = without_qonnx(onnx.load(path)), np.random.default_rng(3).normal(size=(4000, 6))
    model, _ = imported(path, ROWS, run_by_onnxruntime(source, ROWS))
    wanted = run_by_onnxruntime(source, others).argmax(axis=1)
    assert np.mean(NumpyDevice(model).run(others).best == wanted) >= 0.995


def test_a_binary_network_is_exact(imported, tmp_path):
    graph, (first, last) = qonnx_graph(
        lambda g: g.add("BipolarQuant", ..., 1.0, domain=QONNX), (6, 12, 3)
    )
    biases = [onnx.numpy_helper.to_array(w) for w in graph.weights if w.dims in ([12], [3])]

    def scores(rows):
        sums = np.clip(np.rint(rows * 16), -63, 63) / 16 @ first / 8 + biases[0]
        return np.where(sums >= 0, 1, -1) @ last / 8 + biases[1]

    model, _ = imported(graph.save(tmp_path / "net.onnx"), ROWS, scores(ROWS))
    assert share_with_the_same_scores(model, OTHER_ROWS, scores(OTHER_ROWS)) == 1


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self._batches = iter([{"x": ROWS}])

    def get_next(self):
        return next(self._batches, None)


def qdq_graph(folder, activation, per_channel, sizes=(6, 12, 8, 3)):
    rng, graph = np.random.default_rng(4), Graph(("N", 6))
    for k, shape in enumerate(pairwise(sizes)):
        weights = rng.normal(size=shape) / shape[0] ** 0.5
        graph.add(activation if k else "Identity")
        graph.add("Gemm", ..., weights - weights.mean(axis=0), rng.normal(size=shape[1]) / 20)
    kind = quantization.QuantType.QUInt8 if per_channel else quantization.QuantType.QInt8
    paths = graph.save(folder / "float.onnx"), folder / "net.onnx"
    quantization.quantize_static(
        *paths, Calibration(), per_channel=per_channel, activation_type=kind
    )
    return paths[1]


@pytest.mark.parametrize(("activation", "per_channel"), [("Relu", False), ("Sigmoid", True)])
def test_onnx_runtimes_qdq_keeps_its_weights_and_scores(
    imported, tmp_path, activation, per_channel
):
    source = onnx.load(path := qdq_graph(tmp_path, activation, per_channel))
    model, _ = imported(path, ROWS, run_by_onnxruntime(source, ROWS))
    arrays = map(onnx.numpy_helper.to_array, source.graph.initializer)
    weights = [array for array in arrays if array.ndim == 2]
    assert len(weights) == 3 and all(holds(model, each) for each in weights)
    scores = run_by_onnxruntime(source, OTHER_ROWS)
    assert share_with_the_same_scores(model, OTHER_ROWS, scores) >= 0.99
    with open_device(model, "sim", "engine") as board:
        assert np.mean(board.run(OTHER_ROWS).best == scores.argmax(axis=1)) >= 0.995


def test_a_wide_network_is_made_compact_for_the_engine(imported, tmp_path):
    source = onnx.load(path := qdq_graph(tmp_path, "Relu", False, (6, 128, 100, 3)))
    model, _ = imported(path, ROWS, run_by_onnxruntime(source, ROWS))
    wanted = run_by_onnxruntime(source, OTHER_ROWS).argmax(axis=1)
    assert fits(model.datapath)
    assert np.mean(NumpyDevice(model).run(OTHER_ROWS).best == wanted) >= 0.995


def test_a_wide_binary_scaled_network_fits_the_engine_and_stays_exact(imported, tmp_path):
    path = qonnx_graph(QUANTISERS["relu"], (6, 128, 100, 3))[0].save(tmp_path / "net.onnx")
    source = without_qonnx(onnx.load(path))
    model, _ = imported(path, ROWS, run_by_onnxruntime(source, ROWS))
    scores = run_by_onnxruntime(source, OTHER_ROWS)
    assert fits(model.datapath) and share_with_the_same_scores(model, OTHER_ROWS, scores) == 1


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    weight=st.integers(-40, 40),
    bias=st.integers(-300, 300),
    shift=st.integers(0, 6),
    low=st.integers(-9, 5),
    count=st.integers(0, 20),
    rounding=st.sampled_from(["even", "floor"]),
    thrift=st.sampled_from([Thrift.NONE, Thrift.ONE_DENSE]),
)
def test_a_shift_rounds_as_the_quantiser_does(weight, bias, shift, low, count, rounding, thrift):
    chain, steps = Chain(np.linspace(-1, 1, 200)[:, None], 7), Steps(low, low + count, rounding)
    weights, biases = np.array([[weight / 2**shift]]), np.array([bias / 2 ** (shift + 1)])
    sums = chain.values @ weights + biases
    add_steps_layer(chain, weights, biases, sums, steps, replace(WordLengths.of(16), thrift=thrift))
    assert (chain.values == steps(sums)).all()


def as_meant(model):
    """The early Keras converter's Transposes, with which no runtime takes the graph, do nothing."""
    for node in model.graph.node:
        node.op_type = node.op_type.replace("Transpose", "Identity")
    return model


@pytest.mark.parametrize(
    ("name", "mended"),
    [
        ("three_layer_pytorch", lambda model: model),
        ("three_layer_bn_keras", as_meant),
        ("qkeras_jettagging", without_qonnx),
    ],
)
def test_the_graphs_of_hls4ml_agree_on_the_virtual_board(data, imported, name, mended):
    """They take standardised features, so the rows are synthetic normal ones."""
    source = mended(onnx.load(path := data / "field-cases" / "onnx" / f"{name}.onnx"))
    rows, others = np.random.default_rng(0).normal(size=(2, 1500, 16))
    model, _ = imported(path, rows, run_by_onnxruntime(source, rows))
    wanted = run_by_onnxruntime(source, others).argmax(axis=1)
    with open_device(model, "sim") as board:
        assert np.mean(board.run(others).best == wanted) >= 0.995
