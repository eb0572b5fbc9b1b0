"""`trial`, and `sort` on the same chute, as a user runs them."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from grainsort.commands.trial import TrialOptions, trial
from grainsort.runtime import Model
from grainsort.runtime.line.feed import synthetic_feed
from grainsort.vision.annotate import is_annotated
from grainsort.vision.synthetic import write_training_folder

SMALL = {"kernels": 300, "width": 512, "defects": 0.2}
OPTIONS = ("--reject", "Starchy", *(x for k, v in SMALL.items() for x in (f"--{k}", v)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("trial")
    for name, seed in ("seen", 0), ("fresh", 1):
        write_training_folder(folder / name, seed, scans=2, count=25, dpi=150)
    cli("train", folder / "seen", "-o", folder / "m.json", "--recipe", "line", "--hidden", 2)
    return folder


@pytest.fixture(autouse=True)
def there(folder, monkeypatch):
    monkeypatch.chdir(folder)


def tried(data="fresh", model="m.json", reject=("starchy",), **options):
    given = {"model_file": Path(model), "data": Path(data), "reject": reject}
    return trial(TrialOptions(**given, **SMALL | options))


def test_a_full_chute_is_cleaned_and_shown(cli, tmp_path):
    page, strip, film = (tmp_path / name for name in ("trial.html", "strip.png", "chute.gif"))
    outputs = "--report", page, "--annotate", strip, "--animation", film
    found = json.loads(cli("trial", "m.json", "fresh", *OPTIONS, *outputs, "--json").stdout)
    assert found["removed"] > 0.7 and found["purity"] > found["feed_purity"] + 0.1
    assert found["before_jets"]["good_lost"] < found["good_lost"] < 0.45
    assert found["singly"] > 0.9 and 0.25 < found["coverage"] < 0.31
    assert (found["kernels"], found["valves"], found["trained_on"]) == (300, 16, 0)
    assert found["distinct"] == {"good": 50, "defects": 50}
    losses = [point["good_lost"] for point in found["by_coverage"]]
    assert len(losses) == 4 and losses[0] < losses[-1]
    assert page.read_text().count("<img") == 5 and is_annotated(strip)
    with Image.open(film) as frames:
        assert frames.n_frames > 20


def test_synthetic_kernels_are_drawn_at_the_scale_that_the_line_works_at():
    whole = Model.load("m.json")
    halved = replace(whole, imaging=replace(whole.imaging, shrink=2 * whole.imaging.shrink))
    feeds = (synthetic_feed(model, ["starchy"]) for model in (whole, halved))
    large, small = (np.mean([sprite.area for sprite in feed.good]) for feed in feeds)
    assert large / small == pytest.approx(4, rel=0.1)


def test_sort_runs_the_same_chute_from_a_folder(cli):
    run = cli("sort", "m.json", "--source", "fresh", *OPTIONS, "--json")
    assert json.loads(run.stdout)["machine"] == tried().value.outcome.with_jets.as_json()


def test_the_sensitivity_curve_equals_new_runs():
    usual, strict = tried().value, tried(confidence=0.98).value
    assert usual.at_confidence(0.98) == strict.outcome != usual.outcome
    assert strict.at_confidence(0.5) == usual.outcome


def test_light_and_blur_reach_the_pixels():
    steady, faded, blurred = (tried(**o).value for o in ({}, {"light": 0.5}, {"blur": 5}))
    assert faded.machine.kernels == steady.machine.kernels
    assert faded.last.view[-200:].mean() < 0.6 * steady.last.view[-200:].mean()
    assert faded.strip.rgb[:200].mean() > 0.85 * steady.strip.rgb[:200].mean()
    sharp, soft = (
        np.abs(np.diff(t.strip.rgb.astype(int), axis=0)).max() for t in (steady, blurred)
    )
    assert soft <= 255 / 5 + 1 < sharp


def test_training_pictures_are_known_by_content(tmp_path):
    shutil.copytree("fresh", mixed := tmp_path / "mixed")  # the same names as in training
    with Image.open("seen/vitreous/synthetic-vitreous-01.png") as scan:
        scan.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(
            mixed / "vitreous/a.tif", dpi=(150, 150)
        )
    shutil.copy(mixed / "vitreous/a.tif", mixed / "vitreous/copy.tif")
    result = tried(mixed)
    assert result.json["trained_on"] == 25 and result.json["distinct"]["good"] == 75
    assert "trained on 25 of these" in result.warnings[0]

    model = Model.load("m.json")
    replace(model, training=replace(model.training, fingerprints=b"")).save(tmp_path / "old.json")
    result = tried("seen", tmp_path / "old.json")
    assert result.json["trained_on"] is None and "not known" in result.text


def test_a_list_gives_its_test_split_and_may_have_foreign_defects(folder, tmp_path):
    rows = [
        ("seen/vitreous/synthetic-vitreous-01.png", "vitreous", "train"),
        ("fresh/vitreous/synthetic-vitreous-01.png", "Vitreous", "test"),
        ("fresh/starchy/synthetic-starchy-01.png", "<b>chalk", "test"),
        ("fresh/starchy/synthetic-starchy-02.png", "stone", "test"),
    ]
    text = "".join(f"{folder / file},{label},{split}\n" for file, label, split in rows)
    (table := tmp_path / "list.csv").write_text(f"file,class,split\n{text}")
    result = tried(table, reject=("<b>chalk,starchy",), report=tmp_path / "page.html")
    assert (result.json["distinct"], result.json["trained_on"]) == ({"good": 25, "defects": 25}, 0)
    assert "no class of the model: stone" in " ".join(result.warnings)
    assert "&lt;b&gt;chalk" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fresh",), "name them with --reject"),
        (("fresh", "--reject", "stone"), "the model's classes are"),
        (("fresh", "--reject", "speck"), "has no kernels that --reject names"),
        (("fresh", "--reject", "starchy,vitreous"), "has no good kernels"),
        (("nowhere", "--reject", "starchy"), "no such file"),
        (("fresh", "--reject", "starchy", "--report", "m.json"), "would be lost"),
    ],
)
def test_what_cannot_be_tried_is_refused(cli, arguments, message):
    assert message in cli("trial", "m.json", *arguments, fails=True).output


@pytest.mark.long
def test_the_pins_of_the_rtl_throw_what_the_twin_schedules(simulator):
    twin, fabric = tried().value, tried(device="sim", simulator=simulator).value
    assert not fabric.machine.records.differs_from(twin.machine.records).any()
    assert (fabric.machine.thrown() != twin.machine.thrown()).mean() < 0.01
    assert fabric.kernels_per_s == pytest.approx(twin.kernels_per_s, rel=0.02)


@pytest.mark.long
def test_rice_on_the_standard_chute_meets_every_target(data, tmp_path):
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "chute.py")
    figures = list(benchmark["rice"](data, tmp_path))
    assert len(figures) == 17 and not [str(figure) for figure in figures if figure.is_missed]
