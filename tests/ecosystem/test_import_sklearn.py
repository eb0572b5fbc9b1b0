"""scikit-learn's networks, through skl2onnx and directly."""

import json

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from grainsort import training
from grainsort.errors import InputError
from grainsort.hdl.building import build
from grainsort.runtime import Model, open_device
from grainsort.runtime.devices import NumpyDevice
from grainsort.training.importing import from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def mlp(activation, hidden=(6,)):
    return MLPClassifier(
        hidden, activation=activation, solver="lbfgs", alpha=0.05, max_iter=80, random_state=0
    )


def agreement(device, pipeline, rows):
    called = np.array(device.model.classes)[device.run(rows).best]
    return np.mean(called == pipeline.predict(rows).astype(str))


def around(rows):
    copies = np.repeat(rows, 10, axis=0)
    return copies + np.random.default_rng(1).normal(size=copies.shape) * 0.3 * rows.std(axis=0)


def export(pipeline, rows, path):
    path.write_bytes(to_onnx(pipeline, rows[:1].astype(np.float32)).SerializeToString())
    return path


def write_table(path, rows, labels):
    lines = [",".join([*map(str, row), str(y)]) for row, y in zip(rows, labels, strict=True)]
    path.write_text("\n".join(["a,b,c,d,e,f,g,class", *lines]))
    return path


PIPELINES = {
    "relu": lambda: make_pipeline(StandardScaler(), mlp("relu", (8, 5))),
    "tanh": lambda: make_pipeline(MinMaxScaler(), mlp("tanh")),
    "logistic": lambda: make_pipeline(RobustScaler(), mlp("logistic")),
    "identity": lambda: make_pipeline(StandardScaler(with_mean=False), mlp("identity")),
    "regression": lambda: make_pipeline(MaxAbsScaler(), LogisticRegression(C=100)),
    "unscaled": LogisticRegression,
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", PIPELINES)
def test_both_ways_agree_with_the_pipeline(cli, seeds, tmp_path, kind, n_classes):
    rows, labels = seeds.features[: 70 * n_classes], seeds.labels[: 70 * n_classes]
    pipeline = PIPELINES[kind]().fit(rows, labels)
    network = export(pipeline, rows, tmp_path / "net.onnx")
    table = write_table(tmp_path / "rows.csv", rows, labels)
    result = json.loads(cli("import", network, table, "-o", tmp_path / "m.json", "--json").stdout)
    assert result["classes"] == list(pipeline.classes_)
    assert result["accuracy_float"] == pytest.approx(pipeline.score(rows, labels))
    for model in (Model.load(tmp_path / "m.json"), from_sklearn(pipeline, rows, labels)):
        assert agreement(NumpyDevice(model), pipeline, rows) >= 0.995
        assert agreement(NumpyDevice(model), pipeline, around(rows)) >= 0.995


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_dry_beans_agree_on_the_virtual_board_beyond_a_small_sample(data, activation):
    beans = training.load(data / "sorting-tables" / "Dry_Bean_decimal_commas.csv")
    rows, labels = beans.features, beans.labels
    pipeline = make_pipeline(StandardScaler(), mlp(activation, (10,))).fit(rows[::9], labels[::9])
    sample = np.concatenate(
        [np.flatnonzero(labels == name)[10::7][:4] for name in sorted({*labels})]
    )
    model = from_sklearn(pipeline, rows[sample], labels[sample])
    assert (rows > model.training.high).any(axis=1).mean() > 0.05
    assert agreement(NumpyDevice(model), pipeline, rows) >= 0.995
    with open_device(model, "sim", "engine") as board:
        assert agreement(board, pipeline, rows[::10]) >= 0.995


@pytest.mark.parametrize("activation", ["relu", "logistic"])
def test_dead_and_huge_units(seeds, activation):
    rows, labels = seeds.features, seeds.labels
    pipeline = make_pipeline(StandardScaler(), mlp(activation, (8,))).fit(rows, labels)
    (first, second), (bias, _) = pipeline[-1].coefs_, pipeline[-1].intercepts_
    bias[0], second[0] = -1e9, second[0] * 1e6
    first[:, 1], bias[1] = 1e-300, 0.5
    first[:, 2], bias[2] = first[:, 2] * 1e5, bias[2] * 1e5
    second[2] /= 1e5 if activation == "relu" else 1
    model = from_sklearn(pipeline, rows, labels)
    assert len(model.float_model.biases[0]) <= 6
    assert agreement(NumpyDevice(model), pipeline, around(rows)) >= 0.995


def test_encoded_labels_take_the_tables_names(cli, seeds, seeds_table, tmp_path):
    numbers = np.unique(seeds.labels, return_inverse=True)[1]
    pipeline = PIPELINES["tanh"]().fit(seeds.features, numbers)
    network = export(pipeline, seeds.features, tmp_path / "net.onnx")
    result = cli("import", network, seeds_table, "-o", tmp_path / "m.json")
    model = Model.load(tmp_path / "m.json")
    assert list(model.classes) == sorted({*seeds.labels})
    assert model.training.accuracy > 0.9
    assert "cross-valid" not in result.output.lower()
    cli("classify", tmp_path / "m.json", seeds_table, "--report", tmp_path / "lot.html")
    assert "no held-out test" in (tmp_path / "lot.html").read_text()


def test_other_steps_are_refused_by_name(cli, seeds, seeds_table, tmp_path):
    rows, labels = seeds.features, seeds.labels
    forest = RandomForestClassifier(2).fit(rows, labels)
    network = export(forest, rows, tmp_path / "forest.onnx")
    result = cli("import", network, seeds_table, "-o", tmp_path / "m.json", fails=True)
    assert "TreeEnsembleClassifier" in result.stderr
    for pipeline, cause in [
        (forest, "RandomForestClassifier"),
        (make_pipeline(PCA(2), LogisticRegression()).fit(rows, labels), "PCA"),
        (make_pipeline(MinMaxScaler(clip=True), LogisticRegression()).fit(rows, labels), "clip"),
        (LogisticRegression(), "not fitted"),
        (LogisticRegression().fit(rows[:, :3], labels), "takes 3 features"),
    ]:
        with pytest.raises(InputError, match=cause):
            from_sklearn(pipeline, rows, labels)


def test_a_network_that_rounding_would_change_is_refused_unless_bits_are_given(seeds):
    """It decides by the sign of a feature that is mostly minute, and sometimes large."""
    labels = np.arange(len(seeds.labels)) % 2
    rows = np.column_stack(
        [(labels - 0.5) * np.geomspace(1e-9, 1, len(labels)), seeds.features[:, 0]]
    )
    network = LogisticRegression().fit(rows, labels)
    network.coef_, network.intercept_ = np.array([[1e5, 0]]), np.zeros(1)
    with pytest.raises(InputError, match="keeps its answer for only"):
        from_sklearn(network, rows, labels)
    warnings = from_sklearn(network, rows, labels, bits=16).training.warnings
    assert any("keeps its answer for only" in warning for warning in warnings)


@pytest.mark.parametrize("hidden", [None, (16, 8)])
def test_networks_of_unscaled_beans_agree_on_every_device(data, tmp_path, hidden):
    """They weigh the area against the convex area, which 13 bits of each cannot follow."""
    beans = training.load(data / "sorting-tables" / "Dry_Bean_decimal_commas.csv")
    rows, labels = beans.features, beans.labels
    network = linear = LogisticRegression().fit(rows[::5], labels[::5])
    if hidden:  # the same, through ReLUs that are nearly all on
        network = MLPClassifier(hidden, max_iter=1).fit(rows[::50], labels[::50])
        rng = np.random.default_rng(0)
        first, second = rng.uniform(0.1, 1, (16, 16)), rng.uniform(0.1, 1, (7, 8))
        network.coefs_ = [
            first,
            np.linalg.solve(first, linear.coef_.T @ second),
            np.linalg.pinv(second),
        ]
        network.intercepts_ = [
            np.zeros(16),
            np.full(8, 1e3),
            linear.intercept_ - 1e3 * network.coefs_[2].sum(0),
        ]
    sample = rows[1::9], labels[1::9]
    assert agreement(NumpyDevice(from_sklearn(network, *sample, bits=16)), network, rows) < 0.99
    from_sklearn(network, *sample).save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert model.scaling.differences and agreement(NumpyDevice(model), network, rows) >= 0.995
    with open_device(model, "sim", "engine") as board:
        assert not board.run(rows[::20]).differs_from(NumpyDevice(model).run(rows[::20])).any()
    if not hidden:
        (first, *_), manifest = model.scaling.differences, build(model, tmp_path / "build")
        assert manifest["feature_differences"][0]["ratio"] == first.ratio
        assert f"-= {first.ratio!r} *" in (tmp_path / "build" / "grainsort_core.v").read_text()


def test_a_network_without_its_scaler_is_refused():
    labels = np.arange(200) % 2
    rows = np.random.default_rng(0).normal(size=(200, 3)) + 100 + 3 * labels[:, None]
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, labels)
    with pytest.raises(InputError, match=r"only 50\.0 %.*its scaler"):
        from_sklearn(pipeline[-1], rows, labels)


