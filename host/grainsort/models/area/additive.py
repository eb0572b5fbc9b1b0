"""A model whose scores are sums of curves, each of one feature, and the choice of those curves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from grainsort.arrays import Floats, Ints
from grainsort.models.area.distillation import SoftLabels, cross_entropy
from grainsort.models.network import Array
from grainsort.program.cost import FREE_TABLE_BITS

LEVELS = 1 << FREE_TABLE_BITS
_KNOTS = np.array([0, 0.1, 0.5, 0.9, 1])  # quantiles of a feature at which its curves bend
_RIDGE = 1.5e-5  # a curve's height costs bits
_MOST_CANDIDATES = 120


class Edge(NamedTuple):
    feature: int
    target: int  # the class to whose score it adds


@dataclass(frozen=True, eq=False)
class Binned:
    """Soft labels with each feature cut to a table's input. Arrays have a column a kernel."""

    levels: Ints
    wanted: Array
    hats: Floats  # by feature and knot, the weight of that knot at each level
    basis: Array  # by feature and knot

    @classmethod
    def of(cls, samples: SoftLabels, sharpness: int) -> "Binned":
        """Scores become `sharpness` times the log-odds, which spends them on the boundaries."""
        levels = np.ascontiguousarray(samples.inputs(FREE_TABLE_BITS).T + LEVELS // 2)
        knots = np.quantile(levels, _KNOTS, axis=1).T + 1e-3 * np.arange(len(_KNOTS))
        corners = np.eye(len(_KNOTS))
        hats = np.array([[np.interp(np.arange(LEVELS), k, c) for c in corners] for k in knots])
        basis = np.take_along_axis(hats.astype(np.float32), levels[:, None], axis=2)
        wanted = np.ascontiguousarray(samples.probabilities.T, np.float32) ** sharpness
        return cls(levels, wanted / wanted.sum(axis=0), hats, basis)


@dataclass(frozen=True, eq=False)
class Additive:
    """`parameters` are the classes' biases, then the heights of each edge's curve at its knots."""

    data: Binned
    edges: tuple[Edge, ...]
    parameters: Floats

    @classmethod
    def flat(cls, data: Binned) -> "Additive":
        return cls(data, (), np.zeros(len(data.wanted))).refitted()

    @property
    def bias(self) -> Floats:
        return self.parameters[: len(self.data.wanted)]

    @property
    def heights(self) -> Floats:
        return self.parameters[len(self.data.wanted) :].reshape(-1, len(_KNOTS))

    @cached_property
    def curves(self) -> Floats:
        """Each edge's value at each level."""
        hats = self.data.hats[[edge.feature for edge in self.edges]]
        return np.einsum("ek,ekl->el", self.heights, hats)

    @cached_property
    def scores(self) -> Array:
        scores = np.zeros_like(self.data.wanted) + self.bias[:, None].astype(np.float32)
        for edge, curve in zip(self.edges, self.curves.astype(np.float32), strict=True):
            scores[edge.target] += curve[self.data.levels[edge.feature]]
        return scores

    @cached_property
    def _softmax(self) -> tuple[Array, float]:
        return cross_entropy(self.scores, self.data.wanted)

    @property
    def cost(self) -> float:
        return self._softmax[1] + _RIDGE / 2 * float(np.square(self.heights).sum())

    def _columns(self, edges: tuple[Edge, ...]) -> tuple[Array, Ints]:
        """What each of their parameters multiplies, and the class that it belongs to."""
        features, targets = np.array(edges, dtype=np.intp).reshape(-1, 2).T
        basis = self.data.basis[features].reshape(-1, self.data.wanted.shape[1])
        return basis, np.repeat(targets, len(_KNOTS))

    @cached_property
    def _own(self) -> tuple[Array, Ints]:
        (basis, targets), ones = self._columns(self.edges), np.ones_like(self.data.wanted)
        return np.vstack([ones, basis]), np.concatenate([np.arange(len(ones)), targets])

    def _slopes(self, basis: Array, targets: Ints) -> Floats:
        errors = self._softmax[0] - self.data.wanted
        return (basis @ errors.T)[np.arange(len(basis)), targets] / errors.shape[1]

    def _curvature(self, basis: Array, targets: Ints) -> Floats:
        """The loss's second derivatives, in those parameters and in its own."""
        (own, classes), p = self._own, self._softmax[0]
        weighted = basis * p[targets]
        found = -(weighted @ (own * p[classes]).T)
        for index in np.unique(targets):
            rows, columns = targets == index, classes == index
            found[np.ix_(rows, columns)] += weighted[rows] @ own[columns].T
        return found.astype(np.float64) / p.shape[1]

    @cached_property
    def _inverse(self) -> Floats:
        hessian = self._curvature(*self._own)
        identity = np.eye(len(hessian))
        return cho_solve(cho_factor(hessian + _RIDGE * identity), identity)

    def refitted(self, steps: int = 5) -> "Additive":
        """After Newton steps, until they gain little."""
        model = self
        for _ in range(steps):
            slopes = model._slopes(*model._own)
            slopes[len(self.bias) :] += _RIDGE * model.heights.ravel()
            move = model._inverse @ slopes
            if move @ slopes < 4e-4:
                break
            trials = (replace(model, parameters=model.parameters - move / 2**k) for k in range(8))
            model = next((trial for trial in trials if trial.cost < model.cost), model)
        return model

    def grown(self, count: int) -> "Additive":
        """With the edges that should lower the loss most, once all others have adapted."""
        size, p = len(_KNOTS), self._softmax[0]
        pulls = np.square(self.data.basis @ (p - self.data.wanted).T).sum(axis=1)
        ranked = (Edge(*divmod(int(k), len(p))) for k in np.argsort(-pulls, None, "stable"))
        candidates = tuple(edge for edge in ranked if edge not in self.edges)[:_MOST_CANDIDATES]
        if not candidates:
            return self
        basis, targets = self._columns(candidates)
        shared = self._curvature(basis, targets).reshape(len(candidates), size, -1)
        slopes = self._slopes(basis, targets).reshape(-1, size, 1)
        blocks = basis.reshape(len(candidates), size, -1)
        alone = blocks * (p * (1 - p))[targets[::size], None] @ blocks.transpose(0, 2, 1)
        left = alone / p.shape[1] - shared @ self._inverse @ shared.transpose(0, 2, 1)
        gains = (slopes * np.linalg.solve(left + _RIDGE * np.eye(size), slopes)).sum(axis=(1, 2))
        # Edges of one class would do the same work.
        best: dict[int, Edge] = {}
        for index in np.argsort(-gains, kind="stable"):
            best.setdefault(candidates[index].target, candidates[index])
        new = tuple(best.values())[:count]
        parameters = np.concatenate([self.parameters, np.zeros(size * len(new))])
        return Additive(self.data, self.edges + new, parameters).refitted()

    def thinned(self) -> "Additive":
        """Without the edge that the others make up for best."""
        places = np.arange(len(self.bias), len(self.parameters)).reshape(self.heights.shape)
        blocks = self._inverse[places[:, :, None], places[:, None, :]]
        pulls = np.linalg.solve(blocks, self.heights[:, :, None])[:, :, 0]

        def without(index: int) -> "Additive":
            moved = self.parameters - self._inverse[:, places[index]] @ pulls[index]
            edges = self.edges[:index] + self.edges[index + 1 :]
            return Additive(self.data, edges, np.delete(moved, places[index]))

        # The curvature misses what happens far from the present boundaries, so try a few.
        likely = np.argsort((pulls * self.heights).sum(axis=1), kind="stable")[:5]
        return min(map(without, likely.tolist()), key=lambda model: model.cost).refitted()

    def exchanged(self, count: int) -> "Additive":
        """With up to `count` edges traded for better ones."""
        trial = self.grown(count)
        while len(trial.edges) > len(self.edges):
            trial = trial.thinned()
        return trial if trial.cost < self.cost else self


def shrinking(model: Additive) -> Iterator[Additive]:
    """The model, and ever smaller ones."""
    while model.edges:
        size = len(model.edges)
        model = model.exchanged(1 + size // 8)
        yield model
        for _ in range(1 + size // 12):
            model = model.thinned()
