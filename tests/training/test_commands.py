import json

import cv2
import numpy as np
import pytest

from grainsort.runtime import Model

MARKUP = "<script>$x^$"


@pytest.fixture
def csv(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"{k % 2 * 3 + rng.normal():.3f},{rng.normal():.3f},{[MARKUP, 'b'][k % 2]}"
        for k in range(60)
    ]
    path = tmp_path / "t.csv"
    path.write_text("\n".join(["<i>length,width,class", *rows]))
    return path


@pytest.fixture
def scans(tmp_path):
    """Synthetic: two scans each of long and of round kernels. One long kernel is round."""
    rng = np.random.default_rng(0)
    for name, length in (("long", 30), ("round", 18)):
        (tmp_path / "scans" / name).mkdir(parents=True)
        for scan in range(2):
            picture = np.zeros((200, 500, 3), np.uint8)
            for k in range(12):
                axes = (18 if (scan, k) == (0, 0) else length) + int(rng.integers(3)), 12
                colour = rng.integers(170, 200, 3).tolist()
                centre = (50 + k % 6 * 80, 60 + k // 6 * 80)
                cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, colour, -1)
            cv2.imwrite(str(tmp_path / "scans" / name / f"{scan}.png"), picture)
    return tmp_path / "scans"


@pytest.mark.parametrize(
    ("option", "section"),
    [("--hidden=2", "Loss curve"), ("--grid=2x2", "The map"), ("--memberships=2", "The 4 rules")],
)
def test_the_report_shows_each_model_and_keeps_names_as_text(cli, csv, tmp_path, option, section):
    page = tmp_path / "r.html"
    printed = cli("train", csv, "-o", tmp_path / "m.json", option, "--report", page).stdout
    assert "95 % interval" in printed and "precision" in printed
    html = page.read_text()
    assert section in html and "&lt;script&gt;" in html
    assert "<script>" not in html and "<i>" not in html and "http://" not in html


def test_scans_train_in_whole_folds_and_the_report_shows_the_odd_kernel(cli, scans, tmp_path):
    path, page = tmp_path / "m.json", tmp_path / "r.html"
    result = json.loads(cli("train", scans, "-o", path, "--report", page, "--json").stdout)
    assert (result["samples"], result["folds"], result["grouped"]) == (48, 4, True)
    assert result["cv_accuracy"] > 0.85
    assert Model.load(path).imaging.feature_sets == ("size", "colour")
    assert "<b>long</b>, called <b>round</b><br>0.png<br>kernel 1<" in page.read_text()


def test_compare_ranks_every_model_and_agrees_with_train(cli, csv, tmp_path):
    result = json.loads(cli("compare", csv, "--recipe=seeds", "--feature-groups", "--json").stdout)
    scores = {entry["name"]: entry["cv_accuracy"] for entry in result["models"]}
    assert set(scores) == {"MLP", "SOM", "ANFIS", "logistic regression", "perceptron"}
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    assert {entry["name"] for entry in result["feature_groups"]} == {"all", "selected"}
    trained = cli("train", csv, "--recipe=seeds", "-o", tmp_path / "m.json", "--json")
    assert json.loads(trained.stdout)["cv_accuracy"] == scores["MLP"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--hidden=3,x", "whole numbers"),
        ("--hidden=9999", "1 to 256 units"),
        ("--bits=40", "from 2 to 16"),
        ("--grid=4", "rows and columns"),
        ("--features=size", "leave out --features"),
    ],
)
def test_bad_options_lose_nothing(cli, csv, tmp_path, option, message):
    old = tmp_path / "m.json"
    old.write_text("old")
    assert message in cli("train", csv, "-o", old, option, fails=True).stderr
    assert old.read_text() == "old"


def test_no_output_replaces_the_data_or_the_model(cli, csv, tmp_path):
    model = tmp_path / "m.json"
    assert "would be lost" in cli("train", csv, "-o", csv, fails=True).stderr
    assert "would be lost" in cli("train", csv, "-o", model, "--report", csv, fails=True).stderr
    assert "its own name" in cli("train", csv, "-o", model, "--report", model, fails=True).stderr


@pytest.mark.parametrize(
    ("option", "least"), [("--seed=0", 0.93), ("--recipe=seeds", 0.93), ("--grid=4x4", 0.90)]
)
def test_accuracy_on_the_seeds_table(cli, data, tmp_path, option, least):
    table = data / "seeds-uci" / "seeds_dataset.txt"
    result = json.loads(cli("train", table, "-o", tmp_path / "m.json", option, "--json").stdout)
    assert result["cv_accuracy"] >= least
    assert abs(result["cv_accuracy"] - result["cv_accuracy_float"]) <= 0.005
    assert result["cv_unknown"] <= 0.02 and result["warnings"] == []
