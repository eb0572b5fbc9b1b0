from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from grainsort.errors import InputError
from grainsort.models import (
    AnfisClassifier,
    CfsSelector,
    MlpClassifier,
    SelfOrganisingMap,
    SomClassifier,
)
from grainsort.models.anfis import premise_gradient
from grainsort.models.network import NetworkLoss

XOR = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], 5, axis=0), np.repeat([0, 1, 1, 0], 5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        MlpClassifier(),
        MlpClassifier(
            (5, 4), activation="relu", output="linear", trainer="levenberg-marquardt", max_iter=10
        ),
        MlpClassifier(output="logistic", trainer="backprop", max_iter=100),
        SomClassifier(steps=200, tuning_passes=5),
        SelfOrganisingMap(steps=100),
        AnfisClassifier(epochs=1),
        CfsSelector(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimators_keep_the_scikit_learn_contract(estimator):
    check_estimator(estimator)


def numeric_slope(function, point):
    steps = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([(function(point + step) - function(point - step)) / 2e-6 for step in steps])


def small_network(activation, output):
    rng = np.random.default_rng(0)
    wanted = np.eye(3)[rng.integers(3, size=9)].T
    decay = np.full(3 * 4 + 5 * 3 + 4 * 3, 0.01)
    network = NetworkLoss((2, 4, 3, 3), activation, output, rng.normal(size=(2, 9)), wanted, decay)
    return network, rng.normal(size=len(decay))


@pytest.mark.parametrize("activation", ["logistic", "relu"])
@pytest.mark.parametrize("output", ["softmax", "logistic", "linear"])
def test_the_gradient_is_the_slope_of_the_loss(activation, output):
    network, point = small_network(activation, output)
    expected = numeric_slope(lambda p: network.loss_and_gradient(p)[0], point)
    assert network.loss_and_gradient(point)[1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("output", ["softmax", "linear"])
def test_the_curvature_of_the_last_layer_is_exact(output):
    network, point = small_network("logistic", output)
    hessian = numeric_slope(lambda p: network.loss_and_gradient(p)[1], point)
    assert network.curvature(point)[-12:, -12:] == pytest.approx(hessian[-12:, -12:], abs=1e-6)


@pytest.mark.parametrize("trainer", ["lbfgs", "backprop", "levenberg-marquardt"])
@pytest.mark.parametrize("output", ["softmax", "logistic", "linear"])
def test_every_trainer_learns_xor_and_stops_at_the_target_error(trainer, output):
    mlp = MlpClassifier(
        (6,), trainer=trainer, output=output, alpha=0, initial_range=1, learning_rate=0.3
    )
    mlp.set_params(target_error=0.05, tol=0, max_iter=5000).fit(*XOR)
    assert 0.5 * ((mlp.outputs(XOR[0]) - np.eye(2)[XOR[1]]) ** 2).sum() <= 0.0501
    assert len(mlp.loss_curve_) == mlp.n_iter_ < 5000


def test_backpropagation_row_by_row_runs_its_set_number_of_passes():
    mlp = MlpClassifier(trainer="backprop", batch_size=1, momentum=0, max_iter=20, tol=0)
    assert mlp.fit(*make_blobs(30, random_state=0)).n_iter_ == 20
    assert mlp.loss_curve_[-1] < mlp.loss_curve_[0] / 2


def test_a_column_that_is_constant_but_for_rounding_gets_no_weight():
    features, labels = make_blobs(60, random_state=0)
    third = np.abs(features[:, :1]) / (3 * np.abs(features[:, :1]))
    assert np.ptp(third) > 0
    assert not MlpClassifier().fit(np.hstack([third, features]), labels).model_.weights[0][0].any()


def test_a_chain_of_nodes_orders_itself_along_a_line_without_labels():
    line = np.linspace(0, 1, 200)[:, None]
    som = SelfOrganisingMap((1, 6)).fit(line)
    assert set(np.diff(som.predict(line))) in ({0, 1}, {0, -1})


def test_without_tuning_labels_move_no_node():
    features, labels = make_blobs(60, centers=2, cluster_std=0.5, random_state=0)
    som = SomClassifier((1, 2), steps=500, tuning_passes=0).fit(features, labels)
    assert (som.model_.nodes == SelfOrganisingMap((1, 2), steps=500).fit(features).nodes_).all()
    assert som.score(features, labels) == 1


def test_the_premise_gradient_is_the_slope_of_the_error():
    features, labels = make_blobs(40, random_state=0)
    model, wanted = AnfisClassifier(epochs=0).fit(features, labels).model_, np.eye(3)[labels]
    rows = np.clip(features, model.low, model.high)

    def error(premises):
        moved = replace(model, centres=premises[0], widths=premises[1])
        return 0.5 * ((moved.scores(rows) - wanted) ** 2).sum()

    expected = numeric_slope(error, np.stack([model.centres, model.widths]))
    assert premise_gradient(model, rows, wanted).ravel() == pytest.approx(expected, abs=1e-5)


def test_anfis_descends_and_prints_its_rules():
    features, labels = make_blobs(90, random_state=0)
    anfis = AnfisClassifier().fit(features, np.array(["a", "b", "c"])[labels])
    assert anfis.loss_curve_[-1] < anfis.loss_curve_[0]
    rules = anfis.rules(["length", "width"])
    assert len(rules) == 9
    assert rules[0].startswith("if length is low") and "\n  c = " in rules[0]


def test_anfis_refuses_a_grid_that_would_explode():
    with pytest.raises(InputError, match=r"3\^12 rules.*fewer features"):
        AnfisClassifier(3).fit(*make_blobs(50, n_features=12))


def test_cfs_keeps_what_tells_and_drops_copies_and_noise_in_a_grid_search():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 4
    first, second = (part + 0.1 * rng.normal(size=200) for part in divmod(labels, 2))
    features = np.column_stack([rng.normal(size=(200, 5)), first, 2 * first, second])
    search = GridSearchCV(
        make_pipeline(CfsSelector(), MlpClassifier()), {"mlpclassifier__hidden": [(2,), (4,)]}, cv=2
    ).fit(features, labels)
    assert search.best_estimator_[0].get_support(indices=True).tolist() == [5, 7]
    assert search.best_score_ > 0.98
