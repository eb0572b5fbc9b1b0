"""Kernels like the training rows, each with the float model's probability for every class.

Small designs learn from these and are judged on them. Probabilities say how near a boundary a
kernel lies, so they rank two designs with far less noise than a few hundred labels do.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.program import Dense, Program, Scaling
from grainsort.program.scaling import ONE, RANGE_BITS

_JITTERS = np.geomspace(0.02, 1.2, 24)  # in units of a class's spread
_LEAST_JITTER_ON_ONE_ROW = 3.0  # it falls with the root of the number of rows
_PROBES = 4000
_EASY_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Teacher:
    """A float model, with its training rows scaled to -1 .. 1.

    `optimism` is how much lower its Brier score is on those rows than on unseen ones.
    """

    probabilities: Callable[[Floats], Floats]
    units: Floats
    targets: Ints
    optimism: float

    def sample(self, count: int, random: np.random.Generator) -> "SoftLabels":
        parents, offsets = self._offsets(count, random)
        copies = (self.units[parents] + self.jitter * offsets).clip(-1, 1)
        return SoftLabels(copies, self.probabilities(copies))

    def _offsets(self, count: int, random: np.random.Generator) -> tuple[Ints, Floats]:
        """Rows to copy, and for each, another row's offset from their class's mean, either way."""
        parents = np.resize(random.permutation(len(self.units)), count)
        offsets = np.empty((count, self.units.shape[1]))
        for index in np.unique(self.targets):
            rows, own = self.units[self.targets == index], self.targets[parents] == index
            offsets[own] = random.choice(rows, own.sum()) - rows.mean(axis=0)
        return parents, offsets * random.choice([-1, 1], (count, 1))

    @cached_property
    def jitter(self) -> float:
        """Enough to make copies as hard for the float model as unseen kernels are."""
        parents, offsets = self._offsets(_PROBES, np.random.default_rng(0))

        def brier(jitter: float) -> float:
            probabilities = self.probabilities((self.units[parents] + jitter * offsets).clip(-1, 1))
            return float(brier_scores(probabilities, self.targets[parents]).mean())

        found = bisect_left(_JITTERS, brier(0) + self.optimism, hi=len(_JITTERS) - 1, key=brier)
        least = min(0.25, _LEAST_JITTER_ON_ONE_ROW / np.sqrt(len(self.units)))
        return float(max(_JITTERS[found], least))


def brier_scores(outputs: Floats, targets: Ints) -> Floats:
    return ((outputs - (targets[:, None] == np.arange(outputs.shape[1]))) ** 2).sum(axis=1)


@dataclass(frozen=True, eq=False)
class SoftLabels:
    units: Floats
    probabilities: Floats

    @cached_property
    def _codes(self) -> Ints:
        ones = np.ones(self.units.shape[1])
        return Scaling(0 * ones, ones).codes(self.units).clip(-ONE, ONE - 1)

    def hardest(self, count: int, random: np.random.Generator) -> "SoftLabels":
        """A sample that favours kernels near a boundary, where accuracy is won and lost."""
        doubts = 1 - self.probabilities.max(axis=1)
        weights = doubts + _EASY_WEIGHT * doubts.mean() + 1e-6
        taken = random.choice(len(weights), count, replace=False, p=weights / weights.sum())
        return SoftLabels(self.units[taken], self.probabilities[taken])

    def scores(self, program: Program) -> Ints:
        """For a Program that starts with a dense layer. Inputs without weights are skipped."""
        first, *later = program.operations
        assert isinstance(first, Dense)
        used = first.weights.any(axis=1)
        inputs = self._codes[:, used] >> (RANGE_BITS - program.input_bits[used])
        # Exact, since no value passes 48 bits, and many times faster than an integer product.
        values = (inputs.astype(float) @ first.weights[used]).astype(np.int64) + first.bias
        for operation in later:
            values = operation.apply(values)
        return values

    def compare(self, program: Program) -> tuple[float, float]:
        """How much less often `program` should be right than the float model, and how often
        the two give the same class."""
        answers = self.scores(program).argmax(axis=1)
        lost = self.probabilities.max(axis=1) - self.probabilities[np.arange(len(answers)), answers]
        return float(lost.mean()), float(np.mean(lost == 0))
