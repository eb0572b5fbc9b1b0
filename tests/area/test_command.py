import json

import numpy as np
import pytest

from grainsort.program.cost import estimate_luts
from grainsort.runtime import Model, open_device

AREA = ("--optimise", "area")


def table(path, features, labels):
    header = ",".join([*(f"f{k}" for k in range(features.shape[1])), "class"])
    rows = (",".join([*map(str, row), f"c{c}"]) for row, c in zip(features, labels, strict=True))
    path.write_text("\n".join([header, *rows]))
    return path


@pytest.fixture(scope="module")
def two_kinds(tmp_path_factory):
    """Synthetic: only the first of three features tells the classes apart."""
    labels = np.arange(120) % 2
    features = np.random.default_rng(0).normal(size=(120, 3)) + labels[:, None] * [7, 0, 0]
    return table(tmp_path_factory.mktemp("area") / "two.csv", features, labels)


@pytest.mark.long
def test_seeds_need_few_luts(cli, data, tmp_path):
    path, page = tmp_path / "seeds.json", tmp_path / "seeds.html"
    source = data / "seeds-uci/seeds_dataset.txt"
    found = json.loads(cli("train", source, *AREA, "-o", path, "--report", page, "--json").stdout)
    assert min(found["cv_accuracy"], found["cv_accuracy_float"]) >= 0.93
    assert found["luts_estimate"] == estimate_luts(Model.load(path).datapath.program) <= 60
    assert "Accuracy against LUTs" in page.read_text()
    assert json.loads(cli("evaluate", path, source, "--json").stdout)["accuracy"] >= 0.93


def test_a_model_repeats_and_its_gate_watches_dropped_features(cli, two_kinds, tmp_path):
    paths = tmp_path / "a.json", tmp_path / "b.json"
    for path in paths:
        assert (
            "LUTs (estimated)" in cli("train", two_kinds, *AREA, "--hidden", 0, "-o", path).stdout
        )
    assert paths[0].read_bytes() == paths[1].read_bytes()
    model = Model.load(paths[0])
    assert model.datapath.program.input_bits[1:].tolist() == [1, 1]
    for device in ("float", "cpu"):
        results = open_device(model, device).run(np.array([[0.0, 0, 0], [7, 0, 0], [7, 0, 12]]))
        assert results.best[:2].tolist() == [0, 1]
        assert results.unknown.tolist() == [False, False, True]


@pytest.mark.long
def test_noise_scores_no_better_than_guessing(cli, tmp_path):
    noise = np.random.default_rng(0).normal(size=(100, 12))
    source = table(tmp_path / "noise.csv", noise, np.arange(100) % 2)
    output = cli("train", source, *AREA, "--margin", 5, "-o", tmp_path / "m.json", "--json").stdout
    assert json.loads(output)["cv_accuracy"] < 0.63


def test_too_many_classes_are_refused(cli, tmp_path):
    features = np.random.default_rng(0).normal(size=(330, 2))
    source = table(tmp_path / "many.csv", features, np.arange(330) % 33)
    assert "at most 32" in cli("train", source, *AREA, "-o", tmp_path / "m.json", fails=True).output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--margin", 2), "--margin is for --optimise area"),
        ((*AREA, "--margin", -1), "from 0 to 20"),
        ((*AREA, "--margin", "nan"), "from 0 to 20"),
        (("--luts", 50, "--margin", 1), "give only one"),
        (("--luts", 0), "1 or more"),
        (("--luts", 50, "--model", "som"), "--luts is for --model mlp"),
        ((*AREA, "--bits", 6), "leave out --bits"),
        ((*AREA, "--model", "som"), "--optimise is for --model mlp"),
    ],
)
def test_options_that_clash_are_refused(cli, two_kinds, tmp_path, options, cause):
    assert cause in cli("train", two_kinds, *options, "-o", tmp_path / "m.json", fails=True).output
    assert not (tmp_path / "m.json").exists()
