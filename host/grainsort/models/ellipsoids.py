"""Fits the gate's ellipsoids, and rounds them to the integers that the hardware takes."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from grainsort.arrays import Floats, Ints
from grainsort.program import Ellipsoids
from grainsort.program.ellipsoids import MAX_AXES, MAX_WEIGHT, RADIUS, SHIFTS, STEP_SHIFT
from grainsort.program.scaling import ONE

_POOLED = 0.35  # the share of its covariance that even a large class takes from all classes
_FLOOR = 0.006  # of each variance: features that are formulas of others leave no spread at all
_LEAST_VARIANCE = 25  # in codes squared
_UNRELATED = 0.5  # of a stranger's variance, which follows no pattern of the known kernels
_OWN_SIZE = 0.8  # how far an ellipsoid's size follows its own class, from 0 to 1
_STEPS_A_DEVIATION = 8, 18  # in an offset; rounding to a shift can double them
_USUAL_WEIGHT = MAX_WEIGHT / 3
_TRIMMED = 0.06
_TURNS_TRIED = 64
_BULK = 0.97  # the radius that holds this share of the training rows is the unit of distance
_USUAL_LIMIT = 1.3


def held_out_distances(
    codes: Ints, best: Ints, n_classes: int, learnt: Ints, tested: Ints, seed: int
) -> Floats:
    """Of the rows `tested`, in integer ellipsoids around the rows `learnt`."""
    shapes = _ClassShapes.fit(codes[learnt], best[learnt], n_classes)
    radius = _USUAL_LIMIT * shapes.bulk_radius(codes[learnt], best[learnt])
    steps = np.sqrt(shapes.quantised(radius, seed).squared_steps(codes, best))
    return steps[tested] / max(1, np.quantile(steps[learnt], _BULK))


def fit_ellipsoids(codes: Ints, best: Ints, n_classes: int, limit: float, seed: int) -> Ellipsoids:
    """They hold distances up to `limit`. Rounding changes their size, so that is measured."""
    shapes = _ClassShapes.fit(codes, best, n_classes)
    radius = 0.9 * limit * shapes.bulk_radius(codes, best)
    while True:  # it ends, since the weights fall to zero
        ellipsoids = shapes.quantised(radius, seed)
        if np.quantile(ellipsoids.squared_steps(codes, best), _BULK) <= (RADIUS / limit) ** 2:
            return ellipsoids
        radius *= 1.02


@dataclass(frozen=True, eq=False)
class _ClassShapes:
    """Each class's mean, covariance and axes. A distance is a length along the axes."""

    means: Floats
    covariances: Floats
    axes: Floats

    @classmethod
    def fit(cls, codes: Ints, best: Ints, n_classes: int) -> "_ClassShapes":
        """The axes are those along which a stranger would lie farthest out.

        Strangers are taken to differ from a class as the known kernels differ from each other.
        """
        values, n_features = np.clip(codes, -ONE, ONE).astype(np.float64), codes.shape[1]
        counts, unit = np.bincount(best, minlength=n_classes), np.eye(n_features)
        means, scatters = np.zeros((n_classes, n_features)), np.zeros((n_classes, *unit.shape))
        for index in np.flatnonzero(counts):
            rows = values[best == index]
            rows = _without_outliers(rows)
            means[index], counts[index] = rows.mean(axis=0), len(rows)
            scatters[index] = (rows - means[index]).T @ (rows - means[index])
        pooled, sizes = scatters.sum(axis=0) / counts.sum(), counts[:, None, None]
        own = (scatters + n_features * pooled) / (sizes + n_features)
        covariances = _floored((1 - _POOLED) * own + _POOLED * pooled)
        overall = np.cov(values.T, bias=True)
        strangers = 2 * overall - pooled + _UNRELATED * unit * overall
        axes = np.array([eigh(strangers, each)[1][:, -MAX_AXES:] for each in covariances])
        spreads = (axes * ((own + _LEAST_VARIANCE * unit) @ axes)).sum(axis=(1, 2), keepdims=True)
        return cls(means, covariances, axes / spreads ** (_OWN_SIZE / 2))

    def bulk_radius(self, codes: Ints, best: Ints) -> float:
        """Above 0, even if most rows are the same."""
        along = [(codes[best == k] - self.means[k]) @ self.axes[k] for k in np.unique(best)]
        return max(0.1, float(np.quantile(np.linalg.norm(np.concatenate(along), axis=1), _BULK)))

    def quantised(self, radius: float, seed: int) -> Ellipsoids:
        """Ellipsoids of this radius. Offsets are as coarse as the weights' range allows."""
        rng, exact = np.random.default_rng(seed), self.axes * (RADIUS << STEP_SHIFT) / radius
        deviations = np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))
        fitting = _USUAL_WEIGHT / np.sqrt((exact**2).mean(axis=2)).clip(1e-9)
        fewest, most = _STEPS_A_DEVIATION
        coarsest = np.clip(fitting, deviations / most, deviations / fewest)
        shifts = np.floor(np.log2(coarsest)).clip(SHIFTS[0], SHIFTS[-1])
        steps = 2**shifts
        covariances = self.covariances / steps[:, None] / steps[..., None]
        pairs = zip(exact * steps[..., None], covariances, strict=True)
        weights = [_rounded(*pair, rng) for pair in pairs]
        centres = np.rint(self.means - steps / 2)  # since the shift rounds down
        return Ellipsoids(*(np.array(part, np.int64) for part in (centres, shifts, weights)))


def _without_outliers(rows: Floats) -> Floats:
    """A few broken or foreign kernels among the training rows would stretch the ellipsoid."""
    offsets = rows - rows.mean(axis=0)
    covariance = offsets.T @ offsets / len(rows)
    squares = (offsets * np.linalg.solve(_floored(covariance), offsets.T).T).sum(axis=1)
    return rows[np.argsort(squares, kind="stable")[: len(rows) - int(_TRIMMED * len(rows))]]


def _floored(covariances: Floats) -> Floats:
    return covariances + np.eye(covariances.shape[-1]) * (_FLOOR * covariances + _LEAST_VARIANCE)


def _rounded(weights: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    """Turning the axes changes no distance, so the turn that rounds best is taken.

    Later features make up for each one's rounding error, as far as they move with it.
    """
    n_axes = weights.shape[1]
    turns = np.linalg.qr(rng.standard_normal((_TURNS_TRIED, n_axes, n_axes)))[0]
    exact = weights @ turns
    exact *= np.minimum(1, MAX_WEIGHT / np.abs(exact).max(axis=1, keepdims=True).clip(1))
    rounded, factor = exact.copy(), np.linalg.cholesky(np.linalg.inv(covariance))
    for k in range(len(weights)):
        error = rounded[:, k] - np.rint(rounded[:, k]).clip(~MAX_WEIGHT, MAX_WEIGHT)
        rounded[:, k:] -= error[:, None] * factor[k:, k, None] / factor[k, k]
    errors = rounded - weights @ turns
    return np.rint(rounded[(errors * (covariance @ errors)).sum(axis=(1, 2)).argmin()])
