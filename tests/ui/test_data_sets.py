"""What a data set's files mean, as they are added, renamed and removed."""

import numpy as np
import pytest

from grainsort.ui.data_sets import DataSet
from ui.workbench import opened, save_video


def named(names):
    return {name: name.encode() for name in names.split()}


def held(bench, data):
    files = bench.root / data / "files"
    return sorted(str(path.relative_to(files)) for path in files.rglob("*") if path.is_file())


def edit(bench, data, action, status=200, **asked):
    return bench.post(f"{data}/edit/{action}", status, **asked)


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ("a/1.png b/1.png", "."),
        ("set/a/1.png set/b/1.png set/groups.tsv", "set"),
        ("zip/set/a/1.png zip/set/b/1.png zip/set/cover.png", "zip/set"),
        ("a/1.png", "."),
        ("a/1.png groups.tsv", "."),
        ("set/table.csv", "set/table.csv"),
        ("table.csv groups.tsv", "table.csv"),
        ("set/table.arff set/README.txt set/paper.pdf set/LICENSE", "set/table.arff"),
        ("table README.md", "table"),
        ("lots.csv", "lots.csv"),
        ("set/train/a/1.png set/train/b/1.png set/val/a/1.png", "set"),
        ("set/images/1.png set/images/2.png set/labels.csv", "set/labels.csv"),
        ("train/1.png test/2.png train.csv test.csv", "train.csv"),
    ],
)
def test_the_data_is_found_however_it_was_dropped(bench, files, source):
    key = bench.upload("data", named(files)).removeprefix("data/")
    data = DataSet(bench.app.extensions["workspace"].item("data", key))
    assert data.name_of(data.source()) == source


@pytest.mark.parametrize(
    ("first", "more", "classes"),
    [
        ("rice/a/1.png rice/b/1.png", "b/2.png", {"a": 1, "b": 2}),
        ("rice/a/1.png rice/b/1.png", "c/1.png", {"a": 1, "b": 1, "c": 1}),
        ("rice/a/1.png rice/b/1.png", "b/1.png", {"a": 1, "b": 2}),
        ("rice/a/1.png rice/b/1.png", "rice/a/1.png rice/b/1.png", {"a": 1, "b": 1}),
        ("rice/a/1.png rice/b/1.png", "b/day1/2.png b/day2/2.png", {"a": 1, "b": 3}),
        ("a/1.png b/1.png", "new/more/a/2.png new/more/c/1.png", {"a": 2, "b": 1, "c": 1}),
        ("a/1.png", "b/1.png", {"a": 1, "b": 1}),
        ("set/train/a/1.png set/test/a/2.png", "b/1.png", {"a": 2, "b": 1}),
        ("set/train/a/1.png set/test/a/2.png", "new/test/b/1.png", {"a": 2, "b": 1}),
        ("a/train/1.png a/test/2.png b/train/1.png", "b/3.png", {"a": 2, "b": 2}),
    ],
)
def test_added_folders_join_the_classes(bench, first, more, classes):
    bench.add(data := bench.upload("data", named(first)), named(more))
    assert bench.classes(data) == classes


def test_added_test_pictures_never_become_training_pictures(bench):
    data = bench.upload("data", named("set/train/a/1.png set/test/a/2.png"))
    bench.add(data, named("new/test/b/1.png"))
    assert "set/test/b/1.png" in held(bench, data)
    data = bench.upload("data", named("a/1.png b/1.png"))
    upload = bench.begin(named("test/a/2.png"))
    assert "test folders" in bench.post(f"{upload}/data", 400, count=1, into=data[5:])["error"]


def test_classes_are_renamed_swapped_merged_split_and_removed_with_no_picture_lost(bench):
    data = bench.upload("data", named("a/1.png b/1.png b/2.png rice/a/3.png rice/d/4.png"))
    edit(bench, data, "split", label="rice")
    assert bench.classes(data) == {"a": 2, "b": 2, "d": 1}
    edit(bench, data, "rename", classes={"a": "d", "d": "a"})
    assert bench.classes(data) == {"a": 1, "b": 2, "d": 2}
    edit(bench, data, "rename", classes={"b": " long ", "d": "long"})
    assert bench.classes(data) == {"a": 1, "long": 4}
    edit(bench, data, "move", names=["long/2.png"], label="a")
    edit(bench, data, "remove_files", names=["a/4.png"])
    assert bench.classes(data) == {"a": 1, "long": 3}
    edit(bench, data, "remove_classes", names=["long"])
    assert held(bench, data) == ["a/2.png"]


def test_a_renamed_class_keeps_its_splits(bench):
    data = bench.upload("data", named("train/a/1.png train/b/1.png test/a/2.png"))
    edit(bench, data, "rename", classes={"a": "c"})
    assert held(bench, data) == ["test/c/2.png", "train/b/1.png", "train/c/1.png"]


@pytest.mark.parametrize("name", ["", "..", "../x", ".hidden", "x" * 99, "Unknown"])
def test_a_bad_class_name_changes_nothing(bench, name):
    data = bench.upload("data", named("a/1.png b/1.png"))
    edit(bench, data, "rename", 400, classes={"a": "c", "b": name})
    edit(bench, data, "remove_files", 400, names=["a/1.png", "../about.json"])
    assert held(bench, data) == ["a/1.png", "b/1.png"]


def test_a_table_stays_chosen_until_it_is_replaced(bench):
    def table():
        return bench.get(data)["contents"]["table"]

    data = bench.upload("data", named("seeds.csv"))
    bench.add(data, named("other.csv README.txt"))
    assert table() == "seeds.csv"
    for version in 2, 3:
        bench.add(data, {"seeds.csv": b"version %d" % version})
        assert table() == f"seeds ({version}).csv"
    edit(bench, data, "table", names=["other.csv"])
    assert table() == "other.csv"
    edit(bench, data, "remove_files", names=["other.csv"])
    assert table() is None  # three versions are left, and none is guessed


def test_a_table_trains_beside_other_files_with_merged_classes(bench):
    rows = np.random.default_rng(0).normal(np.arange(60) % 3 * 5, 1, (2, 60)).T
    table = "x,y,class\n" + "".join(f"{x},{y},{'abc'[k % 3]}\n" for k, (x, y) in enumerate(rows))
    data = bench.upload("data", {"set/t.csv": table.encode(), **named("set/README groups.tsv")})
    edit(bench, data, "rename", classes={"a": "ab", "b": "ab"})
    model = bench.work(data, "train", hidden="0")["result"]["model"]
    assert bench.get(f"models/{model}")["classes"] == ["ab", "c"]


def test_good_product_is_captured_from_a_video(bench, tmp_path):
    save_video(tmp_path / "a.avi", kernels=12)
    clip = bench.upload("clips", {"a.avi": (tmp_path / "a.avi").read_bytes()})
    data = f"data/{bench.post('data', purpose='good')['key']}"
    assert bench.classes(data) == {}
    bench.work(data, "capture", source="clip", clip=clip[6:], kernels="5", advance="-40")
    assert bench.classes(data) == {"good": 5}


def test_a_job_that_the_workbench_s_end_cut_off_says_so_and_keeps_its_form(tmp_path):
    with opened(tmp_path) as bench:
        data = f"data/{bench.post('data', task='durum', form={'dpi': '300'})['key']}"
    with opened(tmp_path) as bench:
        assert "ended during this job" in bench.ended(data, "failed")["error"]
        assert bench.get(data)["forms"] == {"durum": {"dpi": "300"}} and bench.classes(data) == {}
