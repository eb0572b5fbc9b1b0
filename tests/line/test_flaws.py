"""Filters that learn from good product alone, on synthetic seeds."""

import json

import cv2
import numpy as np
import pytest

from grainsort.runtime import Model, open_device
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.spec.line.good import FLAW_FEATURES, FLAWS
from grainsort.training import good_only
from grainsort.training.filters import flaws, tasks
from grainsort.training.filters.kernels import patches_of
from grainsort.vision.features import measure_cutouts
from grainsort.vision.stream.learning.flaws import flawed
from grainsort.vision.stream.learning.patches import MARGIN, OWN
from line.lines import same_as_twin
from line.test_good_only import save, spotted
from line.test_learning import BLACK, belt, seeds

SIZE = 1.5


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flaws")
    for seed in range(5):
        save(folder / "sample", seeds("pale", 30, seed, size=SIZE))
    save(folder / "lot/good", seeds("pale", 40, 5, size=SIZE))
    return folder


@pytest.fixture(scope="module")
def samples(folder):
    return good_only.load_good(folder / "sample")


@pytest.fixture(scope="module")
def learnt(samples):
    """The outcome for a sample that counts as large, and the rows that taught its filters."""
    taught = []

    def watched(samples, rows, seed):
        taught.extend(rows)
        return flaws.learn_flaws(samples, rows, seed)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(good_only, "learn_flaws", watched)
        patch.setattr(good_only, "FEWEST_KERNELS", 100)
        patch.setattr(flaws, "_LESSONS", 1200)
        patch.setattr(tasks.FlawTask, "most_steps", 400)
        patch.setattr("grainsort.training.filters.kernels._MOST_BELT_VIEWS", 3)
        return good_only.train_good_only(samples, 0.05), taught


def test_a_large_sample_gets_a_channel_for_each_kind_of_flaw(learnt, samples):
    model, rng = learnt[0].model, np.random.default_rng(1)
    patches = patches_of(samples.take(~np.isin(np.arange(len(samples)), learnt[1])))[0] * 3

    def channels(wanted):
        copies = (flawed(each, wanted, model.imaging.detection.colours, rng) for each in patches)
        return measure_cutouts([each.cutout(model.filters) for each in copies], ["learned"])

    sound = channels(np.zeros(len(FLAWS), bool))
    for k, wanted in enumerate(np.eye(len(FLAWS), dtype=bool)):
        assert (channels(wanted)[:, k, None] > sound[:, k]).mean() > 0.6


def test_a_flaw_alone_rejects_a_kernel_and_is_its_reason(learnt, folder, cli, tmp_path):
    learnt[0].model.save(path := tmp_path / "model.json")
    model = Model.load(path)
    assert json.loads(cli("evaluate", path, folder / "lot", "--json").stdout)["good_lost"] < 0.2
    rows = np.tile(np.median(model.training.examples, axis=0), (1 + len(FLAWS), 1))
    for row, name in enumerate(FLAW_FEATURES, 1):
        rows[row, model.features.index(name)] = 15
    with open_device(model, "cpu") as device:
        reasons = model.reasons(rows, device.run(rows).unknown)
    assert reasons.tolist() == ["", "broken", "misshapen", "spotted", "spotted", "off-colour"]


def test_the_loss_is_set_on_kernels_that_the_filters_never_saw(learnt):
    outcome, taught = learnt
    tested = outcome.model.training.confusion.sum()
    assert tested > 40 and tested + len(taught) + len(outcome.strays) == outcome.kernels


def test_without_jax_a_large_sample_is_told_what_it_misses(samples, monkeypatch):
    monkeypatch.setattr(good_only, "FEWEST_KERNELS", 100)
    assert good_only.train_good_only(samples, filters=False).model.filters is None
    monkeypatch.setattr("grainsort.extras.find_spec", lambda _: None)
    outcome = good_only.train_good_only(samples)
    assert outcome.model.filters is None and any(".[filters]" in w for w in outcome.warnings)


def test_good_product_takes_no_other_features(folder, cli, tmp_path):
    command = "train", folder / "sample", "-o", tmp_path / "model.json", "--good-only"
    assert "--features stream, or" in cli(*command, "--features", "size", fails=True).stderr


def test_each_kind_of_flaw_changes_its_own_part(samples):
    rng, colours = np.random.default_rng(0), samples.imaging.detection.colours
    patches, changes = patches_of(samples.take(np.arange(len(samples)) < 40))[0], []
    for kind in None, *FLAWS:
        wanted = np.array([kind == each for each in FLAWS])
        copies = [flawed(patch, wanted, colours, rng).pixels for patch in patches]
        owns = [(pixels[..., 3] >= OWN).view(np.uint8) for pixels in copies]
        assert all(own.sum() == own[MARGIN:-MARGIN, MARGIN:-MARGIN].sum() > 0 for own in owns)
        moved = [
            (own != patch.pixels[..., 3] // OWN).sum()
            for own, patch in zip(owns, patches, strict=True)
        ]
        insides = (cv2.erode(own, np.ones((5, 5), np.uint8)) > 0 for own in owns)
        spreads = [p[i, 1].std() for p, i in zip(copies, insides, strict=True) if i.any()]
        changes.append((np.median(moved), np.median(spreads)))
    (sound, *moved), (even, *spreads) = np.transpose(changes)
    assert [each > 1.3 * sound for each in moved] == [True, True, False, False, False]
    assert min(spreads[2:4]) > 1.3 * even


@pytest.mark.long
def test_the_fabric_equals_the_twin(learnt, opened):
    rgb = belt([*seeds("pale", 15, 7, size=SIZE), *spotted(15, 8)], BLACK, coverage=0.2, gap=0)
    line = opened(settings_for(learnt[0].model, rgb.shape[1], LineOptions(delay=30)), core=None)
    assert 0 < same_as_twin(line, rgb).eject.mean() < 1
