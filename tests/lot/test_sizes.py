"""Shares by area, and broken kernels by length."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from grainsort.lot.assessment import assess
from grainsort.lot.brokens import find_brokens
from grainsort.lot.shares import Mixture
from grainsort.lot.tally import Tally, area_sums
from grainsort.program import Results, Scaling
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import png_bytes

STORED = Path(__file__).parents[1] / "released" / "stored"


def test_a_tray_s_shares_by_area_and_its_brokens(cli, model, tmp_path):
    """Twelve whole red kernels, four red halves, and four green kernels of twice the area."""
    red, green = (200, 120, 120), (120, 200, 120)
    kernels = [((12, 40), red)] * 12 + [((12, 20), red)] * 4 + [((24, 40), green)] * 4
    rgb = np.zeros((260, 800, 3), np.uint8)
    for i, (axes, colour) in enumerate(kernels):
        cv2.ellipse(rgb, (60 + 75 * (i % 10), 70 + 120 * (i // 10)), axes, 0, 0, 360, colour, -1)
    (tmp_path / "tray.png").write_bytes(png_bytes(rgb))
    replace(
        model,
        features=("red", "green", "blue", "blue_share"),
        imaging=Imaging(("colour",)),
        scaling=Scaling(np.array([120.0, 120, 100, 0]), np.full(4, 200.0)),
        training=replace(model.training, class_deviations=np.full((2, 4), 1000.0)),
    ).save(tmp_path / "colour.json")

    command = "classify", tmp_path / "colour.json", tmp_path / "tray.png"
    result = json.loads(cli(*command, "--json", "--report", tmp_path / "lot.html").stdout)
    assert result["shares"]["starchy"]["estimate"] == pytest.approx(4 / 20)
    assert result["shares_by_area"]["starchy"]["estimate"] == pytest.approx(8 / 22, abs=0.01)
    brokens = result["brokens"]
    assert (brokens["count"], brokens["share"]["estimate"]) == (4, pytest.approx(0.2))
    assert brokens["share_by_area"]["estimate"] == pytest.approx(2 / 22, abs=0.005)
    for text in cli(*command).stderr, (tmp_path / "lot.html").read_text():
        assert "by area" in text and "Broken, by length" in text


def test_the_line_gives_shares_by_area(cli, tmp_path):
    rows = np.genfromtxt(STORED / "line-bright-sorted.csv", None, delimiter=",", names=True)
    areas = {name: rows["area"][rows["class"] == name].sum() for name in ("starchy", "vitreous")}
    content = json.loads((STORED / "line-bright.json").read_text())
    content["training"].update(confusion=[[900, 0], [0, 900]], unknown=[[0, 0], [0, 0]])
    (tmp_path / "exact.json").write_text(json.dumps(content))
    options = "--source", STORED / "synthetic-strip.png", "--record", tmp_path / "runs", "--json"
    shares = json.loads(cli("sort", tmp_path / "exact.json", *options).stdout)["shares_by_area"]
    assert shares["starchy"]["estimate"] == pytest.approx(areas["starchy"] / sum(areas.values()))


def test_a_limit_by_mass_is_judged_by_area(model):
    """Pieces are 8 % of the count and under 3 % of the area, and the limit is 6 %."""
    outcomes = np.repeat([0, 1], [9200, 800])
    areas = area_sums(outcomes, np.where(outcomes, 1.0, 3.0), 3)
    durum = replace(model, classes=("durum", "broken"))
    by_count = Tally(np.bincount(outcomes))
    grades = [assess(durum, t).grades[0] for t in (by_count, replace(by_count, areas=areas))]
    assert [(result.basis, result.grade) for result in grades] == [
        ("count", "over the limit"),
        ("area", "within the limit"),
    ]


@pytest.mark.parametrize("ratio", [0.3, 3])
def test_intervals_by_area_cover_the_truth(ratio):
    rng, rates = np.random.default_rng(0), np.array([[0.9, 0.1], [0.1, 0.9]])
    truth, covered = 0.2 * ratio / (0.8 + 0.2 * ratio), 0
    for _ in range(200):
        true = rng.random(400) < 0.2
        given = (true ^ (rng.random(400) < 0.1)).astype(np.intp)
        areas = area_sums(given, np.where(true, ratio, 1) * rng.lognormal(0, 0.2, 400), 2)
        confusion = np.array([rng.multinomial(300, row) for row in rates])
        share = Mixture(np.bincount(given), confusion, areas=areas).shares()[1]
        covered += share.low <= truth <= share.high
    assert covered >= 184


def brokens_of(model, *kinds):
    """Each kind is a count of kernels, their length, their best class, and 1 if unknown."""
    counts, *columns = zip(*kinds, strict=True)
    lengths, best, flags = (np.repeat(column, counts) for column in columns)
    sized = replace(model, features=("length", "x1", "x2", "x3"))
    return find_brokens(sized, Results(best, None, None, flags), lengths, None)


def test_a_short_variety_is_not_broken(model):
    found = brokens_of(model, (500, 9.0, 0, 0), (450, 5.0, 1, 0), (50, 3.0, 1, 1))
    assert found.count == 50 and found.share.high < 0.07


def test_a_piece_that_may_be_a_short_kernel_widens_the_interval(model):
    found = brokens_of(model, (450, 9.0, 0, 0), (450, 5.0, 1, 0), (100, 5.0, 1, 1))
    assert found.share.low == 0 and found.share.high > 0.1


def test_a_class_of_brokens_is_measured_against_the_whole_kernels(model):
    named = replace(model, classes=("whole", "Broken rice"))
    assert brokens_of(named, (70, 9.0, 0, 0), (30, 5.0, 1, 0)).count == 30
    assert brokens_of(named, (5, 9.0, 0, 0), (95, 5.0, 1, 0)) is None
