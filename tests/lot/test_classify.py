import csv
import io
import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from grainsort.lot.assessment import assess, terms_for
from grainsort.lot.tally import Tally
from grainsort.program import Scaling
from grainsort.report.lot import lot_page
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import png_bytes


@pytest.fixture
def lot(cli, model_file):
    return lambda *arguments: json.loads(cli("classify", model_file, *arguments, "--json").stdout)


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_row_for_each_kernel_in_order(cli, model_file, table):
    rows = rows_of(cli("classify", model_file, table(2, 1, stones=1)))
    assert list(rows[0])[:5] == ["source", "item", "class", "best", "margin"]
    assert [row["class"] for row in rows] == ["vitreous", "vitreous", "starchy", "unknown"]
    assert [row["item"] for row in rows] == ["1", "2", "3", "4"]
    for row in rows:
        assert int(row["margin"]) == abs(int(row["score_vitreous"]) - int(row["score_starchy"]))


def test_shares_grade_weight_and_value(lot, table):
    result = lot(table(850, 150), "--mass", 42, "--price", "Vitreous=400", "--price", "starchy=300")
    assert result["counts"] == {"vitreous": 850, "starchy": 150, "unknown": 0, "clump": 0}
    assert result["shares"]["vitreous"]["estimate"] == pytest.approx(0.85)
    assert [grade["grade"] for grade in result["grades"]] == [
        "Hard Amber Durum",
        "within the limit",
    ]
    assert (result["total"], result["thousand_kernel_weight"]) == (1000, 42)
    assert result["value"]["low"] < result["value"]["estimate"] == pytest.approx(385)


def test_strangers_leave_a_grade_undecided(lot, table):
    result = lot(table(680, 120, stones=200))
    assert (result["saturated"], result["grades"][0]["grade"]) == (200, "undecided")
    assert result["shares"]["vitreous"]["estimate"] == pytest.approx(0.85)


def test_unknown_kernels_could_be_of_any_class(lot, table):
    shares = lot(table(0, 140, stones=70))["shares"]
    assert shares["vitreous"]["high"] > 70 / 210 and shares["starchy"]["low"] < 140 / 210


def test_the_usual_unknown_kernels_widen_nothing(model):
    usual = replace(model, training=replace(model.training, unknown=np.diag([100, 100])))
    shares = assess(usual, Tally(np.array([0, 950]), unknown=50)).shares
    assert shares["vitreous"].high < 0.01


def test_swapped_columns_are_named_and_give_no_shares(cli, data, tmp_path):
    """Only 33 rows become unknown, and a class of 70 kernels is counted as the other two."""
    seeds, model = data / "seeds-uci" / "seeds_dataset.txt", tmp_path / "seeds.json"
    cli("train", seeds, "-o", model)
    np.savetxt(tmp_path / "lot.txt", np.loadtxt(seeds)[:, [0, 1, 2, 6, 4, 5, 3, 7]], fmt="%g")
    result = json.loads(cli("classify", model, tmp_path / "lot.txt", "--json").stdout)
    assert not result["shares"] and "'feature_4' and 'feature_7'" in result["unlike_training"]
    assert "exchanged" in cli("evaluate", model, tmp_path / "lot.txt", fails=True).stderr


def test_a_crowded_tray_s_loose_kernels_do_not_speak_for_its_clumps(model):
    loose, crowded = (Tally(np.array([100, 0]), clump=5, in_clumps=n) for n in (20, 300))
    assert assess(model, loose).shares["starchy"].high < 0.04
    assert assess(model, crowded).shares["starchy"].high > 2 / 3


def test_a_heap_gets_no_thousand_kernel_weight(model):
    terms = terms_for(model, mass=4)
    loose, heap = (Tally(np.array([100 - n, 0]), clump=2, in_clumps=n) for n in (8, 40))
    assert assess(model, loose, terms).thousand_kernel_weight == 40
    withheld = assess(model, heap, terms)
    assert withheld.thousand_kernel_weight is None and "no weight" in withheld.warnings[0]


@pytest.mark.parametrize("counts", [(300, 0), (0, 300), (1, 0), (1, 0, 4), (100, 100, 120)])
def test_pure_tiny_and_dirty_lots_keep_their_shares(lot, table, counts):
    result = lot(table(*counts))
    assert result["shares"] and result["unlike_training"] is None


