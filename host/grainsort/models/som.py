"""Kohonen's self-organising map, with and without labels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from grainsort.arrays import Floats, Ints
from grainsort.models.base import Classifier, in_batches, require
from grainsort.program.floats import Som

_CURVE_POINTS = 25


def _winners(features: Floats, nodes: Floats) -> Ints:
    return in_batches(lambda rows: cdist(rows, nodes).argmin(axis=1), features).astype(np.int64)


class SelfOrganisingMap(TransformerMixin, BaseEstimator):
    """A `grid` of (rows, columns) nodes that spreads over unlabelled data. Scale the inputs first.

    Each step draws a row x and moves every node by `rate * exp(-d^2 / 2 sigma^2) * (x - node)`,
    d being its distance on the grid to the nearest node. Over the `steps`, the rate falls
    geometrically from `learning_rate` to a fiftieth of it, and sigma from half the grid's longer
    side to `final_sigma`. `loss_curve_` is the mean distance to the nearest node as it learns.
    """

    def __init__(
        self,
        grid: tuple[int, int] = (4, 4),
        *,
        steps: int = 3000,
        learning_rate: float = 0.5,
        final_sigma: float = 0.3,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.grid = grid
        self.steps = steps
        self.learning_rate = learning_rate
        self.final_sigma = final_sigma
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> "SelfOrganisingMap":
        features = validate_data(self, X, dtype=np.float64)
        require(min(*self.grid, self.steps) > 0, "the grid's sides and the steps must be positive")
        random = check_random_state(self.random_state)
        places = np.array(list(np.ndindex(*self.grid)))
        gaps, apart = np.unique(cdist(places, places, "sqeuclidean"), return_inverse=True)
        apart = apart.reshape(len(places), len(places), 1)
        nodes = features[random.randint(len(features), size=len(places))]
        rates = np.geomspace(self.learning_rate, self.learning_rate / 50, self.steps)
        sigmas = np.geomspace(max(self.grid) / 2, self.final_sigma, self.steps)
        pulls = rates[:, None] * np.exp(gaps / (-2 * sigmas[:, None] ** 2))  # by step and gap
        nearest = []
        for row, pull in zip(random.randint(len(features), size=self.steps), pulls, strict=True):
            offsets = features[row] - nodes
            squares = np.einsum("ij,ij->i", offsets, offsets)
            winner = squares.argmin()
            nodes += pull[apart[winner]] * offsets
            nearest.append(squares[winner])
        self.nodes_ = nodes
        stretches = np.array_split(np.sqrt(nearest), min(_CURVE_POINTS, self.steps))
        self.loss_curve_ = [float(stretch.mean()) for stretch in stretches]
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The distance from each row to each node."""
        check_is_fitted(self)
        return cdist(validate_data(self, X, reset=False, dtype=np.float64), self.nodes_)

    def predict(self, X: ArrayLike) -> Ints:
        """The nearest node to each row, counted along the grid's rows."""
        check_is_fitted(self)
        return _winners(validate_data(self, X, reset=False, dtype=np.float64), self.nodes_)


class SomClassifier(Classifier[Som]):
    """A `SelfOrganisingMap` whose nodes take the class of most of the rows that they win.

    A node that wins no row takes the class of the row nearest to it. Then `tuning_passes` of
    generalised learning vector quantisation move the nodes to sharpen the borders between
    classes; with 0, the labels move no node, as published. `votes_` is (nodes, classes).
    """

    def __init__(
        self,
        grid: tuple[int, int] = (4, 4),
        *,
        steps: int = 3000,
        learning_rate: float = 0.5,
        final_sigma: float = 0.3,
        tuning_passes: int = 50,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.grid = grid
        self.steps = steps
        self.learning_rate = learning_rate
        self.final_sigma = final_sigma
        self.tuning_passes = tuning_passes
        self.random_state = random_state

    def _learn(self, features: Floats, targets: Ints) -> Som:
        settings = self.get_params()
        del settings["tuning_passes"]
        unlabelled = SelfOrganisingMap(**settings).fit(features)
        nodes, self.loss_curve_ = unlabelled.nodes_, unlabelled.loss_curve_
        votes = self._votes(features, targets, nodes)
        classes = np.where(
            votes.any(axis=1), votes.argmax(axis=1), targets[_winners(nodes, features)]
        )
        for _ in range(self.tuning_passes):
            nodes = _tuned(nodes, classes, features, targets)
        self.votes_ = self._votes(features, targets, nodes)
        return Som(nodes, classes, len(self.classes_))

    def _votes(self, features: Floats, targets: Ints, nodes: Floats) -> Ints:
        votes = np.zeros((len(nodes), len(self.classes_)), dtype=np.int64)
        np.add.at(votes, (_winners(features, nodes), targets), 1)
        return votes

    def describe(self) -> str:
        return f"SOM {self.grid[0]}x{self.grid[1]} on {self.n_features_in_} features"


def _tuned(nodes: Floats, classes: Ints, features: Floats, targets: Ints) -> Floats:
    """Rows near a border draw their class's nearest node and push away the nearest other one."""
    if len(set(classes)) < 2:
        return nodes
    has_node = np.isin(targets, classes)
    rows, own = features[has_node], targets[has_node, None] == classes
    squares = cdist(rows, nodes, "sqeuclidean")
    right = np.where(own, squares, np.inf).argmin(axis=1)
    wrong = np.where(own, np.inf, squares).argmin(axis=1)
    each = np.arange(len(rows))
    near, far = squares[each, right], squares[each, wrong]
    total = near + far + 1e-12
    closeness = 1 - np.tanh(2 * (near - far) / total) ** 2
    pulls = np.zeros_like(squares)
    pulls[each, right], pulls[each, wrong] = closeness * far / total, -closeness * near / total
    moves = pulls.T @ rows - pulls.sum(axis=0)[:, None] * nodes
    return nodes + 0.2 * moves / (np.abs(pulls).sum(axis=0)[:, None] + 1)
