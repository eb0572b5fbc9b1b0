import csv
import io

import numpy as np
import pytest

from grainsort.vision.annotate import annotate, colours_of
from vision.trays import blank, draw, measure, save, spread

TRAY = draw(spread(blank()), 798, 500)


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_row_for_each_object(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(TRAY, tmp_path / "=1+1, 100%.png")
    result = cli("measure", "=1+1, 100%.png")
    rows = rows_of(result)
    assert list(rows[0])[:8] == ["source", "item", "status", "x", "y", "area", "length", "width"]
    assert [row["status"] for row in rows] == ["kernel"] * 12 + ["border"]
    assert (rows[1]["source"], rows[1]["item"]) == ("'=1+1, 100%.png", "2")
    assert float(rows[1]["x"]) == pytest.approx(200, abs=0.5)
    assert float(rows[1]["red"]) == pytest.approx(200, abs=8)
    assert "Scale: unknown" in result.stderr


def test_millimetres_come_from_the_tag_or_the_option(cli, tmp_path):
    scan, photo = save(TRAY, tmp_path / "a.png", dpi=(254, 254)), save(TRAY, tmp_path / "b.png")
    result = cli("measure", scan, photo)
    first, last = rows_of(result)[0], rows_of(result)[-1]
    assert float(first["length_mm"]) == pytest.approx(float(first["length"]) / 10, rel=1e-3)
    assert float(first["area_mm2"]) == pytest.approx(float(first["area"]) / 100, rel=1e-3)
    assert (last["length_mm"], "254 dpi" in result.stderr) == ("", True)
    assert rows_of(cli("measure", scan, "--dpi", 127))[0]["dpi"] == "127"


def test_pictures_of_one_name_are_each_annotated(cli, tmp_path):
    for name in ("a/1.png", "b/1.png", "b/1.bmp"):
        save(TRAY, tmp_path / "in" / name)
    cli("measure", tmp_path / "in", "--annotate", tmp_path / "out", "--steps")
    made = [path.name for path in (tmp_path / "out").iterdir()]
    assert (len(made), sum("step" in name for name in made)) == (12, 9)


def test_a_broken_picture_leaves_no_output(cli, tmp_path):
    save(TRAY, tmp_path / "in" / "1.jpg")
    broken = save(TRAY, tmp_path / "in" / "2.jpg")
    broken.write_bytes(broken.read_bytes()[:4000])
    result = cli("measure", tmp_path / "in", "--annotate", tmp_path / "out", fails=True)
    assert "2.jpg: the picture is cut off" in result.stderr
    assert (result.stdout, (tmp_path / "out").exists()) == ("", False)


@pytest.mark.parametrize("option", [("--dpi", "0"), ("--dpi", "nan"), ("--features", "taste")])
def test_bad_options_are_named(cli, tmp_path, option):
    assert option[1] in cli("measure", save(TRAY, tmp_path / "a.png"), *option, fails=True).stderr


def test_outlines_take_their_class_colour_and_a_legend_is_added():
    found = measure(TRAY)
    names = ["soft", "hard"] * 6 + ["border"]
    drawn = annotate(TRAY, found, names)
    assert drawn.shape[0] > TRAY.shape[0]
    for outline, name in zip(found.outlines, names, strict=True):
        x, y = outline[0]
        assert np.abs(drawn[y, x].astype(int) - colours_of(names)[name]).max() < 30
