import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grainsort.lot.shares import Mixture, wilson


def test_wilson_matches_known_half_widths():
    for total, half in (100, 0.084), (1000, 0.027):
        interval = wilson(0.75 * total, total)
        assert (interval.high - interval.low) / 2 == pytest.approx(half, abs=5e-4)


def test_two_classes_follow_rogan_and_gladen():
    share = Mixture(np.array([754, 246]), np.array([[924, 76], [73, 927]])).shares()[0]
    assert share.estimate == pytest.approx((0.754 + 0.927 - 1) / (0.924 + 0.927 - 1))


def test_a_class_that_the_gate_often_turns_away_is_not_undercounted():
    confusion, unknown = np.diag([1000, 1000]), np.diag([200, 0])
    share = Mixture(np.array([400, 500]), confusion, unknown).shares()[0]
    assert share.estimate == pytest.approx(0.5, abs=1e-3)


def test_a_model_that_guesses_tells_nothing():
    share = Mixture(np.array([510, 490]), np.full((2, 2), 50)).shares()[0]
    assert (share.low, share.high) == (0, 1)


def test_finding_none_does_not_prove_there_are_none():
    share = Mixture(np.array([300, 0]), np.array([[85, 15], [15, 85]])).shares()[1]
    assert (share.estimate, share.low) == (0, 0) and share.high >= 3 / 300


@given(st.data(), st.integers(2, 5))
def test_any_counts_give_ordered_intervals(data, classes):
    counts = data.draw(arrays(np.int64, classes, elements=st.integers(0, 10**6)).filter(np.any))
    confusion = data.draw(arrays(np.int64, (classes, classes), elements=st.integers(0, 50)))
    shares = Mixture(counts, confusion, confusion // 3).shares()
    assert all(0 <= share.low <= share.estimate <= share.high <= 1 for share in shares)
    assert sum(share.estimate for share in shares) == pytest.approx(1)


@pytest.mark.parametrize(
    "truth",
    [
        (0.75, 0.25),
        (1, 0),
        pytest.param((0.6, 0.2, 0.1, 0.05, 0.04, 0.01, 0), marks=pytest.mark.long),
    ],
)
def test_intervals_cover_the_truth_and_are_no_wider_than_needed(truth):
    rng, classes = np.random.default_rng(1), len(truth)
    rates = np.where(np.eye(classes), 0.85, 0.15 / (classes - 1))
    found = []
    for _ in range(500):
        confusion = np.array([rng.multinomial(150, row) for row in rates])
        shares = Mixture(rng.multinomial(400, truth @ rates), confusion).shares()
        found.append([(share.estimate, share.low, share.high) for share in shares])
    estimate, low, high = np.array(found).transpose(2, 0, 1)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    spread = np.ptp(np.quantile(estimate, [0.025, 0.975], axis=0), axis=0)
    assert np.mean(high - low) < 1.2 * spread.mean()
