"""How well a run parted good grain from defects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grainsort.arrays import Bools
from grainsort.lot.shares import wilson

FIGURES = ("removed", "good_lost", "purity", "reject_ratio")
Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Separation:
    """Counts of kernels; the bad ones are the defects. A share of nothing is None."""

    basis: str
    good: int
    bad: int
    good_ejected: float
    bad_ejected: float

    @classmethod
    def of(cls, basis: str, bad: Bools, ejected: Bools) -> "Separation":
        masks = ~bad, bad, ejected & ~bad, ejected & bad
        return cls(basis, *(int(np.count_nonzero(mask)) for mask in masks))

    def __add__(self, other: "Separation") -> "Separation":
        return Separation(
            self.basis,
            self.good + other.good,
            self.bad + other.bad,
            self.good_ejected + other.good_ejected,
            self.bad_ejected + other.bad_ejected,
        )

    @property
    def removed(self) -> float | None:
        return _ratio(self.bad_ejected, self.bad)

    @property
    def good_lost(self) -> float | None:
        return _ratio(self.good_ejected, self.good)

    @property
    def feed_purity(self) -> float | None:
        return _ratio(self.good, self.good + self.bad)

    @property
    def purity(self) -> float | None:
        """Of the accepted stream."""
        good = self.good - self.good_ejected
        return _ratio(good, good + self.bad - self.bad_ejected)

    @property
    def reject_ratio(self) -> float | None:
        """Defects for each good kernel, among the rejects."""
        return _ratio(self.bad_ejected, self.good_ejected)

    def intervals(self, distinct_good: int, distinct_bad: int) -> dict[str, Range]:
        """The 95 % intervals of FIGURES. A kernel that is laid again counts as no new evidence.

        Purity and the reject ratio range from the worst ends of both shares to the best.
        """
        removed = wilson((self.removed or 0) * distinct_bad, distinct_bad)
        lost = wilson((self.good_lost or 0) * distinct_good, distinct_good)
        worst, best = (
            Separation(self.basis, self.good, self.bad, good * self.good, bad * self.bad)
            for good, bad in ((lost.high, removed.low), (lost.low, removed.high))
        )
        ranges = {name: (getattr(worst, name), getattr(best, name)) for name in FIGURES}
        return ranges | {"good_lost": (best.good_lost, worst.good_lost)}

    def figures(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in FIGURES}

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "feed_purity": self.feed_purity, **self.figures()}

    def __str__(self) -> str:
        removed, lost, feed, purity = (
            "-" if share is None else f"{100 * share:.1f} %"
            for share in (self.removed, self.good_lost, self.feed_purity, self.purity)
        )
        return (
            f"Simulated jets, from {self.basis}: {removed} of the defects removed and {lost} of "
            f"the good grain lost; purity {feed} in the feed and {purity} in the accepted stream."
        )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
