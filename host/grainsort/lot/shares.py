"""The true share of each class, from counts made by a model that makes known mistakes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grainsort.arrays import Floats, Ints

Z = 1.959964  # 95 % of a normal distribution lies within this many deviations
DRAWS = 4000
_MAX_DRAWN_CELLS = 2_000_000


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95 % interval."""

    estimate: float
    low: float
    high: float


def wilson(hits: float, total: float) -> Interval:
    """Wilson's interval for a share that was counted without error."""
    if not total:
        return Interval(0.0, 0.0, 1.0)
    share = min(1.0, hits / total)
    centre = (hits + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
    low = 0.0 if hits <= 0 else max(0.0, centre - half)
    return Interval(share, low, 1.0 if hits >= total else min(1.0, centre + half))


class Mixture:
    """What the lot may hold, given the `counts` of kernels recognised as each class.

    `confusion` is true class by best class on held-out kernels, and `unknown` the part of it that
    the gate turned away. Counts and matrix are both samples, so both are drawn again many times
    and each draw is solved for the shares. The draws are seeded: a lot always gets one answer.

    With `areas`, the sums of `tally.area_sums`, the shares are by area. The share `excess` of the
    lot, such as unusual unknown kernels, could be of any class, so it widens every interval.
    """

    def __init__(
        self,
        counts: Ints,
        confusion: Ints,
        unknown: Ints | None = None,
        areas: Floats | None = None,
        excess: float = 0.0,
    ) -> None:
        recognised = confusion if unknown is None else confusion - unknown
        lost = (confusion - recognised).sum(axis=1)
        sums, squares = np.array([counts, counts], np.float64) if areas is None else areas
        # Kernels of unequal areas vary as much as fewer kernels would, each of the area `units`.
        unit = squares.sum() / sums.sum()
        units = np.divide(squares, sums, out=np.full(len(sums), unit), where=sums > 0)
        self._excess, self._total = excess, float(sums.sum() / unit)
        self._estimate = _most_likely(sums, recognised, lost)
        self._draws = _drawn(sums / units, units, recognised, lost)

    def shares(self) -> list[Interval]:
        return [self.share_of(members) for members in np.eye(len(self._estimate))]

    def share_of(self, members: ArrayLike) -> Interval:
        """The share of the classes marked True, taken together."""
        drawn = self._mean_of(members)
        # No classifier can make a handful tell more than sorting it perfectly would.
        sampling = wilson(drawn.estimate * self._total, self._total)
        ends = min(drawn.low, sampling.low), max(drawn.high, sampling.high)
        return self._widened(Interval(drawn.estimate, *ends), 0, 1)

    def value_of(self, prices: list[float]) -> Interval:
        """The lot's mean price. Unknown kernels may be worth nothing."""
        return self._widened(self._mean_of(prices), min(0, *prices), max(prices))

    def _widened(self, interval: Interval, least: float, most: float) -> Interval:
        low = interval.low - self._excess * (interval.low - least)
        high = interval.high + self._excess * (most - interval.high)
        return Interval(interval.estimate, low, min(most, high))

    def _mean_of(self, values: ArrayLike) -> Interval:
        weights = np.asarray(values, dtype=np.float64)
        least, most = weights.min(), weights.max()
        estimate = np.clip(self._estimate @ weights, least, most)
        drawn = np.sort(self._draws @ weights)  # np.quantile would first load all of numpy.ma
        ends = np.interp([0.025, 0.975], np.linspace(0, 1, len(drawn)), drawn)
        low, high = np.clip(ends, least, most)
        unseen = wilson(0, self._total).high  # this much of any class could have been missed
        low = min(low, estimate - unseen * (estimate - least))
        high = max(high, estimate + unseen * (most - estimate))
        return Interval(float(estimate), float(low), float(high))


def _normalised(rows: np.ndarray) -> Floats:
    return rows / rows.sum(axis=-1, keepdims=True)


def _most_likely(counts: Floats, recognised: Ints, lost: Ints) -> Floats:
    """Maximum likelihood over shares that are not negative, by expectation maximisation."""
    untested = np.diag(recognised.sum(axis=1) + lost == 0)  # an import may have lacked a class
    rates = _normalised(recognised + untested + 1e-9 * (1 + np.eye(len(counts))))
    seen = _normalised(counts + 1e-12)
    shares: np.ndarray = np.linalg.lstsq(rates.T, seen, rcond=1e-6)[0]
    if shares.min() < -1e-7:
        shares = shares.clip(min=1e-3)
        for _ in range(5000):
            shares, before = shares * (rates @ (seen / (shares @ rates))), shares
            if np.abs(shares - before).max() < 1e-8:
                break
    kept = (recognised.sum(axis=1) + 0.5) / (recognised.sum(axis=1) + lost + 0.5)
    return _normalised(np.where(shares < 1e-6, 0, shares) / kept)


def _drawn(counts: Floats, units: Floats, recognised: Ints, lost: Ints) -> Floats:
    """Solutions for Dirichlet draws of the counts and of each row of the matrix.

    They are left unclipped, so that a share of exactly 0 or 1 can lie inside its interval.
    """
    classes = len(counts)
    draws = int(np.clip(_MAX_DRAWN_CELLS // classes**2, 400, DRAWS))
    gamma = np.random.default_rng(0).standard_gamma
    # Jeffreys' half a count, thinned out where many classes would add up to a bias.
    seen = _normalised(gamma(counts + 1 / classes, (draws, classes)) * units + 1e-12)
    cells = gamma(recognised + min(0.5, 1.5 / classes), (draws, classes, classes))
    rates = _normalised(cells + 1e-9 * np.eye(classes))
    shares = np.linalg.solve(rates.transpose(0, 2, 1), seen[..., None])[..., 0]
    passed = cells.sum(axis=2) + 0.5
    kept = passed / (passed + gamma(lost, (draws, classes)))
    return _normalised(shares / kept)
