from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from grainsort.models import AnfisClassifier, MlpClassifier, SomClassifier, quantise
from grainsort.models.lowering import WordLengths, lower
from grainsort.models.ranges import clipped_units, fit_scaling
from grainsort.program import Dense, Lookup, Product, Scaling
from grainsort.program.floats import Mlp, Som


def blobs(n_features):
    features, targets = make_blobs(900, n_features, cluster_std=3, random_state=1)
    return clipped_units(fit_scaling(features, targets), features), targets


def scores_of(program, units):
    as_is = Scaling(np.zeros(units.shape[1]), np.ones(units.shape[1]))
    return program.scores(program.inputs_of(as_is.codes(units)))


@pytest.mark.parametrize(
    ("estimator", "n_features"),
    [
        (MlpClassifier(()), 5),
        (MlpClassifier((6,)), 5),
        (MlpClassifier((6, 4)), 5),
        (MlpClassifier((6, 4), activation="relu"), 5),
        (SomClassifier(steps=500), 5),
        *((AnfisClassifier(epochs=1), n) for n in (1, 2, 3, 4)),
    ],
)
def test_the_program_follows_its_float_model_on_unseen_rows(estimator, n_features):
    units, targets = blobs(n_features)
    model = estimator.fit(units[:500], targets[:500]).model_
    expected = model.scores(units[500:])
    chosen = quantise(model, units[:500])
    assert chosen.agreement >= 0.995
    assert np.mean(scores_of(chosen.program, units[500:]).argmax(1) == expected.argmax(1)) > 0.985

    wide = quantise(model, units[:500], bits=14)
    errors = np.diff(scores_of(wide.program, units[500:]) * wide.score_step - expected)
    assert np.abs(errors).mean() < 0.005 * np.diff(expected).std()


def test_words_grow_until_a_close_call_is_resolved():
    units = np.random.default_rng(0).uniform(-1, 1, (1000, 1))
    model = Mlp((np.array([[0.0, 1.0]]),), (np.array([0, -0.0003]),), "logistic")
    assert quantise(model, units).bits == 8
    assert quantise(model, units / 100).bits > 10


def test_the_widest_anfis_fits_the_engine():
    units, targets = blobs(4)
    program = quantise(AnfisClassifier(epochs=0).fit(units, targets).model_, units, 16).program
    products = 0
    for operation, operand in zip(program.operations, program.bounds, strict=False):
        if isinstance(operation, Dense):
            assert operand.bits <= 18 and np.abs(operation.weights).max() < 2**15
        if isinstance(operation, Product):
            assert operand.bits <= 18
            products += len(operation.left)
        if isinstance(operation, Lookup):
            assert operation.tables.size <= 8192
    assert 405 < products < 500


@pytest.mark.parametrize("bits", [2, 8, 16])
def test_a_class_without_a_node_never_wins(bits):
    model = Som(np.array([[-0.5, 0.1], [0.5, 0.2]]), np.array([3, 1]), n_classes=5)
    units = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    assert set(model.scores(units).argmax(axis=1)) == {1, 3}
    assert set(scores_of(quantise(model, units, bits).program, units).argmax(axis=1)) == {1, 3}


@given(
    bits=st.integers(2, 16),
    sizes=st.lists(st.integers(2, 6), min_size=2, max_size=4),
    weight=st.sampled_from([0, 1e-9, 0.01, 1, 300, 1e6]),
    bias=st.sampled_from([0, 1, 1e4]),
    activation=st.sampled_from(["logistic", "relu"]),
)
def test_any_network_lowers_within_its_word_length(bits, sizes, weight, bias, activation):
    rng = np.random.default_rng(bits)
    weights = tuple(weight * rng.normal(size=shape) for shape in pairwise(sizes))
    model = Mlp(weights, tuple(bias * rng.normal(size=n) for n in sizes[1:]), activation)
    program, step = lower(model, rng.uniform(-1, 1, (50, sizes[0])), WordLengths.of(bits))
    layers = [operation for operation in program.operations if isinstance(operation, Dense)]
    assert max(np.abs(layer.weights).max() for layer in layers) < 2 ** (bits - 1)
    assert not layers[-1].weights.any(axis=0).all()  # one class's column costs nothing
    assert 0 < step < np.inf


def test_an_outlier_does_not_squash_the_range_but_a_small_class_widens_it():
    values = np.concatenate([np.linspace(0, 1, 200), [871.0], [9.0, 9.1, 9.2]])[:, None]
    scaling = fit_scaling(values, np.array([0] * 201 + [1] * 3))
    assert 9.2 < (scaling.centre + scaling.reach)[0] < 10
