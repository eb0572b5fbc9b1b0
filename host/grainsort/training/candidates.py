"""The models that training may choose from, and how one of them is fitted."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models import AnfisClassifier, CfsSelector, MlpClassifier, SomClassifier
from grainsort.models.base import Classifier
from grainsort.models.baselines import LogisticBaseline, PerceptronBaseline
from grainsort.models.ranges import clipped_units, fit_scaling
from grainsort.models.selection import most_informative
from grainsort.program import Scaling
from grainsort.training.dataset import Rows
from grainsort.training.options import Options

ANFIS_RULES = 81
_ALPHAS = (16.0, 4.0, 1.0, 0.25, 0.06, 0.015, 0.004, 0.001)

# Given each fit's loss curve. It goes to worker processes with the Plan, so it must pickle.
LossListener = Callable[[Sequence[float]], None]
loss_listener: ContextVar[LossListener | None] = ContextVar("loss_listener", default=None)


@dataclass(frozen=True)
class SettingSteps:
    """Values of one setting, from the plainest model to the richest, and where to start."""

    rungs: tuple[Any, ...]
    start: int = 0

    @property
    def above(self) -> tuple[Any, ...]:
        return self.rungs[self.start + 1 :]

    @property
    def below(self) -> tuple[Any, ...]:
        """Nearest first."""
        return self.rungs[: self.start][::-1]


@dataclass(frozen=True)
class Candidate:
    columns: tuple[int, ...]  # before any selection
    size: Any  # hidden layers, grid or memberships
    alpha: float


@dataclass(frozen=True, eq=False)
class Learnt:
    """A float model with the columns and scaling that lead to it from raw rows."""

    candidate: Candidate
    columns: Ints
    scaling: Scaling
    estimator: Classifier[Any]

    def units(self, features: Floats) -> Floats:
        return clipped_units(self.scaling, features[:, self.columns])

    def codes(self, features: Floats) -> Ints:
        return self.scaling.codes(features[:, self.columns])


@dataclass(frozen=True)
class Plan:
    """Resolved options, the columns that are always used, and sets of them that may be added."""

    options: Options
    columns: tuple[int, ...]
    extras: tuple[tuple[int, ...], ...] = ()
    alpha: float | None = None  # where it is not to be searched for
    listener: LossListener | None = field(default_factory=loss_listener.get, compare=False)

    def sizes(self, n_classes: int) -> SettingSteps:
        options = self.options
        if options.model == "mlp" and options.hidden is None:
            widest = 32 if options.trainer in (None, "lbfgs") else 16
            return SettingSteps(
                tuple((n,) for n in (2, 3, 4, 6, 8, 16, 32) if n <= widest), start=4
            )
        if options.model == "som" and options.grid is None:
            grids = ((1, 2), (2, 2), (3, 3), (4, 4), (6, 6), (8, 8), (12, 12), (24, 24))
            roomy = [grid for grid in grids if grid[0] * grid[1] >= n_classes][:5]
            return SettingSteps(tuple(roomy), start=min(2, len(roomy) - 1))
        sizes = {"mlp": options.hidden, "som": options.grid, "anfis": options.memberships or 3}
        return SettingSteps((sizes.get(options.model or ""),))

    def alphas(self) -> SettingSteps:
        if self.alpha is not None:
            return SettingSteps((self.alpha,))
        if self.options.model in ("som", "perceptron"):
            return SettingSteps((0.0,))
        if self.options.model == "anfis":  # any less, and the consequents outgrow fixed point
            return SettingSteps(_ALPHAS[:7], start=4)
        return SettingSteps(_ALPHAS, start=3)

    def learn(self, candidate: Candidate, columns: Ints, rows: Rows) -> Learnt:
        """Scaling and the estimator, from the `selected` columns of `rows` alone."""
        features = rows.features[:, columns]
        scaling = fit_scaling(features, rows.targets)
        estimator = self._estimator(candidate).fit(clipped_units(scaling, features), rows.targets)
        if self.listener:
            self.listener(estimator.loss_curve_)
        return Learnt(candidate, columns, scaling, estimator)

    def selected(self, candidate: Candidate, rows: Rows) -> Ints:
        options, columns = self.options, np.array(candidate.columns)
        if options.select == "cfs":
            columns = columns[CfsSelector().fit(rows.features[:, columns], rows.targets).support_]
        if options.model == "anfis" and options.select != "none":
            room = int(np.log(ANFIS_RULES + 0.5) / np.log(options.memberships or 3))
            features = rows.features[:, columns]
            units = clipped_units(fit_scaling(features, rows.targets), features)
            columns = columns[most_informative(units, rows.targets, room)]
        return columns

    def _estimator(self, candidate: Candidate) -> Classifier[Any]:
        options, size, alpha = self.options, candidate.size, candidate.alpha
        if options.model == "som":
            return SomClassifier(size, random_state=options.seed)
        if options.model == "anfis":
            return AnfisClassifier(size, alpha=alpha)
        if options.model == "logistic":
            return LogisticBaseline(alpha=alpha)
        if options.model == "perceptron":
            return PerceptronBaseline(random_state=options.seed)
        asked = {name: getattr(options, name) for name in ("activation", "output", "trainer")}
        settings = {name: value for name, value in asked.items() if value}
        iterations = {"backprop": 1000, "levenberg-marquardt": 250}.get(options.trainer or "", 300)
        return MlpClassifier(
            size, alpha=alpha, max_iter=iterations, random_state=options.seed, **settings
        )
