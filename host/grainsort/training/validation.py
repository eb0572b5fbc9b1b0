"""What the folds found: each row as judged by a model that never saw it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from grainsort.arrays import Bools, Floats, Ints
from grainsort.models.base import in_batches
from grainsort.models.folds import Split
from grainsort.training.dataset import Rows
from grainsort.training.fitting import Fitted

FOLDS = 5
_Z = 1.96
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Validation:
    """An entry for each tested row. A lead is the true class's score less the best other's."""

    n_classes: int
    folds: int
    rows: Ints  # their places in the samples
    targets: Ints
    groups: Ints
    best: Ints  # in fixed point
    unknown: Bools
    leads: Floats  # in fixed point, in the float model's units
    float_best: Ints
    float_leads: Floats
    output_errors: Floats
    # Estimated, of each fold's design, where the area was optimised.
    luts: tuple[int, ...] = field(default=(), kw_only=True)

    def _counts(self, chosen: Bools | slice) -> Ints:
        cells = self.targets[chosen] * self.n_classes + self.best[chosen]
        return np.bincount(cells, minlength=self.n_classes**2).reshape(self.n_classes, -1)

    @cached_property
    def confusion(self) -> Ints:
        """True class by best class."""
        return self._counts(slice(None))

    @property
    def unknown_confusion(self) -> Ints:
        return self._counts(self.unknown)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.best == self.targets))

    @property
    def float_accuracy(self) -> float:
        return float(np.mean(self.float_best == self.targets))

    @property
    def recall(self) -> Floats:
        return self.confusion.diagonal() / np.maximum(self.confusion.sum(axis=1), 1)

    @property
    def precision(self) -> Floats:
        """0 for a class that is never the answer."""
        return self.confusion.diagonal() / np.maximum(self.confusion.sum(axis=0), 1)

    @property
    def mean_absolute_error(self) -> float:
        """Between the float model's outputs and 1 for the true class, 0 for the others."""
        return float(self.output_errors.mean())

    @property
    def interval(self) -> tuple[float, float]:
        return accuracy_interval(self.best == self.targets, self.groups)

    @property
    def chance(self) -> float:
        """The mean recall of any guess, however uneven the classes."""
        return 1 / int(np.count_nonzero(self.confusion.sum(axis=1)))

    @property
    def mean_recall(self) -> float:
        return float(self.recall.sum() * self.chance)

    @property
    def errors_above_chance(self) -> float:
        """How many standard errors the mean recall lies above chance."""
        counts = self.confusion.sum(axis=1)
        counts, recall = counts[counts > 0], self.recall[counts > 0]
        smoothed = (recall * counts + 1) / (counts + 2)
        variance = (smoothed * (1 - smoothed) / counts).sum() / len(counts) ** 2
        variance *= _design_effect(
            (self.best == self.targets) - self.recall[self.targets], self.groups
        )
        return float((self.mean_recall - self.chance) / np.sqrt(variance))


def _design_effect(residuals: Floats, groups: Ints) -> float:
    """How many times larger a mean's variance is because the rows of a group err together."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], residuals)
    if len(totals) in (1, len(residuals)) or not residuals.any():
        return 1.0
    return max(1.0, totals @ totals / (residuals @ residuals) * len(totals) / (len(totals) - 1))


def accuracy_interval(right: Bools, groups: Ints) -> tuple[float, float]:
    """Wilson's 95 % interval, at the number of independent rows that these are worth."""
    share = float(right.mean())
    n = len(right) / _design_effect(np.where(right, 1 - share, -share), groups)
    middle, half = (
        share + _Z**2 / (2 * n),
        _Z * (share * (1 - share) / n + (_Z / 2 / n) ** 2) ** 0.5,
    )
    scale = 1 + _Z**2 / n
    return max(0.0, min(share, (middle - half) / scale)), min(
        1.0, max(share, (middle + half) / scale)
    )


def validate(rows: Rows, folds: list[Split], fits: Iterable[Fitted]) -> Validation:
    """Judge each fold's test rows by the fit on its training rows."""
    parts, luts = [], []
    for (_, test), fitted in zip(folds, fits, strict=True):
        batches = np.array_split(test, len(test) // _ROWS_AT_ONCE + 1)
        parts += [(batch, *_judge(fitted, rows.take(batch))) for batch in batches]
        luts += [fitted.frontier.chosen.luts] if fitted.frontier else []
    tested, *findings = map(np.concatenate, zip(*parts, strict=True))
    n_classes = int(rows.targets.max()) + 1
    found = Validation(
        n_classes, len(folds), tested, rows.targets[tested], rows.groups[tested], *findings
    )
    return replace(found, luts=tuple(luts))


def judge(fitted: Fitted, rows: Rows, n_classes: int) -> Validation:
    """Judge rows that had no part in this fit."""
    every = np.arange(len(rows))
    return replace(validate(rows, [(every[:0], every)], [fitted]), n_classes=n_classes)


def _judge(fitted: Fitted, rows: Rows) -> tuple[np.ndarray, ...]:
    estimator, units = fitted.learnt.estimator, fitted.learnt.units(rows.features)
    fixed = fitted.datapath.run(fitted.learnt.codes(rows.features))
    floating = in_batches(estimator.model_.scores, units)
    wanted = rows.targets[:, None] == np.arange(floating.shape[1])
    return (
        fixed.best,
        fixed.unknown,
        _leads(fixed.scores * fitted.quantised.score_step, wanted),
        floating.argmax(axis=1),
        _leads(floating, wanted),
        np.abs(estimator.outputs(units) - wanted).mean(axis=1),
    )


def _leads(scores: Floats, wanted: Bools) -> Floats:
    return scores[wanted] - np.where(wanted, -np.inf, scores).max(axis=1)
