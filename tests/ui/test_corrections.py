"""A kernel has one label, however it was corrected."""

import shutil
from collections import Counter

import pytest

from grainsort import training
from grainsort.ui.corrected_samples import with_corrections
from grainsort.ui.data_sets import DataSet
from ui.workbench import files_in, opened

SIZES = training.Options(features=("size",))


@pytest.fixture(scope="module")
def graded(tmp_path_factory, model_file, durum, tray):
    """A workspace with two lots of the same files: a tray, and a training scan of vitreous."""
    scan = min((durum / "vitreous").glob("*.png"))
    with opened(folder := tmp_path_factory.mktemp("graded")) as bench:
        model = bench.add_model(model_file)
        lot = bench.upload("lots", {"1.png": tray.read_bytes(), "2.png": scan.read_bytes()})
        bench.work(lot, "grade", model=model)
        bench.ended(again := f"lots/{bench.post(f'{lot}/again', model=model)['key']}")
    return folder, lot, again


@pytest.fixture
def bench(graded, tmp_path):
    with opened(shutil.copytree(graded[0], tmp_path / "workspace")) as bench:
        yield bench


def correct(bench, lot, scan, label):
    """The first vitreous kernel."""
    kernels = bench.get(f"{lot}/scans/{scan}")["objects"]
    item = next(kernel["item"] for kernel in kernels if kernel["outcome"] == "vitreous")
    bench.send("PUT", f"{lot}/scans/{scan}/kernels/{item}", json={"label": label})


def corrected(bench, lot, scan):
    return [k["corrected"] for k in bench.get(f"{lot}/scans/{scan}")["objects"] if "corrected" in k]


def change_in_labels(bench, data):
    workspace = bench.app.extensions["workspace"]
    data = DataSet(workspace.item("data", data.removeprefix("data/")))
    before = training.load(data.root, SIZES)
    change = Counter(with_corrections(workspace, data, before)[0].labels)
    change.subtract(before.labels)
    return {label: count for label, count in change.items() if count}


def test_a_kernel_corrected_in_two_lots_has_one_label(bench, graded, durum):
    _, lot, again = graded
    data = bench.upload("data", files_in(durum))
    for each in lot, again:
        correct(bench, each, 0, "starchy")
    assert corrected(bench, lot, 0) == corrected(bench, again, 0) == ["starchy"]
    assert change_in_labels(bench, data) == {"starchy": 1}
    correct(bench, lot, 0, "vitreous")
    assert corrected(bench, again, 0) == bench.get(data)["corrections"] == []


def test_a_corrected_training_kernel_changes_its_label_and_follows_a_renaming(bench, graded, durum):
    data = bench.upload("data", files_in(durum))
    correct(bench, graded[1], 1, "starchy")
    bench.post(f"{data}/edit/rename", classes={"starchy": "floury"})
    assert change_in_labels(bench, data) == {"floury": 1, "vitreous": -1}


def test_a_lot_names_only_data_sets_that_would_learn_from_it(bench, graded, durum):
    bench.upload("data", {"starchy/1.png": b"?", "oats/1.png": b"?"}, "others")
    bench.upload("data", files_in(durum), "drawn", synthetic=True)
    bench.upload("data", files_in(durum), "good", purpose="good")
    assert bench.get(graded[1])["learners"] == {}
    bench.upload("data", files_in(durum), "durum")
    assert bench.get(graded[1])["learners"] == {"starchy": ["durum"], "vitreous": ["durum"]}


def test_training_after_a_failed_check_still_learns_the_corrections(bench, graded, durum):
    correct(bench, graded[1], 0, "starchy")
    data = bench.upload("data", files_in(durum))
    bench.work(data, "preview", "failed", dpi="many")
    assert [scan["count"] for scan in bench.get(data)["corrections"]] == [1]
    model = bench.work(data, "train", features="size", hidden="0")["result"]["model"]
    assert bench.get(f"models/{model}")["corrected"] == 1


@pytest.mark.long
def test_a_kernel_that_was_cut_out_for_a_group_changes_its_label(bench, graded, tray):
    data = bench.upload("data", {"tray.png": tray.read_bytes(), "cut.png": b"?"}, purpose="mixed")
    bench.work(data, "explore", "failed")
    bench.send("DELETE", f"{data}/bad_picture")
    assert bench.get(data)["left_out"] == ["cut.png"]
    bench.work(data, "explore", most_groups="2")
    assert "no name yet" in bench.work(data, "train", "failed")["error"]
    bench.post(f"{data}/edit/rename", classes={"group-01": "vitreous", "group-02": "vitreous"})
    bench.add(data, {"starchy/other.png": (bench.root / graded[1] / "files/2.png").read_bytes()})
    correct(bench, graded[1], 0, "starchy")
    assert change_in_labels(bench, data) == {"starchy": 1, "vitreous": -1}
