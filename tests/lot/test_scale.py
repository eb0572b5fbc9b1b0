"""Input that was not scaled or measured as the model's training data was."""

import csv
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from grainsort.runtime import Model

STORED = Path(__file__).parents[1] / "released" / "stored"
TAGGED = STORED / "synthetic-strip.png"  # at 150 dpi, like the models
LINE, PICTURES = STORED / "line-bright.json", STORED / "pictures.json"


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Image.open(TAGGED) as strip:
        Image.fromarray(np.asarray(strip)).save("untagged.png")
        strip.resize((2 * strip.width, 2 * strip.height)).save("double.png", dpi=(300, 300))


def without_scale(path):
    model = Model.load(path)
    replace(model, imaging=replace(model.imaging, dpi=None)).save("unscaled.json")
    return "unscaled.json"


def run(cli, command, model, picture, *options, fails=False):
    if command == "evaluate":
        Path("labelled/starchy").mkdir(parents=True, exist_ok=True)
        picture = Path(shutil.copy(picture, "labelled/starchy/scan.png")).parents[1]
    source = ("--source", picture) if command == "sort" else (picture,)
    result = cli(command, model, *source, *options, "--json", fails=fails)
    if fails:
        return result.stderr
    return json.loads(result.stdout)["confusion" if command == "evaluate" else "counts"]


@pytest.mark.parametrize("command", ["classify", "evaluate", "sort"])
def test_a_scale_on_one_side_only_is_asked_for(cli, command):
    assert "--dpi 150" in run(cli, command, LINE, "untagged.png", fails=True)
    right = run(cli, command, LINE, TAGGED)
    assert run(cli, command, LINE, "untagged.png", "--dpi", 150) == right

    unscaled = without_scale(LINE)
    assert "--model-dpi" in run(cli, command, unscaled, "double.png", fails=True)
    assert "--model-dpi" in run(cli, command, unscaled, "untagged.png", "--dpi", 99, fails=True)
    assert run(cli, command, unscaled, "double.png", "--model-dpi", 150) == right
    assert run(cli, command, unscaled, "untagged.png") == right
    assert "has a scale" in run(cli, command, LINE, TAGGED, "--model-dpi", 300, fails=True)


def test_features_without_size_need_no_scale(cli):
    model = STORED / "line-histogram.json"
    assert run(cli, "classify", model, "untagged.png") == run(cli, "classify", model, TAGGED)


def test_a_stray_tag_is_ignored_as_in_training(cli):
    Path("scans").mkdir()
    for number, picture in enumerate([TAGGED] + ["untagged.png"] * 4):
        shutil.copy(picture, f"scans/{number}.png")
    assert sum(run(cli, "classify", without_scale(LINE), "scans").values()) == 5 * 8


def test_a_video_needs_its_scale_where_size_separates_the_classes(cli):
    frame = cv2.imread("untagged.png")
    video = cv2.VideoWriter("belt.avi", cv2.VideoWriter_fourcc(*"MJPG"), 25, frame.shape[1::-1])
    video.write(frame)
    video.release()
    assert sum(run(cli, "sort", LINE, "belt.avi").values()) == 8

    model = Model.load(LINE)
    means = model.training.class_means.copy()
    means[0, model.features.index("stream_length")] *= 0.75
    replace(model, training=replace(model.training, class_means=means)).save("sizes.json")
    assert "--dpi 150" in run(cli, "sort", "sizes.json", "belt.avi", fails=True)


def classes_and_margins(result):
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    return [row["class"] for row in rows], [int(row["margin"] or 0) for row in rows]


@pytest.mark.parametrize("model", [LINE, PICTURES])
@pytest.mark.parametrize("picture", [TAGGED, "double.png"])
def test_a_table_measured_as_the_model_does_reads_as_its_picture(cli, model, picture):
    cli("measure", picture, "--model", model, "-o", "table.csv")
    direct, table = (classes_and_margins(cli("classify", model, x)) for x in (picture, "table.csv"))
    assert table[0] == direct[0] and table[1] == pytest.approx(direct[1], rel=0.02)


@pytest.mark.parametrize(
    ("model", "picture", "features", "message"),
    [
        (LINE, TAGGED, "stream,histogram", "outlined in another way"),
        (STORED / "line-histogram.json", TAGGED, "stream,histogram", "outlined in another way"),
        (PICTURES, TAGGED, "size,colour,texture,chords", "outlined in another way"),
        (PICTURES, "double.png", "size,colour,texture", "measured at 300 dpi"),
        (PICTURES, "untagged.png", "size,colour,texture", "--dpi 150"),
    ],
)
def test_a_table_measured_in_another_way_is_refused(cli, model, picture, features, message):
    cli("measure", picture, "--features", features, "-o", "table.csv")
    assert message in cli("classify", model, "table.csv", fails=True).stderr


def test_a_model_of_a_measured_table_remembers_how_that_was_measured(cli):
    header, *rows = cli("measure", TAGGED, "--features", "stream").stdout.splitlines()
    labelled = [f"{row},{'ab'[index % 2]}" for index, row in enumerate(rows)]
    Path("table.csv").write_text("\n".join([f"{header},kind", *labelled]))
    cli("train", "table.csv", "--hidden", 0, "-o", "model.json")
    cli("evaluate", "model.json", "table.csv")
    cli("measure", "double.png", "--features", "stream", "-o", "double.csv")
    assert "at 300 dpi" in cli("classify", "model.json", "double.csv", fails=True).stderr
