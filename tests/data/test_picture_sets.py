import json
import os
import shutil

import numpy as np
import pytest

from grainsort.data.load import load_for_model, load_labelled
from grainsort.data.picture_files import find_pictures
from grainsort.data.picture_sets import class_folders
from grainsort.data.table_format import TableFormat
from grainsort.errors import InputError
from grainsort.vision.annotate import annotate
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import png_bytes
from vision.trays import blank, save, spread

SIZE = Imaging(("size",))


def named(tmp_path, folders):
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "1.jpg").touch()
    found = class_folders(tmp_path)
    return {
        path.parent.relative_to(tmp_path).as_posix(): (label, found.splits.get(path))
        for path, label in found.labels.items()
    }, found.warnings


@pytest.mark.parametrize(
    "names",
    [
        ("train", "val", "test"),
        ("Training", "Validation", "Testing"),
        ("train_set", "valid", "Test set"),
        ("seg_train/seg_train", "dev", "seg_test/seg_test"),
        ("beans/train/images", "beans/val2017", "beans/holdout"),
    ],
)
def test_splits_are_known_under_their_usual_spellings(tmp_path, names):
    splits = zip(names, ("train", "val", "test"), strict=True)
    expected = {f"{name}/{label}": (label, split) for name, split in splits for label in "ab"}
    assert named(tmp_path, expected) == (expected, [])


@pytest.mark.parametrize(
    "expected",
    [
        {f"{label}/{split}": (label, split) for label in "ab" for split in ("train", "test")},
        {"test": ("test", None), "control": ("control", None)},
        {"durum/test 1": ("durum", None), "bread/test 2": ("bread", None)},
        {"train/a": ("a", "train"), "train/b/day 1": ("b", "train")},
    ],
    ids=["class first", "a class named test", "trials", "train alone"],
)
def test_other_arrangements(tmp_path, expected):
    assert named(tmp_path, expected) == (expected, [])


def test_pictures_without_a_class_are_left_out_by_name(tmp_path):
    found, (warning,) = named(tmp_path, ["train/a", "train/b", "test", "to_predict"])
    assert set(found) == {"train/a", "train/b"}
    assert "test/1.jpg" in warning and "to_predict/1.jpg" in warning


def test_a_class_folder_in_another_code_page_is_refused(tmp_path):
    with pytest.raises(InputError, match="not UTF-8; rename"):
        named(tmp_path, ["a", os.fsdecode("Кама".encode("cp1251"))])


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Twelve kernels a picture. The test split's labels are swapped, so it must score nothing."""
    folder = tmp_path_factory.mktemp("published")
    for step, split in enumerate(["train", "train", "val", "test"]):
        for label, zoom in ("small", 1.0), ("large", 1.4):
            label = {"small": "Large", "large": "Small"}[label] if split == "test" else label
            tray = spread(blank(rows=600, columns=900), zoom=zoom + [0, 0.1, 0.04, 0.06][step])
            save(tray, folder / split / label / f"{label[0].lower()}{step}.png")
    return folder


def test_val_and_test_are_scored_and_never_learnt(cli, published, tmp_path):
    options = "--features", "size", "--hidden", "0"
    model, page = tmp_path / "m.json", tmp_path / "page.html"
    found = json.loads(cli("train", published, *options, "-o", model, "--json").stdout)
    assert (found["classes"], found["samples"]) == (["large", "small"], 48)
    scores = {split: (s["samples"], s["accuracy"]) for split, s in found["held_out"].items()}
    assert scores == {"val": (24, 1), "test": (24, 0)}
    assert any("the test split scores 0.0 %" in warning for warning in found["warnings"])
    alone = cli("train", published / "train", *options, "-o", tmp_path / "alone.json", "--json")
    assert json.loads(alone.stdout)["identity"] == found["identity"]

    printed = cli("train", published, *options, "-o", model, "--report", page).stdout
    assert "The val split, 24 kernels never trained on:\n  fixed point  100.0 %" in printed
    assert "Test split<strong>0.0" in page.read_text()

    scored = json.loads(cli("evaluate", model, published, "--json").stdout)
    assert (scored["split"], scored["samples"], scored["accuracy"]) == ("test", 24, 0)
    assert "test split" in cli("evaluate", model, published).stdout
    on_sim, on_cpu = (
        cli("classify", model, published / "val", "--device", d) for d in ("sim", "cpu")
    )
    assert on_sim.stdout == on_cpu.stdout and on_cpu.stdout.count("\n") == 25


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file,label", "{split}/{label}/{name}.png,{label}"),
        ("", "{split}\\{label}\\{name}.PNG;{label}"),
        ("Sorte\tBild\tset", "{label}\t{name}.png\t{split}"),
        ("image_id,variety,subset", "{name},{label},{split}"),
        ("path,label", "C:/beans/{split}/{label}/{name}.png,{label}"),
    ],
)
def test_a_table_of_files_and_labels_reads_as_the_folders_do(published, header, row):
    rows = [
        row.format(split=p.parts[-3], label=p.parts[-2], name=p.stem)
        for p in find_pictures(published)
    ]
    (table := published / "labels.csv").write_text("\n".join([header, *rows]))
    listed, foldered = (load_labelled(path, imaging=SIZE) for path in (table, published))
    np.testing.assert_array_equal(listed.features, foldered.features)
    assert listed.labels.tolist() == foldered.labels.tolist()
    assert {split: len(s) for split, s in listed.held_out.items()} == {"val": 24, "test": 24}
    assert len(load_for_model([table], listed.names, SIZE, labelled=True)) == 24
    assert len(load_for_model([table], listed.names, SIZE)) == 96