def test_a_weak_network_s_classes_in_another_order_are_refused(cli, tmp_path):
    """It is right 70 % of the time, and two of its five outputs are not in sorted order."""
    rng, targets = np.random.default_rng(0), np.arange(1500) % 5
    rows = rng.normal(size=(1500, 7)) + 1.8 * np.eye(5, 7)[targets]
    graph = export(LogisticRegression().fit(rows, targets), rows, tmp_path / "weak.onnx")
    table = write_table(tmp_path / "rows.csv", rows, np.array([*"bacde"])[targets])
    result = cli("import", graph, table, "-o", tmp_path / "model.json", fails=True)
    assert "--classes b,a,c,d,e" in result.stderr


def test_a_network_is_scored_on_the_split_that_it_has_not_learnt(cli, tmp_path):
    rng, targets = np.random.default_rng(0), np.arange(300) % 2
    rows = rng.normal(size=(300, 7)) + targets[:, None]
    graph = export(LogisticRegression().fit(rows[:200], targets[:200]), rows, tmp_path / "net.onnx")
    header, *lines = write_table(tmp_path / "rows.csv", rows, targets).read_text().splitlines()
    lines = [f"{line},{'train' if row < 200 else 'val'}" for row, line in enumerate(lines)]
    (tmp_path / "rows.csv").write_text("\n".join([f"{header},split", *lines]))
    result = cli("import", graph, tmp_path / "rows.csv", "-o", tmp_path / "model.json", "--json")
    assert json.loads(result.stdout)["samples"] == 100
