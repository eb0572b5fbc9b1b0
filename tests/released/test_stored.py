"""What commit 4914561 stored opens whole, and gives the records that it gave then."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from grainsort.runtime import Model
from ui.workbench import opened

STORED = Path(__file__).with_name("stored")
STRIP = "synthetic-strip.png"
TABLE_MODELS = ("mlp", "som", "anfis")
LINE_MODELS = ("line-bright", "line-dark", "line-histogram")
RECORDS = {"data": "preview", "models": "train", "lots": "grade", "runs": "run"}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def assert_holds(now, then):
    """Today may add keys and columns, and may not change or drop any."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


def strip_for(model):
    if model == "line-dark":
        with Image.open(STRIP) as strip:
            ImageOps.invert(strip).save(STRIP, dpi=strip.info["dpi"])
    return STRIP


@pytest.mark.parametrize("model", [*TABLE_MODELS, "pictures", *LINE_MODELS])
def test_a_model_loses_nothing_when_it_is_saved_again(model):
    Model.load(f"{model}.json").save("again.json")
    now, then = (json.loads(Path(name).read_text()) for name in ("again.json", f"{model}.json"))
    assert (then.pop("version"), now["version"]) == (1, 2)
    if detection := (then["imaging"] or {}).get("detection"):
        # The colour table that replaces the threshold finds the same pixels.
        rgb = np.random.default_rng(0).integers(0, 256, (200_000, 3), np.uint8)
        brighter = (rgb @ [77, 150, 29] + 128) // 256 > detection.pop("threshold")
        found = Model.load("again.json").imaging.detection.colours.levels(rgb) > 0
        assert (found == (brighter != detection.pop("dark_objects"))).all()
    assert_holds(now, then)


@pytest.mark.parametrize("model", [*TABLE_MODELS, *LINE_MODELS[:2]])
def test_classify_gives_the_same_rows(cli, model):
    source = "synthetic-table.csv" if model in TABLE_MODELS else strip_for(model)
    cli("classify", f"{model}.json", source, "-o", "now.csv")
    assert_holds(rows_of("now.csv"), rows_of(f"{model}-classified.csv"))


@pytest.mark.parametrize("model", ["pictures", "line-histogram"])
def test_segmented_kernels_keep_their_classes(cli, model):
    """Better outlines may move a score a little, so the scores are checked on the table below."""
    cli("classify", f"{model}.json", STRIP, "-o", "now.csv")
    now, then = rows_of("now.csv"), rows_of(f"{model}-classified.csv")
    assert [row["class"] for row in now] == [row["class"] for row in then]


def test_a_measured_table_gives_the_same_rows(cli):
    cli("classify", "pictures.json", "pictures-measured.csv", "-o", "now.csv")
    assert_holds(rows_of("now.csv"), rows_of("pictures-table-classified.csv"))


@pytest.mark.parametrize("model", LINE_MODELS)
def test_sort_gives_the_same_rows(cli, model):
    source = strip_for(model)
    cli("sort", f"{model}.json", "--source", source, "--reject", "starchy", "-o", "now.csv")
    assert_holds(rows_of("now.csv"), rows_of(f"{model}-sorted.csv"))


def test_references_correct_alike_and_a_run_adds_to_the_old_files(cli):
    rows, record = rows_of("references-sorted.csv"), Path("runs.jsonl").read_text()
    options = "--references", "references.json", "--record", "runs.jsonl", "--reject", "starchy"
    cli("sort", "line-bright.json", "--source", STRIP, *options, "-o", "references-sorted.csv")
    assert_holds(rows_of("references-sorted.csv"), rows * 2)

    longer = Path("runs.jsonl").read_text()
    assert longer.startswith(record)
    now, then = (json.loads(text.splitlines()[-1]) for text in (longer, record))
    assert {*then} <= {*now}
    for key in "event", "total", "counts", "ejected":
        assert now[key] == then[key]


def test_a_grades_file_still_grades(cli):
    result = cli("classify", "line-bright.json", STRIP, "--grades", "grades.json", "--json")
    (grade,) = (g for g in json.loads(result.stdout)["grades"] if g["standard"] == "Mill contract")
    assert grade["classes"] == ["starchy"] and "standard" in grade["possible"]


def test_a_workspace_shows_all_that_it_held():
    with opened(Path("workspace")) as bench:
        listed = bench.get("workspace")
        for shelf, record in RECORDS.items():
            (folder,) = (STORED / "workspace" / shelf).iterdir()
            assert [item["key"] for item in listed[shelf]] == [folder.name]
            shown = bench.get(f"{shelf}/{folder.name}")
            assert_holds(shown, json.loads((folder / "about.json").read_text()))
            assert_holds(shown[record], json.loads((folder / f"{record}.json").read_text()))
            for name in "model.json", "kernels.csv", "report.html", "record.jsonl":
                if (folder / name).exists():
                    sent = bench.send("GET", f"{shelf}/{folder.name}/download/{name}")
                    assert sent.data == (folder / name).read_bytes()
        kernels = bench.get(f"lots/{listed['lots'][0]['key']}/scans/0")["objects"]
        assert [kernel["corrected"] for kernel in kernels if "corrected" in kernel] == ["starchy"]


def test_a_workspace_s_data_and_correction_still_train():
    with opened(Path("workspace")) as bench:
        listed = bench.get("workspace")
        form = {"dpi": "100", "hidden": "0", "features": "size", "corrections": True}
        job = bench.work(f"data/{listed['data'][0]['key']}", "train", **form)
        model = bench.get(f"models/{job['result']['model']}")
        assert (model["corrected"], model["samples"]) == (1, listed["models"][0]["samples"] + 1)
