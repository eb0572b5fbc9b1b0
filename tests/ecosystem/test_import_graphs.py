"""Graphs in the shapes that PyTorch and Keras export, and graphs that must be refused."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from sklearn.linear_model import LogisticRegression

from ecosystem.graphs import Graph
from grainsort.lot.shares import Mixture
from grainsort.runtime import Model, open_device
from grainsort.runtime.devices import NumpyDevice
from grainsort.training.importing.onnx_file import OnnxFile


class Net:
    """Random tanh units under a fitted last layer, for the seeds table."""

    def __init__(self, rows, labels):
        random = np.random.default_rng(0)
        self.mean, self.deviation = rows.mean(axis=0), rows.std(axis=0)
        self.first, self.bias = random.normal(size=(7, 9)) / 2, random.normal(size=9) / 2
        last = LogisticRegression(C=10).fit(self.hidden(rows), labels)
        self.second, self.intercept = last.coef_.T, last.intercept_

    def hidden(self, rows):
        return np.tanh((rows - self.mean) / self.deviation @ self.first + self.bias)

    def logits(self, rows):
        return self.hidden(rows) @ self.second + self.intercept

    def keras(self, shape=("N", 7)):
        graph = Graph(shape).add("Max", self.deviation**2, 1e-9).add("Sqrt")
        graph.add("Sub", "x", self.mean[None]).add("Div", ..., "t1")
        graph.add("MatMul", ..., self.first).add("Add", self.bias, ...).add("Tanh")
        return graph.add("MatMul", ..., self.second).add("Add", ..., self.intercept)

    def in_columns(self):
        graph = Graph().add("Sub", ..., self.mean).add("Transpose")
        graph.add("Div", ..., self.deviation[:, None]).add("MatMul", self.first.T, ...)
        graph.add("Add", ..., self.bias[:, None]).add("Tanh").add("Transpose")
        graph.add("Reshape", ..., [-1, 3, 3]).add("Transpose", perm=[0, 2, 1]).add("Flatten")
        second = self.second[np.arange(9).reshape(3, 3).T.ravel()]
        return graph.add("Gemm", second, ..., self.intercept[:, None], transA=1, transB=1)

    def torch(self, shape=("N", 1, 7), opset=17):
        graph = Graph(shape, opset).add("Shape").add("Gather", ..., [0])
        graph.add("Concat", ..., [-1], axis=0).add("Reshape", "x", ...).add("Flatten")
        statistics = np.full(7, 2.0), np.ones(7), self.mean, self.deviation**2 - 1e-6
        graph.add("BatchNormalization", ..., *statistics, epsilon=1e-6, momentum=0.9)
        graph.add("Sub", 1.0, ...).add("Mul", -0.5, ...)
        graph.add("Gemm", ..., 2 * self.first.T, self.bias / 4, transB=1, alpha=0.5, beta=4.0)
        return graph.add("Tanh").add("Dropout").add("Gemm", ..., self.second, self.intercept)


@pytest.fixture(scope="module")
def net(seeds):
    return Net(seeds.features, seeds.labels)


@pytest.fixture
def run(cli, seeds_table, tmp_path):
    """The imported model, or the refusal."""

    def run(graph, *options, table=seeds_table, fails=False):
        path = graph.save(tmp_path / "net.onnx") if isinstance(graph, Graph) else graph
        result = cli("import", path, table, "-o", tmp_path / "m.json", *options, fails=fails)
        assert (tmp_path / "m.json").exists() != fails
        return result.stderr if fails else Model.load(tmp_path / "m.json")

    return run


STYLES = {
    "keras": lambda net: net.keras().add("Softmax"),
    "keras, sigmoid outputs": lambda net: net.keras((None, None)).add("Sigmoid"),
    "torch": lambda net: net.torch().add("LogSoftmax", axis=1),
    "torch, opset 11, fixed batch": lambda net: net.torch((4, 7), 11),
    "torch, argmax": lambda net: net.torch((1, 7)).add("ArgMax", axis=1),
    "a long batch in its shapes": lambda net: net.keras((789_444, 7)).add(
        "Reshape", ..., [789_444, 3]
    ),
    "one row in its shapes": lambda net: net.keras((1, 7)).add("Reshape", ..., [1, 3]),
    "features in columns": lambda net: net.in_columns(),
    "no batch": lambda net: net.keras((7,)),
}


@pytest.mark.parametrize("style", STYLES)
def test_the_network_is_read_exactly_and_agrees_on_the_virtual_board(
    run, net, seeds, tmp_path, style
):
    rows, model = seeds.features, run(STYLES[style](net))
    read = OnnxFile(tmp_path / "net.onnx").source(seeds.names, rows).network
    assert read.scores(rows) == pytest.approx(net.logits(rows), abs=1e-3)
    with open_device(model, "sim", "engine") as board:
        assert np.mean(board.run(rows).best == net.logits(rows).argmax(axis=1)) >= 0.995


@pytest.mark.parametrize("ending", ["Identity", "Sigmoid", "Tanh"])
def test_one_logit_is_the_second_class(run, seeds, seeds_table, tmp_path, ending):
    table = tmp_path / "two.csv"
    table.write_text("\n".join(seeds_table.read_text().splitlines()[:141]))
    rows = seeds.features[:140]
    net = Net(rows, seeds.labels[:140])
    with open_device(run(net.torch().add(ending), table=table), "float") as device:
        assert (device.run(rows).best == (net.logits(rows)[:, 0] > 0)).all()


def test_another_order_of_classes_is_noticed_and_can_be_given(run, net, seeds):
    graph = net.keras().add("MatMul", ..., np.eye(3)[:, [2, 0, 1]])
    order = ",".join(np.unique(seeds.labels)[[2, 0, 1]])
    assert f"--classes {order}" in run(graph, fails=True)
    assert "names 2" in run(graph, "--classes", "a,b", fails=True)
    assert "'c'" in run(graph, "--classes", "a,b,c", fails=True)
    model = run(graph, "--classes", order)
    assert ",".join(model.classes) == order
    assert model.training.accuracy > 0.9


def test_columns_choose_and_order_the_inputs(run, seeds):
    fitted = LogisticRegression(max_iter=500).fit(seeds.features[:, [6, 0]], seeds.labels)
    graph = Graph(("N", 2)).add("Gemm", ..., fitted.coef_.T, fitted.intercept_)
    assert "takes 2 features, and the data has 7" in run(graph, fails=True)
    assert "'mass'" in run(graph, "--columns", "mass,area", fails=True)
    model = run(graph, "--columns", f"{seeds.names[6].upper()}, {seeds.names[0]}")
    assert model.features == (seeds.names[6], seeds.names[0])
    assert model.training.accuracy > 0.85


REFUSED = {
    "uses Conv, LSTM,": lambda graph: graph.add("Conv").add("LSTM"),
    "in the QDQ format": lambda graph: graph.add("DynamicQuantizeLinear"),
    "not a number for row": lambda graph: graph.add("Sqrt"),
    "differs from unit to unit": lambda graph: graph.add("Max", ..., [1.0, 2.0, 3.0]),
    "treats the rows of a batch": lambda graph: graph.add("Add", ..., np.arange(1031.0)[:, None]),
    "uses com.example.Relu,": lambda graph: graph.add("Relu", domain="com.example"),
    "Add ('t10') joins two": lambda graph: graph.add("MatMul", ..., np.eye(3)).add(
        "Add", ..., "t8"
    ),
    "Concat ('t9') joins branches": lambda graph: graph.add("Concat", ..., "t6", axis=1),
    "MatMul ('t9') does not act": lambda graph: graph.add("MatMul", np.ones((3, 1031)), ...),
    "Cast ('t9') rounds": lambda graph: graph.add("Cast", to=TensorProto.INT64),
    "follows the network's decision": lambda graph: graph.add("Softmax").add("Mul", ..., -1.0),
    "does not answer as its dense layers do": lambda graph: graph.add("Softmax", axis=0),
    "training mode": lambda graph: graph.add("Dropout", ..., 0.5, True),
    "not a number": lambda graph: graph.add("Div", ..., 0.0),
    "tells 5 classes apart": lambda graph: graph.add("MatMul", ..., np.eye(3, 5)),
    "cannot be run": lambda graph: graph.add("MatMul", ..., np.eye(4)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(run, net, cause):
    assert cause in run(REFUSED[cause](net.keras()), fails=True)


def test_the_attributes_of_early_opsets_are_read(net, seeds, tmp_path):
    old = {"broadcast": 1}
    graph = Graph((1, 7), opset=6).add("Sub", ..., net.mean, **old).add("Dropout", is_test=1)
    statistics = np.ones(7), np.zeros(7), np.zeros(7), net.deviation**2
    graph.add("BatchNormalization", ..., *statistics, epsilon=0.0, is_test=1, spatial=1)
    graph.add("Gemm", ..., net.first, net.bias, **old).add("Clip", min=0.0, max=0.5)
    read = OnnxFile(graph.save(tmp_path / "old.onnx")).source(seeds.names, seeds.features).network
    wanted = np.clip(np.arctanh(net.hidden(seeds.features)), 0, 0.5)
    assert read.scores(seeds.features) == pytest.approx(wanted, abs=1e-3)


def with_lost_statistics(net, path, *, variance):
    """As Keras 3 exports Normalization: with the variance folded in, or as an input too."""
    graph = Graph().add("Sub", "x", "mean")
    if variance:
        graph.add("Sqrt", "variance").add("Div", "t0", ...)
    else:
        graph.add("Mul", ..., 1 / net.deviation[None])
    graph.add("Gemm", ..., net.first, net.bias).add("Tanh")
    model = onnx.load(graph.add("Gemm", ..., net.second, net.intercept).save(path))
    for name in "mean", "variance":
        model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 7]))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("variance", [False, True])
def test_keras_normalization_is_given_or_found_and_never_guessed(
    run, net, seeds, seeds_table, tmp_path, variance
):
    path = with_lost_statistics(net, tmp_path / "keras.onnx", variance=variance)
    (part := tmp_path / "part.csv").write_text(
        "\n".join(seeds_table.read_text().splitlines()[:190])
    )
    assert "give --mean=" in run(path, table=part, fails=True)
    assert "a number for each" in run(path, "--mean=1,2", fails=True)
    given = [f"--mean={','.join(map(str, net.mean))}"]
    given += [f"--variance={','.join(map(str, net.deviation**2))}"] * variance
    models = [run(path, *given, table=part), run(path, *given * variance)]
    for model in models:
        with open_device(model, "float") as device:
            scores = device.run(seeds.features).scores
        assert scores == pytest.approx(net.logits(seeds.features), abs=1e-3)


def test_a_class_without_examples_is_named_and_warned_of(
    cli, run, net, seeds, seeds_table, tmp_path
):
    (two := tmp_path / "two.csv").write_text("\n".join(seeds_table.read_text().splitlines()[:141]))
    assert "name every output" in run(net.keras(), table=two, fails=True)
    model = run(net.keras(), "--classes", ",".join(np.unique(seeds.labels)), table=two)
    assert any(f"no example of '{seeds.labels[-1]}'" in w for w in model.training.warnings)
    assert (
        NumpyDevice(model).run(seeds.features).best == net.logits(seeds.features).argmax(1)
    ).mean() > 0.99
    cli("classify", tmp_path / "m.json", seeds_table, "--report", tmp_path / "lot.html")
    third = Mixture(np.array([100, 100, 100]), model.training.confusion).shares()[2]
    assert third.estimate == pytest.approx(1 / 3, abs=0.08) and third.high - third.low > 0.5


def test_a_second_head_is_refused(run, net, tmp_path):
    assert "branches into" in run(net.keras().save(tmp_path / "two.onnx", "t6"), fails=True)


def test_damaged_files(run, net, tmp_path):
    path = net.keras().save(tmp_path / "net.onnx")
    for content in (path.read_bytes()[:300], b"", b"area,class\n1,a\n"):
        path.write_bytes(content)
        assert "net.onnx: is not an ONNX model" in run(path, fails=True)
    assert "cannot be read" in run(tmp_path / "absent.onnx", fails=True)


def test_weights_may_lie_beside_the_graph_and_nowhere_else(cli, run, net, seeds_table, tmp_path):
    (folder := tmp_path / "export").mkdir()
    saving = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
    path = net.keras().save(folder / "net.onnx", **saving)
    (tmp_path / "net.data").write_bytes((folder / "net.data").read_bytes())
    for location in ("../net.data", str(tmp_path / "net.data"), "link", "absent"):
        if location == "link":
            (folder / "link").symlink_to(tmp_path / "net.data")
        model = onnx.load(path, load_external_data=False)
        model.graph.initializer[0].external_data[0].value = location
        (folder / "other.onnx").write_bytes(model.SerializeToString())
        assert "not a file in its folder" in run(folder / "other.onnx", fails=True)
    result = cli("import", path, seeds_table, "-o", folder / "net.data", fails=True)
    assert "also an input" in result.stderr
    assert run(path).training.accuracy > 0.9
