"""Activations as exporters spell them, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from sklearn.linear_model import LogisticRegression

from ecosystem.graphs import Graph, run_by_onnxruntime
from grainsort.program import Lookup
from grainsort.runtime import Model, open_device
from grainsort.runtime.devices import FloatDevice, NumpyDevice

UNITS = 8
SLOPES = np.linspace(-0.2, 0.5, UNITS)


def gelu_by_tanh(g, x):
    g.add("Pow", x, 3.0).add("Mul", ..., 0.044715).add("Add", x, ...).add("Mul", ..., 0.7978846)
    return g.add("Tanh").add("Add", ..., 1.0).add("Mul", x, ...).add("Mul", 0.5, ...)


def prelu_of_keras(g, x):
    above = g.add("Relu").last
    return g.add("Neg", x).add("Relu").add("Mul", ..., -SLOPES).add("Add", above, ...)


def elu_by_where(g, x):
    below = g.add("Exp").add("Sub", ..., 1.0).last
    return g.add("Greater", x, 0.0).add("Where", ..., x, below)


ACTIVATIONS = {
    **{
        kind: lambda g, _, kind=kind: g.add(kind)
        for kind in ("Elu", "Gelu", "HardSigmoid", "HardSwish", "Mish", "Selu", "Softplus")
    },
    "LeakyRelu": lambda g, _: g.add("LeakyRelu", alpha=0.2),
    "ReLU6": lambda g, _: g.add("Clip", ..., 0.0, 6.0),
    "ReLU6 in two": lambda g, _: g.add("Relu").add("Min", ..., 6.0),
    "SiLU": lambda g, x: g.add("Sigmoid").add("Mul", x, ...),
    "GELU by Erf": lambda g, x: (
        g.add("Div", x, 2**0.5).add("Erf").add("Add", ..., 1.0).add("Mul", x, ...)
    ),
    "GELU by Tanh": gelu_by_tanh,
    "ELU by Where": elu_by_where,
    "PRelu": lambda g, _: g.add("PRelu", ..., SLOPES),
    "PReLU of Keras": prelu_of_keras,
    "Relu": lambda g, _: g.add("Relu"),
    "Tanh": lambda g, _: g.add("Tanh"),
}


@pytest.fixture
def imported(cli, seeds, seeds_table, tmp_path):
    """Random hidden layers under a fitted one: the model, rows around the table's, their scores."""

    def imported(*kinds):
        rng, rows, path = np.random.default_rng(0), seeds.features, tmp_path / "net.onnx"
        graph = Graph(opset=20).add("Sub", ..., rows.mean(0)).add("Div", ..., rows.std(0))
        for kind, width in zip(kinds, [7, *[UNITS] * len(kinds)], strict=False):
            graph.add("Gemm", ..., rng.normal(size=(width, UNITS)) / 2, rng.normal(size=UNITS))
            ACTIVATIONS[kind](graph, graph.last)
        hidden = run_by_onnxruntime(onnx.load(graph.save(path)), rows)
        last = LogisticRegression(max_iter=500).fit(hidden, seeds.labels)
        graph.add("Gemm", ..., last.coef_.T, last.intercept_).save(path)
        cli("import", path, seeds_table, "-o", tmp_path / "m.json")
        around = rows.repeat(10, axis=0) + rng.normal(size=(2100, 7)) * 0.2 * rows.std(axis=0)
        return Model.load(tmp_path / "m.json"), around, run_by_onnxruntime(onnx.load(path), around)

    return imported


@pytest.mark.parametrize("kind", ACTIVATIONS)
def test_an_activation_is_one_layer_that_follows_the_graph(imported, kind):
    model, rows, scores = imported(kind)
    assert len(model.float_model.weights) == 2
    assert FloatDevice(model).run(rows).scores == pytest.approx(scores, abs=0.02)
    assert np.mean(NumpyDevice(model).run(rows).best == scores.argmax(axis=1)) >= 0.995


def test_each_layer_may_have_its_own_on_the_virtual_board(imported):
    model, rows, scores = imported("SiLU", "Relu", "LeakyRelu", "Tanh")
    assert sum(isinstance(step, Lookup) for step in model.datapath.program.operations) == 3
    with open_device(model, "sim", "engine") as board:
        assert np.mean(board.run(rows).best == scores.argmax(axis=1)) >= 0.995
