import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainsort.models.folds import splits, thinned
from grainsort.models.gating import fit_gate
from grainsort.models.ranges import fit_scaling


def kernels(rng, means, count):
    """Skewed, as sizes are."""
    classes = np.arange(count) % len(means)
    return means[classes] + rng.lognormal(0, 0.4, (count, means.shape[1])), classes


def fitted(features, classes, **options):
    scaling = fit_scaling(features, classes)
    gate = fit_gate(scaling.codes(features), classes, 3, np.arange(len(classes)), **options)
    return lambda rows, best: gate.unknown(scaling.codes(rows), best)


@pytest.mark.parametrize("n_features", [1, 7, 100])
@pytest.mark.parametrize("count", [15, 60, 600])
def test_known_kernels_pass_and_a_stone_does_not(count, n_features):
    rng, lost = np.random.default_rng(0), []
    for _ in range(8):
        means = rng.normal(size=(3, n_features))
        unknown = fitted(*kernels(rng, means, count))
        lost.append(unknown(*kernels(rng, means, 600)).mean())
        assert unknown(means + 25, np.arange(3)).all()
    assert np.mean(lost) < 0.02


@pytest.mark.parametrize("aim", [0.015, 0.05])
def test_the_gate_loses_about_the_share_that_it_aims_at(aim):
    rng, means = np.random.default_rng(0), np.eye(3, 4)
    unknown = fitted(*kernels(rng, means, 3000), aim=aim)
    assert unknown(*kernels(rng, means, 9000)).mean() == pytest.approx(aim, rel=0.35)


def test_a_kernel_is_unknown_if_its_features_do_not_move_together():
    """Each of the stranger's features is usual by itself."""
    rng, classes = np.random.default_rng(0), np.arange(900) % 3

    def sizes(width_follows):
        size = rng.normal(size=(900, 1)) * [1, width_follows, 0]
        return 4 * classes[:, None] + size + rng.normal(0, 0.1, (900, 3))

    unknown = fitted(sizes(1), classes)
    assert unknown(sizes(1), classes).mean() < 0.03
    assert unknown(sizes(-1), classes).mean() > 0.7


def test_features_that_repeat_or_never_change_leave_known_kernels_known():
    rng, classes = np.random.default_rng(0), np.arange(600) % 2  # and the third class has none
    features = np.column_stack([*[rng.normal(classes)] * 2, classes, np.ones(600)])
    assert fitted(features, classes)(features, classes).mean() < 0.03


def test_one_wild_value_is_unknown_even_if_training_held_some():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(3, 7))
    features, classes = kernels(rng, means, 300)
    features[:9, 2] += 1000
    unknown = fitted(features, classes)(features, classes)
    assert unknown[:9].all() and unknown[9:].mean() < 0.03


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=2, max_size=60))
def test_folds_keep_groups_whole_and_train_on_every_class(rows):
    targets, groups = np.array(rows).T
    folds = splits(targets, groups, 5, seed=0)
    tested = [row for _, test in folds for row in test]
    assert len(tested) == len(set(tested))
    for train, test in folds:
        assert set(targets[train]) == set(targets)
        assert not set(groups[train]) & set(groups[test])


def test_folds_balance_the_classes_and_test_every_row():
    targets = np.repeat([0, 1, 2], [100, 10, 5])
    for _, test in splits(targets, np.arange(115), 5, seed=1):
        assert np.bincount(targets[test]).tolist() == [20, 2, 1]


def test_thinning_spares_small_classes():
    targets = np.repeat([0, 1], [100_000, 7])
    assert np.bincount(targets[thinned(targets, 1000, seed=0)]).tolist() == [999, 7]
