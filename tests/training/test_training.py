from dataclasses import replace

import joblib
import numpy as np
import pytest

from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.runtime import Model, open_device
from grainsort.training import Options, fitting, load, train
from grainsort.training.cautions import against_chance
from grainsort.training.dataset import prepare
from grainsort.training.validation import Validation, accuracy_interval

QUICK = Options(hidden=(3,))


def table(features, labels, groups=None):
    count = len(labels)
    return Samples(
        features=np.asarray(features, dtype=float),
        names=tuple(f"f{k}" for k in range(np.shape(features)[1])),
        sources=np.full(count, "t.csv", dtype=object),
        items=np.arange(1, count + 1),
        statuses=np.full(count, "kernel", dtype=object),
        labels=np.array([str(label) for label in labels], dtype=object),
        groups=None if groups is None else np.array([str(g) for g in groups], dtype=object),
    )


def blobs(count=90):
    labels = np.arange(count) % 3
    return 6 * np.eye(3)[labels] + np.random.default_rng(0).normal(size=(count, 3)), labels


@pytest.mark.parametrize(
    "options", [QUICK, Options(grid=(2, 2)), Options(memberships=2)], ids=["mlp", "som", "anfis"]
)
def test_a_saved_model_takes_raw_units_past_constant_columns_and_outliers(options, tmp_path):
    features, labels = blobs()
    features = np.column_stack([features * [1e-6, 1, 1e9] + [0, 1e7, 0], np.full(90, 5.0)])
    features[0, 0] = 1e20
    outcome = train(table(features, labels), options)
    assert outcome.validation.accuracy > 0.95
    outcome.model.save(tmp_path / "m.json")
    model = Model.load(tmp_path / "m.json")
    assert model.features == ("f0", "f1", "f2")
    for device in ("cpu", "float"):
        answers = open_device(model, device).predict(features[:, :3])
        assert answers[0] == "unknown"
        assert np.mean(answers == labels.astype(str)) > 0.95


