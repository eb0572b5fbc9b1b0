import json

import numpy as np
import pytest

from grainsort.models.grouping import group_rows
from grainsort.runtime import Model
from grainsort.vision.isolation import isolated
from grainsort.vision.pictures import read_picture
from vision.trays import blank, draw, measure, noisy, save

PALE, RED = (220, 200, 150), (170, 70, 50)


def scan(seed):
    """Six long pale kernels and six short red ones, close together."""
    rgb, rng = blank((20, 30, 90), 260, 300), np.random.default_rng(seed)
    for k in range(12):
        length, colour = (rng.integers(52, 58), PALE) if k % 2 else (rng.integers(38, 44), RED)
        draw(rgb, 45 + 64 * (k % 4), 90 + 36 * (k // 4), int(length), 26, colour=colour)
    return noisy(rgb, 2)


@pytest.fixture
def lot(tmp_path):
    for seed in range(2):
        (folder := tmp_path / "lot" / str(seed)).mkdir(parents=True)
        save(scan(seed), folder / "<b>scan.png", dpi=(300, 300))
    return tmp_path / "lot"


def test_scans_become_folders_that_are_renamed_and_trained_on(cli, lot, tmp_path):
    out = tmp_path / "groups"
    summary = json.loads(cli("explore", lot, "-o", out, "--json").stdout)
    assert (summary["total"], summary["groups"]) == (24, {"group-01": 12, "group-02": 12})
    assert len({file.name for file in out.glob("*/*")}) == 24  # though the scans share a name
    page = (out / "index.html").read_text(encoding="utf-8")
    assert page.count("<img") == 24 and "<b>" not in page and " mm" in page
    for folder in list(out.glob("group-*")):
        found = [measure(read_picture(file).rgb) for file in folder.iterdir()]
        assert all(each.statuses.tolist() == ["kernel"] for each in found)
        (is_long,) = {bool(each.length[0] > 48) for each in found}
        folder.rename(out / ("pale" if is_long else "red"))
    cli("train", out, "-o", tmp_path / "model.json", "--hidden", 2)
    model = Model.load(tmp_path / "model.json")
    assert (model.classes, model.imaging.dpi) == (("pale", "red"), 300)
    fresh = save(scan(5), tmp_path / "fresh.png", dpi=(300, 300))
    counts = json.loads(cli("classify", tmp_path / "model.json", fresh, "--json").stdout)["counts"]
    assert (counts["pale"], counts["red"]) == (6, 6)


def test_a_kernel_measures_the_same_alone_as_in_its_scan():
    whole = measure(rgb := scan(0))
    for row in range(len(whole)):
        alone = measure(isolated(rgb, whole, row))
        assert len(alone) == 1 and alone.area[0] == pytest.approx(whole.area[row], rel=0.02)


def test_pictures_of_one_kernel_are_copied_unless_they_need_a_scale(cli, tmp_path):
    (lot := tmp_path / "lot").mkdir()
    for k in range(8):
        save(draw(blank(rows=120, columns=120), 60, 60, 40 + 3 * k), lot / f"{k}.jpg")
    cli("explore", lot, lot / "0.jpg", "-o", tmp_path / "plain")
    copies = list((tmp_path / "plain").glob("*/*"))
    assert len(copies) == 8 and all(f.read_bytes() == (lot / f.name).read_bytes() for f in copies)
    cli("explore", lot, "-o", tmp_path / "scaled", "--dpi", 600)
    assert {read_picture(file).dpi for file in (tmp_path / "scaled").glob("*/*")} == {600}


def test_nothing_is_overwritten_or_half_written(cli, lot, tmp_path):
    assert "not an empty folder" in cli("explore", lot / "0", "-o", lot / "1", fails=True).stderr
    assert "inside the lot" in cli("explore", lot, "-o", lot / "groups", fails=True).stderr
    (lot / "cut.png").write_bytes((lot / "0" / "<b>scan.png").read_bytes()[:2000])
    assert "cut.png" in cli("explore", lot, "-o", tmp_path / "groups", fails=True).stderr
    assert list(tmp_path.iterdir()) == [lot]


def test_the_order_of_kernels_plays_no_part():
    rng = np.random.default_rng(0)
    features, order = rng.normal(size=(200, 4)), rng.permutation(200)
    assert np.array_equal(group_rows(features, 6)[0][order], group_rows(features[order], 6)[0])
    assert not group_rows(np.ones((9, 3)), 4)[0].any()