def test_listed_pictures_take_codes_and_groups(published):
    (table := published / "coded.csv").write_text(
        "file,label,plate\nl0.png,0,1_12\ns0.png,1,1_12\nl1.png,0,11_2\ns1.png,1,11_2\n"
    )
    samples = load_labelled(table, imaging=SIZE, groups="plate")
    assert samples.labels[::12].tolist() == ["0", "1", "0", "1"]
    assert samples.groups[::24].tolist() == ["1_12", "11_2"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("l0.png,a\nnone.png,b", "row 3.*'none.png' is no picture"),
        ("l0.png,a\nlarge/s0.png,b", "row 3.*'large/s0.png' is no picture"),
        ("l0.png,a\nl0.png,b", "row 3 gives .* a second label"),
    ],
)
def test_a_list_that_does_not_fit_its_pictures_is_refused(published, rows, message):
    (table := published / "wrong.csv").write_text(f"file,label\n{rows}\n")
    with pytest.raises(InputError, match=message):
        load_labelled(table, imaging=SIZE)


def test_a_list_can_be_kept_to_its_own_folder(published, tmp_path):
    rows = [f"{published}/train/{label}/{label[0]}0.png,{label}" for label in ("large", "small")]
    (table := tmp_path / "elsewhere.csv").write_text("\n".join(rows))
    assert len(load_labelled(table, imaging=SIZE)) == 24
    with pytest.raises(InputError, match="is no picture in"):
        load_labelled(table, imaging=SIZE, table_format=TableFormat(within=tmp_path))


def test_a_table_of_measurements_may_name_its_splits(cli, tmp_path):
    splits = ["Train"] * 40 + ["test"] * 10
    rows = [f"{i % 2 + i / 200},{'ab'[i % 2]},{split}" for i, split in enumerate(splits)]
    (tmp_path / "t.csv").write_text("\n".join(["x,what,part", *rows, "0.0,a,test", "9.5,c,test"]))
    done = cli("train", tmp_path / "t.csv", "--hidden", 0, "-o", tmp_path / "m.json", "--json")
    found = json.loads(done.stdout)
    assert (found["samples"], found["held_out"]["test"]["samples"]) == (40, 10)
    assert "1 kernels that are in the train split too" in done.stderr and "('c')" in done.stderr


def test_annotated_pictures_are_not_counted_again(cli, published, tmp_path):
    shutil.copytree(published / "train", tmp_path, dirs_exist_ok=True)
    scans = find_pictures(tmp_path)
    cli("measure", tmp_path / "large", "--annotate", tmp_path / "large/seen", "--steps")
    (tmp_path / "large/seen/l0-annotated.png").rename(tmp_path / "small/renamed.png")
    (measured,) = measure_files(scans[:1], SIZE)
    unmarked = annotate(blank(rows=600, columns=900), measured)  # as version 0.1 saved it
    (tmp_path / "small/old-annotated.png").write_bytes(png_bytes(unmarked))
    (tmp_path / "small/old-annotated-step2-foreground.png").write_bytes(png_bytes(blank()))
    scans[0].rename(tmp_path / "large/my-annotated.png")  # a scan, whatever its name

    trained = load_labelled(tmp_path, imaging=SIZE)
    for samples in (
        trained,
        load_for_model([tmp_path], trained.names, SIZE),
        load_for_model(sorted(tmp_path.rglob("*.png")), trained.names, SIZE),
    ):
        assert len(samples) == 48 and "drawn by --annotate" in samples.warnings[0]
    with pytest.raises(InputError, match=r"renamed\.png: was drawn by --annotate"):
        find_pictures(tmp_path / "small/renamed.png")


@pytest.mark.long
def test_coffee_is_learnt_as_published_and_sim_equals_cpu(cli, data, tmp_path):
    coffee, model = data / "coffee-usk", tmp_path / "coffee.json"
    found = json.loads(cli("train", coffee, "-o", model, "--json").stdout)
    assert found["classes"] == ["defect", "longberry", "peaberry", "premium"]
    val = found["held_out"]["val"]
    assert 4750 < found["samples"] <= 4820 and val["samples"] > 1500
    assert val["accuracy"] > 0.78 and min(val["recall"].values()) > 0.6
    on_sim, on_cpu = (cli("classify", model, coffee / "val", "--device", d) for d in ("sim", "cpu"))
    assert on_sim.stdout == on_cpu.stdout and on_cpu.stdout.count("\n") > 1590