def test_workers_give_the_same_bytes_as_one_process(tmp_path, monkeypatch):
    samples = table(*blobs())
    train(samples, QUICK).model.save(tmp_path / "alone")
    monkeypatch.setattr(fitting, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    train(samples, QUICK).model.save(tmp_path / "workers")
    assert (tmp_path / "alone").read_bytes() == (tmp_path / "workers").read_bytes()


def test_selection_finds_nothing_in_noise():
    noise = np.random.default_rng(0).normal(size=(60, 300))
    outcome = train(table(noise, np.arange(60) % 2), Options(select="cfs", hidden=()))
    assert outcome.validation.accuracy < 0.65
    assert any("no better than guessing" in warning for warning in outcome.warnings)


def test_always_naming_the_commonest_class_counts_as_guessing():
    noise = np.random.default_rng(0).normal(size=(200, 2))
    outcome = train(table(noise, np.arange(200) < 12), Options(hidden=()))
    assert outcome.validation.accuracy > 0.9
    assert any("no better than guessing" in warning for warning in outcome.warnings)


def test_a_model_that_learns_the_scan_is_found_out():
    scans = np.arange(120) % 12
    features = np.eye(12)[scans] + np.random.default_rng(0).normal(0, 0.02, (120, 12))
    outcome = train(table(features, scans % 2, scans), Options(hidden=()))
    assert outcome.validation.accuracy < 0.7 and outcome.ungrouped.accuracy > 0.95
    assert any("disagree widely" in warning for warning in outcome.warnings)


def test_identical_rows_share_a_fold_and_disputed_ones_are_named():
    features, labels = blobs(30)
    features[[10, 20]] = features[1], features[0]
    data = prepare(table(features, labels))
    assert data.rows.groups[10] == data.rows.groups[1] != data.rows.groups[2]
    (warning,) = data.warnings
    assert "row 1) is '0' but t.csv (data row 21) is '2'" in warning


def test_a_class_from_one_scan_is_folded_by_kernel_and_called_optimistic():
    features, labels = blobs(60)
    data = prepare(table(features, labels, np.where(labels == 0, "only", np.arange(60) % 6)))
    assert [len(set(data.rows.groups[labels == c])) for c in range(3)] == [20, 2, 2]
    assert "'0' come from one scan" in data.warnings[0] and "optimistic" in data.warnings[0]


@pytest.mark.parametrize("options", [Options(), Options(grid=(1, 2)), Options(memberships=2)])
def test_classes_of_two_rows_train_with_a_warning(options):
    outcome = train(table(*blobs(6)), options)
    assert outcome.validation.confusion.sum() == 6
    assert "fewer than 10 examples" in outcome.warnings[0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "Unknown"] * 3, "cannot be named 'Unknown'"),
        (["a", "clump"] * 3, "cannot be named 'clump'"),
        (["a", "a", "b", "b", "b", "typo"], r"row 6\): there is only one .* 'typo'"),
        (["a"] * 6, "2 to 256 classes"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        train(table(blobs(6)[0], labels))


def test_a_long_table_is_thinned_for_fitting_but_tested_whole(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ROWS", 90)
    found = train(table(*blobs(3000)), replace(QUICK, bits=8)).validation
    assert found.confusion.sum() == 3000 and found.accuracy > 0.98


def test_the_interval_is_wilsons_and_widens_when_groups_err_together():
    right = np.arange(100) < 80
    assert accuracy_interval(right, np.arange(100)) == pytest.approx((0.7112, 0.8666), abs=1e-4)
    assert accuracy_interval(right, np.arange(100) // 10)[0] < 0.5


def test_options_override_a_recipe_and_must_suit_the_model():
    som = Options(recipe="vitreousness", grid=(1, 2)).resolved()
    assert (som.model, som.features, som.hidden) == ("som", ("histogram",), None)
    with pytest.raises(InputError, match="--hidden is for --model mlp"):
        Options(model="som", hidden=(3,)).resolved()


def verdict_on(right, targets, groups):
    """The caution for a model that gets these rows right, and gives the others the next class."""
    n_classes, nothing = targets.max() + 1, np.zeros(len(right))
    best = np.where(right, targets, (targets + 1) % n_classes)
    rows = np.arange(len(right))
    found = Validation(n_classes, 5, rows, targets, groups, best, *[nothing] * 5)
    return against_chance(found) or ""


@pytest.mark.parametrize(
    ("count", "n_classes", "n_groups", "share", "verdict"),
    [
        (400, 2, 400, 0.77, ""),
        (400, 2, 8, 0.77, "uncertain: it gets 77.0 %"),
        (13, 2, 13, 0.76, "13 kernels are too few"),
        (1200, 4, 40, 0.50, ""),
        (1200, 4, 48, 0.417, "uncertain"),
        (1200, 4, 40, 0.30, "no better than guessing"),
        (40_000, 2, 40_000, 0.51, "no better than guessing"),
    ],
)
def test_only_a_score_near_chance_is_called_guessing(count, n_classes, n_groups, share, verdict):
    groups = np.arange(count) * n_groups // count
    found = verdict_on(np.arange(count) < share * count, groups % n_classes, groups)
    assert verdict in found and bool(found) == bool(verdict)
    assert ("guessing" in found) == ("guessing" in verdict)


@pytest.mark.long
@pytest.mark.parametrize(("features", "guesses"), [("texture", True), ("size", False)])
def test_wheat_quality_by_photo_is_guessing_with_texture_alone(data, features, guesses):
    options = Options(features=(features,), hidden=(4,))
    samples = load(data / "wheat-quality", options, groups=data / "wheat-quality/groups.tsv")
    outcome = train(samples, options)
    assert (outcome.validation.accuracy < 0.33) == guesses
    assert any("no better than guessing" in warning for warning in outcome.warnings) == guesses
