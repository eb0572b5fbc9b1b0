"""Kernels like the training rows, each with the float model's probability for every class.

Small designs learn from these and are judged on them. Probabilities say how near a boundary a
kernel lies, so they rank two designs with far less noise than a few hundred labels do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.program import Program, Scaling

_WIDEST_JITTER = 0.5  # of a class's spread
_JITTER_ON_ONE_ROW = 5.0  # it falls with the root of the number of rows


@dataclass(frozen=True, eq=False)
class Lessons:
    units: Floats
    chances: Floats
    parents: Ints  # the training row of which each is a copy

    @classmethod
    def draw(
        cls,
        teacher: Callable[[Floats], Floats],
        units: Floats,
        targets: Ints,
        count: int,
        random: np.random.Generator,
    ) -> "Lessons":
        """Each copy leans towards another row of its class. Means and covariances are kept."""
        parents = np.resize(random.permutation(len(units)), count)
        jitter = min(_WIDEST_JITTER, _JITTER_ON_ONE_ROW / np.sqrt(len(units)))
        copies = units[parents]
        for index in np.unique(targets):
            rows, own = units[targets == index], targets[parents] == index
            mean, others = rows.mean(axis=0), random.choice(rows, own.sum())
            kept = np.sqrt(1 - jitter**2) * (copies[own] - mean)
            copies[own] = mean + kept + jitter * (others - mean)
        copies = copies.clip(-1, 1)
        return cls(copies, teacher(copies), parents)

    @cached_property
    def _codes(self) -> Ints:
        ones = np.ones(self.units.shape[1])
        return Scaling(0 * ones, ones).codes(self.units)

    @cached_property
    def regrets(self) -> Floats:
        """For each answer, how much less likely it is to be right than the float model's."""
        return self.chances.max(axis=1, keepdims=True) - self.chances

    def scores(self, program: Program) -> Ints:
        return program.scores(program.inputs_of(self._codes))

    def shortfall(self, program: Program) -> tuple[float, float]:
        """The accuracy that `program` is expected to lose, and that figure's standard error."""
        lost = self.regrets[np.arange(len(self.units)), self.scores(program).argmax(axis=1)]
        by_row = np.bincount(self.parents, lost - lost.mean())
        return float(lost.mean()), float(np.linalg.norm(by_row) / len(lost))
