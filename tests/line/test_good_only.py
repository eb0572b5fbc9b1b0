"""A model of good product alone, from training to every command that takes it."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from grainsort.errors import InputError
from grainsort.runtime import Model, open_device
from grainsort.runtime.line import Job
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.runtime.plant.control import PlantControl, RefusedValueError
from grainsort.runtime.plant.registers import Holding
from grainsort.sim.chute.running import RunningSeparation
from line.lines import line_model, same_as_twin
from line.test_learning import BLACK, belt, seeds, sort


def spotted(count, seed, shade=0.0):
    return [
        each.spotted(each.mask.shape[1] // 2, len(each.mask) // 2, 1.8, shade)
        for each in seeds("pale", count, seed)
    ]


def save(folder, sprites):
    folder.mkdir(parents=True, exist_ok=True)
    rgb = belt(sprites, BLACK, coverage=0.1, gap=6)
    Image.fromarray(rgb).save(folder / f"{len([*folder.iterdir()])}.png")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    """The sample has 150 good seeds, and 5 stray defects in its last picture."""
    folder = tmp_path_factory.mktemp("good")
    for seed in range(5):
        save(folder / "sample", seeds("pale", 30, seed))
    save(folder / "sample", [*spotted(3, 5), *seeds("dark", 2)])
    lot = {"good": seeds("pale", 60, 6), "black": spotted(20, 7), "grey": spotted(20, 8, 0.5)}
    lot |= {"dark": seeds("dark", 20, 9), "small": seeds("pale", 20, 10, size=0.7)}
    for name, sprites in lot.items():
        save(folder / "lot" / name, sprites)
    options = "--good-only", "--json", "--report", folder / "training.html"
    result = cli("train", folder / "sample", "-o", folder / "model.json", *options)
    (folder / "training.json").write_text(result.stdout)
    return folder


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def test_stray_defects_are_set_aside_and_their_kinds_are_still_caught(folder, cli):
    summary = json.loads((folder / "training.json").read_text())
    assert summary["classes"] == ["good"] and summary["good_loss"] == 0.02
    assert summary["strays"].count(str(folder / "sample" / "5.png")) == 5
    found = json.loads(cli("evaluate", folder / "model.json", folder / "lot", "--json").stdout)
    assert found["good_lost"] <= 0.1 and found["removed"] == 1
    main = {name: max(counts, key=counts.get) for name, counts in found["reasons"].items()}
    assert main["black"] == main["grey"] == "spotted" and main["dark"] == "off-colour"
    assert main["small"] in ("broken", "misshapen")


def test_classify_and_sort_say_why_in_rows_and_totals(folder, cli):
    model, picture = folder / "model.json", folder / "lot" / "black" / "0.png"
    for command in ("classify", model, folder / "lot"), ("sort", model, "--source", picture):
        path = f"{command[0]}.csv"
        totals = json.loads(cli(*command, "-o", path, "--json", "--report", "lot.html").stdout)
        rows = [row for row in rows_of(path) if row["class"] in ("good", "unknown")]
        assert all(bool(row["reason"]) == (row["class"] == "unknown") for row in rows)
        assert sum(totals["reasons"].values()) == totals["counts"]["unknown"]
        assert totals["reasons"]["spotted"] == sum(row["reason"] == "spotted" for row in rows) > 15
        assert totals["shares"]["good"]["estimate"] == totals["counts"]["good"] / len(rows)


def test_the_loss_can_be_turned_before_and_during_a_run(folder):
    rgb = belt(seeds("pale", 300, 11), BLACK, coverage=0.1, gap=6)
    path, losses = folder / "model.json", (0.005, None, 0.3)
    lost = [sort(path, rgb, good_loss=loss)[0].eject.mean() for loss in losses]
    # Training allows for blur and drifting light, and this belt has neither.
    assert lost[0] <= lost[1] <= 0.02 < lost[2] <= 0.3
    # So both lower losses may lose nothing. Kernels that are a little small tell them apart.
    small = belt(seeds("pale", 60, 11, size=0.88), BLACK, coverage=0.1, gap=6)
    fewer, more = (sort(path, small, good_loss=loss)[0].eject.sum() for loss in losses[:2])
    assert fewer < more
    Image.fromarray(rgb).save("strip.png")
    run, _ = Job(source="strip.png").prepare(Model.load(path))
    run.set_good_loss(0.3)
    run.start().wait()
    assert run.snapshot().ejected == round(lost[2] * run.snapshot().counts.sum())
    with pytest.raises(InputError, match="give a share"):
        run.set_good_loss(2)


def test_a_trial_takes_the_other_classes_as_defects_and_sweeps_the_loss(folder, cli):
    options = "--kernels", 300, "--width", 512, "--defects", 0.2, "--json", "--report", "trial.html"
    found = json.loads(cli("trial", folder / "model.json", folder / "lot", *options).stdout)
    assert found["before_jets"]["removed"] > 0.9
    lost = [point["good_lost"] for point in found["sensitivity"]]
    assert found["sensitivity"][0]["good_loss"] == 0.002 and lost[0] < lost[-1]


def test_the_program_follows_the_float_model_and_the_gate_follows_the_program(folder):
    model = Model.load(folder / "model.json")
    noise = np.random.default_rng(0).normal(0, 0.01, model.training.examples.shape)
    rows = model.training.examples + noise * model.scaling.reach
    with open_device(model, "cpu") as integer, open_device(model, "float") as exact:
        results, scores = integer.run(rows), exact.run(rows).scores
    limit = model.float_model.limit
    distances = limit - results.scores[:, 0] * model.score_step
    assert distances == pytest.approx(limit - scores[:, 0], abs=2, rel=0.15)
    errors = distances - (limit - scores[:, 0])  # of rounding, so they must cancel out
    assert abs(errors.mean()) < 0.02 * limit and errors.std() < 0.05 * limit
    assert 0 < results.unknown.mean() < 0.5
    assert results.unknown.tolist() == (results.scores[:, 0] < 0).tolist()


@pytest.mark.long
@pytest.mark.parametrize("core", ["unrolled", "engine"])
def test_the_fabric_equals_the_twin(folder, opened, core):
    rgb = belt([*seeds("pale", 20, 12), *spotted(10, 13), *seeds("dark", 5)], BLACK)
    options = LineOptions(good_loss=0.1, delay=2)
    settings = settings_for(Model.load(folder / "model.json"), rgb.shape[1], options)
    records = same_as_twin(opened(settings, core), rgb)
    assert records.eject.any() and not records.eject.all()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("sample", (), "--good-only"),
        ("sample", ("--good-loss", 0.05), "--good-loss is for --good-only"),
        ("sample", ("--good-only", "--good-loss", 5), "such as 0.02"),
        ("sample", ("--good-only", "--hidden", 4), "does not take --hidden"),
    ],
)
def test_training_names_the_option_that_is_missing_or_wrong(folder, cli, data, options, message):
    assert message in cli("train", folder / data, "-o", "m.json", *options, fails=True).output


def test_one_class_folder_is_told_of_the_option(cli, tmp_path):
    save(tmp_path / "data" / "sound", seeds("pale", 5))
    assert "--good-only" in cli("train", tmp_path / "data", "-o", "m.json", fails=True).output


def test_each_control_is_for_its_own_kind_of_model(folder):
    model = Model.load(folder / "model.json")
    with pytest.raises(InputError, match="use --good-loss"):
        settings_for(model, 64, LineOptions(confidence=0.9))
    with pytest.raises(InputError, match="use --confidence"):
        settings_for(line_model(), 64, LineOptions(good_loss=0.05))
    with pytest.raises(ValueError, match="its own features"):
        replace(model, features=model.features[::-1])


def test_the_plant_s_sensitivity_is_the_good_loss(folder):
    model, plant = Model.load(folder / "model.json"), PlantControl(watchdog=60)
    run, _ = Job(source=str(folder / "lot"), kernels=50, width=256).prepare(model)
    plant.attach(run)
    assert plant.status().sensitivity == 20
    with pytest.raises(RefusedValueError):
        plant.write(Holding.WATCHDOG, [1, 0, 900])
    plant.write(Holding.WATCHDOG, [1, 0, 100])
    run.start().wait()
    assert plant.status().sensitivity == 100
    assert run.line.settings.rules.least_score == model.good.least_score(0.1) > 0


def test_synthetic_defects_try_a_model_that_has_no_real_ones(folder, cli, tmp_path):
    shutil.copytree(folder / "lot/good", tmp_path / "new/good")
    command = "trial", folder / "model.json", "new", "--kernels", 400, "--width", 256, "--json"
    assert "--spoil" in cli(*command, fails=True).stderr
    found = json.loads(cli(*command, "--spoil", "--defects", 0.3).stdout)
    assert "synthetic defects" in found["data"]
    assert found["before_jets"]["removed"] > 0.7 > 0.3 > found["before_jets"]["good_lost"]


def test_an_endless_chute_s_figures_are_those_of_a_trial(folder):
    job = Job(source=str(folder / "lot"), kernels=1000, width=256, defects=0.2)
    run, machine = job.prepare(Model.load(folder / "model.json"))
    run.watchers.append(running := RunningSeparation(run.line, {"black", "grey", "dark", "small"}))
    run.pace(1e9, 100)
    run.start().wait()
    assert run.snapshot().state.lines > 3 * 512
    counted = running.under(run.asked_rules)
    assert counted == machine.with_jets() and counted.bad_ejected > 0
    run.set_good_loss(0.2)  # the line has not taken it, and the old figures are not for it
    assert running.under(run.asked_rules) is None
