"""A dense network in raw units, built up one operation at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from grainsort.arrays import Floats, Ints
from grainsort.program.activations import Logistic, Relu, Steps
from grainsort.program.floats import Layers

MAX_LAYERS, MAX_UNITS, MAX_PARAMETERS = 16, 1024, 500_000
# Sums at which functions are compared, as a column.
_TRIED = np.outer([-1, 1], np.geomspace(1e-3, 1e6, 64)).reshape(-1, 1)


class Unsupported(Exception):
    """Why a network cannot be imported. Whoever catches it adds where the network came from."""


@dataclass(frozen=True, eq=False)
class Formula:
    """Any function of a sum. Given one column, it gives several if it differs from unit to unit."""

    function: Callable[[Floats], Floats]
    is_stepped: bool = False  # it ends in a quantiser

    def __call__(self, sums: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.function(sums)


Function = Relu | Logistic | Steps | Formula


def alike(values: np.ndarray) -> np.ndarray:
    """A value for each unit; or, if they are all the same, just that."""
    return values.reshape(-1)[0] if (values == values.flat[0]).all() else values


def slopes(function: Formula) -> tuple[Floats, Floats] | None:
    """Above and below 0, if it is a straight line from the origin on each side."""
    above, below = function(np.array([[1.0], [-1.0]]))
    lines = _TRIED * np.where(_TRIED > 0, above, -below)
    return (above, -below) if np.allclose(function(_TRIED), lines, 1e-5, 0) else None


@dataclass(frozen=True, eq=False)
class ImportedNetwork(Layers):
    """Its outputs are the last layer's sums. Every linear step folds into that layer."""

    activations: tuple[Function, ...] = ()

    @classmethod
    def of_inputs(cls, width: int) -> "ImportedNetwork":
        return cls((np.eye(width),), (np.zeros(width),))

    @property
    def width(self) -> int:
        return len(self.biases[-1])

    @property
    def is_quantised(self) -> bool:
        return any(isinstance(f, Steps) or getattr(f, "is_stepped", 0) for f in self.activations)

    @property
    def functions(self) -> tuple[Function, ...]:
        return self.activations

    def factors(self, layer: int) -> Floats | None:
        """What that layer multiplies each operand by, if it does no more."""
        weights = self.weights[layer]
        factors = weights.diagonal()
        return factors if factors.all() and np.array_equal(weights, np.diag(factors)) else None

    def _ending(self, weights: Floats, bias: Floats) -> "ImportedNetwork":
        if len(bias) > MAX_UNITS:
            raise Unsupported(
                f"has a layer of {len(bias):,} units, over the limit of {MAX_UNITS:,}; "
                "train a smaller network"
            )
        return replace(
            self, weights=(*self.weights[:-1], weights), biases=(*self.biases[:-1], bias)
        )

    def scaled(self, factor: ArrayLike = 1.0, offset: ArrayLike = 0.0) -> "ImportedNetwork":
        """outputs * factor + offset"""
        factor, offset = np.asarray(factor, np.float64), np.asarray(offset, np.float64)
        return self._ending(self.weights[-1] * factor, self.biases[-1] * factor + offset)

    def times(self, matrix: ArrayLike) -> "ImportedNetwork":
        """outputs @ matrix"""
        matrix = np.asarray(matrix, np.float64)
        return self._ending(self.weights[-1] @ matrix, self.biases[-1] @ matrix)

    def through_tanh(self) -> "ImportedNetwork":
        return self.scaled(2).through(Logistic()).scaled(2, -1)

    def through(self, function: Function) -> "ImportedNetwork":
        """Functions with only a rescaling between them become one, where that can be done."""
        factors = self.factors(-1) if self.activations else None
        if factors is not None and (merged := self._merged(function, factors)):
            return merged
        return (
            self._with_formula(function) if isinstance(function, Formula) else self._then(function)
        )

    def _then(self, function: Function) -> "ImportedNetwork":
        if len(self.activations) > MAX_LAYERS:
            raise Unsupported(f"has more than {MAX_LAYERS} hidden layers; train a smaller network")
        return ImportedNetwork(
            (*self.weights, np.eye(self.width)),
            (*self.biases, np.zeros(self.width)),
            (*self.activations, function),
        )

    def _with_formula(self, formula: Formula) -> "ImportedNetwork":
        sides = slopes(formula)
        if sides and not sides[1].any():
            return self._then(Relu()).scaled(sides[0])
        if formula(_TRIED).shape[1] == 1:
            return self._then(formula)
        if not sides:
            raise Unsupported(
                "has an activation that differs from unit to unit, and only PReLU may; "
                "give a layer's units the same one"
            )
        units = np.eye(self.width)  # a table for each slope would not fit, and two ReLUs are exact
        halves = self.times(np.hstack([units, -units]))._then(Relu())
        return halves.times(np.vstack([units * sides[0], -units * sides[1]]))

    def _merged(self, outer: Function, factors: Floats) -> "ImportedNetwork | None":
        inner, factor, offset = self.activations[-1], alike(factors), alike(self.biases[-1])
        before = ImportedNetwork(self.weights[:-1], self.biases[:-1], self.activations[:-1])
        is_stepped = isinstance(outer, Steps) or getattr(inner, "is_stepped", False)
        both = Formula(lambda sums: outer(inner(sums) * factor + offset), is_stepped)
        if isinstance(inner, Steps):
            if both(np.zeros((1, 1))).shape[1] > 1:
                return None
            levels = both(np.arange(inner.low, inner.high + 1.0)[:, None])[:, 0]
            return before._with_levels(inner, levels) if np.isfinite(levels).all() else None
        if isinstance(outer, Steps):  # a ReLU or a clip before a quantiser only moves its ends
            sums = np.linspace(outer.low - 2.123, outer.high + 2.123, 4099)[:, None]
            found = both((sums - offset) / factor)
            low, high = found.min(), found.max()
            if (found == np.clip(outer(sums), low, high)).all():
                steps = replace(outer, low=int(low), high=int(high))
                return before.scaled(factor, offset)._then(steps)
        return before._with_formula(both) if both(_TRIED).shape[1] == 1 else None

    def _with_levels(self, steps: Steps, levels: Floats) -> "ImportedNetwork":
        """Steps that change nothing at either end are left out. Even levels need no table."""
        changes = np.flatnonzero(np.diff(levels))
        first, last = (int(changes[0]), int(changes[-1]) + 1) if changes.size else (0, 0)
        levels, low, high = levels[first : last + 1], steps.low + first, steps.low + last
        rise = (levels[-1] - levels[0]) / max(1, last - first)
        if np.allclose(np.diff(levels), rise, 1e-4, 0):
            return self._then(Steps(low, high, steps.rounding)).scaled(rise, levels[0] - rise * low)
        return self._then(Steps(low, high, steps.rounding, levels))

    def as_classifier(self) -> "ImportedNetwork":
        """With a score for each class. A lone output is the second class's lead over the first."""
        network = self.times([[0, 1]]) if self.width == 1 else self
        arrays = (*network.weights, *network.biases)
        if (count := network.n_parameters) > MAX_PARAMETERS:
            raise Unsupported(
                f"has {count:,} parameters, over the limit of {MAX_PARAMETERS:,}; "
                "train a smaller network"
            )
        if not all(np.isfinite(array).all() for array in arrays):
            raise Unsupported("has a weight that is not a number, or divides by 0; train it again")
        return network


@dataclass(frozen=True, eq=False)
class NetworkSource:
    """A network as grainsort has read it, and a way to ask the original."""

    name: str
    network: ImportedNetwork  # takes raw units
    classes: tuple[str, ...] | None
    answers: Callable[[Floats], Ints]  # the original's class for each row; -1 where it is tied