@pytest.mark.parametrize(("shift", "finding"), [(0.14, "deviations above"), (0.4, "unknown")])
def test_a_lot_unlike_the_training_data_gets_no_shares(lot, table, shift, finding):
    result = lot(table(100, 100, shift=shift))
    assert finding in result["unlike_training"]
    assert not result["shares"] and not result["grades"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--mass", "0"], "above 0"),
        (["--mass", "nan"], "above 0"),
        (["--price", "barley=1"], "one of vitreous, starchy"),
        (["--price", "starchy=1,250"], "plain number"),
        (["-o", "lot.csv"], "also an input"),
        (["--report", "model.json"], "also an input"),
        (["-o", "same", "--report", "same"], "its own name"),
    ],
)
def test_bad_options_lose_nothing(cli, model_file, table, monkeypatch, options, message):
    path = table(5, 5)
    monkeypatch.chdir(path.parent)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert message in cli("classify", model_file, path, *options, fails=True).stderr
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_evaluate_counts_strangers_apart(cli, model_file, table):
    path = table(30, 20, stones=4)
    path.write_text(path.read_text().replace("starchy", "vitreous", 5))
    result = json.loads(cli("evaluate", model_file, path, "--json").stdout)
    assert (result["samples"], result["accuracy"]) == (50, 0.9)
    assert (result["confusion"], result["strangers_unknown"]) == ([[30, 5], [0, 15]], 4)
    assert "90.0 %" in cli("evaluate", model_file, path).stdout
    assert "not the model's" in cli("evaluate", model_file, table(0, 0, 3), fails=True).stderr


def test_a_report_needs_only_counts(model):
    page = lot_page(assess(model, Tally(np.array([700, 300]), unknown=3)), "the line")
    assert "<strong>Amber Durum</strong>" in page


@pytest.fixture
def tray(tmp_path):
    """Four red kernels, two green ones, and one cut by the border."""
    rgb = np.zeros((200, 460, 3), np.uint8)
    for i, x in enumerate([60, 120, 180, 240, 300, 360, 455]):
        cv2.ellipse(
            rgb, (x, 100), (14, 30), 0, 0, 360, (200, 120, 120) if i < 4 else (120, 200, 120), -1
        )
    (path := tmp_path / '<img src=x onerror="a()">.png').write_bytes(png_bytes(rgb))
    return path


@pytest.fixture
def picture_model(model, tmp_path):
    replace(
        model,
        classes=("=1+1", "<script>alert(1)</script>"),
        features=("red", "green", "blue", "aspect"),
        imaging=Imaging(("size", "colour")),
        scaling=Scaling(np.array([120.0, 120, 100, 2]), np.full(4, 200.0)),
    ).save(tmp_path / "pictures.json")
    return tmp_path / "pictures.json"


def test_pictures_and_their_measured_table_agree(cli, picture_model, tray, tmp_path):
    direct = rows_of(cli("classify", picture_model, tray))
    assert [row["class"] for row in direct] == ["'=1+1"] * 4 + ["<script>alert(1)</script>"] * 2
    cli("measure", tray, "-o", tmp_path / "measured.csv")
    assert rows_of(cli("classify", picture_model, tmp_path / "measured.csv")) == direct


def test_the_report_is_whole_and_keeps_names_as_text(cli, picture_model, tray, tmp_path):
    options = "--report", tmp_path / "lot.html", "--mass", 0.28, "--json"
    options += "--dpi", 300, "--model-dpi", 300
    result = json.loads(cli("classify", picture_model, tray, *options).stdout)
    assert (result["total"], result["border"]) == (6, 1)
    assert result["thousand_kernel_weight"] == pytest.approx(40)
    page = (tmp_path / "lot.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<img src=x" not in page
    assert re.findall(r'<img src="(\w+)', page) == ["data"] * 7
    assert "Length, mm" in page and result["model"] in page


def test_a_bare_tray_has_no_shares(cli, picture_model, tmp_path):
    (tmp_path / "bare.png").write_bytes(png_bytes(np.zeros((99, 99, 3), np.uint8)))
    options = "--report", tmp_path / "lot.html", "--mass", 1, "--json"
    result = json.loads(cli("classify", picture_model, tmp_path / "bare.png", *options).stdout)
    assert (result["total"], result["shares"]) == (0, {})
