"""Kernels like the training rows, each with a probability for every class.

Small designs learn from these and are judged on them. Probabilities say how near a boundary a
kernel lies, so they rank two designs with far less noise than a few hundred labels do.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.network import Array
from grainsort.program import Program, Scaling
from grainsort.program.scaling import ONE, RANGE_BITS

_JITTERS = np.geomspace(0.02, 1.2, 24)  # in units of a class's spread
_LEAST_JITTER_ON_ONE_ROW = 3.0  # it falls with the root of the number of rows
_PROBES = 4000
_EASY_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Teacher:
    """The best probabilities to be had, with the training rows scaled to -1 .. 1.

    `optimism` is how much lower their Brier score is on those rows than on unseen ones.
    Designs are compared with `float_model`, if that is not the teacher itself.
    """

    probabilities: Callable[[Floats], Floats]
    units: Floats
    targets: Ints
    optimism: float
    float_model: Callable[[Floats], Floats] | None = None

    def sample(self, count: int, random: np.random.Generator) -> "SoftLabels":
        parents, offsets = self._offsets(count, random)
        copies = (self.units[parents] + self.jitter * offsets).clip(-1, 1)
        answers = self.float_model(copies).argmax(axis=1) if self.float_model else None
        return SoftLabels(copies, self.probabilities(copies), answers)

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
        """Enough to make copies as hard for the teacher as unseen kernels are."""
        parents, offsets = self._offsets(_PROBES, np.random.default_rng(0))

        def brier(jitter: float) -> float:
            probabilities = self.probabilities((self.units[parents] + jitter * offsets).clip(-1, 1))
            return float(brier_scores(probabilities, self.targets[parents]).mean())

        found = bisect_left(_JITTERS, brier(0) + self.optimism, hi=len(_JITTERS) - 1, key=brier)
        least = min(0.25, _LEAST_JITTER_ON_ONE_ROW / np.sqrt(len(self.units)))
        return float(max(_JITTERS[found], least))


def brier_scores(outputs: Floats, targets: Ints) -> Floats:
    return ((outputs - (targets[:, None] == np.arange(outputs.shape[1]))) ** 2).sum(axis=1)


def cross_entropy(scores: Array, wanted: Array) -> tuple[Array, float]:
    """Each class's probability, and the loss in nats a kernel. A column is a kernel."""
    scores = scores - scores.max(axis=0)
    powers = np.exp(np.maximum(scores, -25))
    totals = powers.sum(axis=0)
    losses = np.log(totals) - (scores * wanted).sum(axis=0)
    return powers / totals, float(losses.mean(dtype=np.float64))


@dataclass(frozen=True, eq=False)
class SoftLabels:
    units: Floats
    probabilities: Floats
    float_answers: Ints | None = None  # by default, the most probable classes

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

    def inputs(self, bits: int | Ints) -> Ints:
        return self._codes >> (RANGE_BITS - bits)

    def scores(self, program: Program) -> Ints:
        values = self.inputs(program.input_bits)
        for step in program.operations:
            values = step.apply(values)
        return values

    @cached_property
    def _standard(self) -> Ints:
        given = self.float_answers
        return self.probabilities.argmax(axis=1) if given is None else given

    def _accuracy(self, answers: Ints) -> float:
        return float(self.probabilities[np.arange(len(answers)), answers].mean())

    @property
    def least_error(self) -> float:
        """How often even the teacher should be wrong."""
        return max(1e-9, 1 - self._accuracy(self.probabilities.argmax(axis=1)))

    @cached_property
    def float_loss(self) -> float:
        """How much less often the float model should be right than the teacher."""
        return self._accuracy(self.probabilities.argmax(axis=1)) - self._accuracy(self._standard)

    def compare(self, program: Program) -> tuple[float, float]:
        """How much less often `program` should be right than the float model, and how often
        the two give the same class."""
        answers = self.scores(program).argmax(axis=1)
        lost = self._accuracy(self._standard) - self._accuracy(answers)
        return lost, float(np.mean(answers == self._standard))
