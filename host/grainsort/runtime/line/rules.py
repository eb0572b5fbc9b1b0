"""Which objects are ejected, and by which valves."""

from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Bools, Ints
from grainsort.program import Flag, Results
from grainsort.spec.line.registers import RATE_OBJECTS, Policy
from grainsort.spec.line.spots import MAX_SPOTS

EJECT_ALL_ELSE = Policy.UNKNOWN | Policy.CLUMP | Policy.BORDER | Policy.DOUBTFUL


@dataclass(frozen=True)
class Rules:
    """`spans` has each valve's first and last column. A margin under `margin` is doubtful.

    With `specks`, those are ejected too. `band` has the least and the most ejections, among
    RATE_OBJECTS objects, that are no fault. `inset` columns at each side of a clump, but at most
    a quarter of it, need no air: no kernel's centre lies there.
    """

    reject: tuple[int, ...]
    spans: tuple[tuple[int, int], ...]
    policy: Policy = EJECT_ALL_ELSE
    margin: int = 0
    specks: bool = False
    band: tuple[int, int] = (0, RATE_OBJECTS)
    inset: int = 0
    most_spots: int = MAX_SPOTS  # an object with more is unknown, and always ejected
    least_score: int | None = None  # if given, this and not the gate says what is unknown

    def judged(self, results: Results, is_chip: Bools, spots: Ints) -> tuple[Results, Bools]:
        """The results with all that is unknown to these rules, and what is ejected."""
        if self.least_score is not None:
            results = replace(results, flags=results.flags & ~int(Flag.UNKNOWN))
            results = results.with_unknown(results.scores[:, 0] < self.least_score)
        results = results.with_unknown(unfit := is_chip | (spots > self.most_spots))
        return results, self.ejects(results) | unfit

    def ejects(self, results: Results) -> Bools:
        """The first that applies decides: clump or border, unknown, doubtful, the class."""
        verdict = np.isin(results.best, self.reject)
        verdict[results.margin < self.margin] = Policy.DOUBTFUL in self.policy
        for flag in Flag.UNKNOWN, Flag.BORDER, Flag.CLUMP:
            verdict[results.flags & int(flag) != 0] = Policy(int(flag)) in self.policy
        return verdict

    def valves(self, left: Ints, right: Ints, clump: Bools) -> Bools:
        """(objects, valves): those over a kernel's middle, or over the inner part of a clump."""
        first, last = np.array(self.spans, np.int64).T
        inset, middle = np.minimum((right - left) >> 2, self.inset), (left + right) >> 1
        left, right = np.where(clump, [left + inset, right - inset], middle)[:, :, None]
        return (right >= first) & (left <= last)
