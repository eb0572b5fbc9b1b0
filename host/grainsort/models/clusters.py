"""Fits a few Gaussian clusters to good product, and lowers them to a Program."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from grainsort.arrays import Floats
from grainsort.program import Dense, Lookup, Maximum, Narrow, Program
from grainsort.program.floats import MAX_DEVIATION, Clusters

SCORE_STEP = 0.25
_INPUT_BITS, _WEIGHT_BITS = 10, 9
_DEVIATION_STEPS = 8  # in one standard deviation
_LEAST_VARIANCE = 1e-3  # of the whole sample's: no cluster is thinner, in any direction
_LEAST_SHARE = 0.035  # a smaller cluster may be stray defects of one kind


def fit_clusters(units: Floats, count: int, seed: int) -> Clusters:
    """At most `count`. Every deviation has the weight 1, and the limit is 0."""
    spread = np.maximum(units.std(axis=0), 4 / (1 << _INPUT_BITS))
    mixture = GaussianMixture(count, reg_covar=_LEAST_VARIANCE, max_iter=30, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixture.fit(units / spread)
    kept = mixture.weights_ >= _LEAST_SHARE
    # The factor is triangular, so each feature is measured against what those before it predict.
    whitening = mixture.precisions_cholesky_[kept] / spread[:, None]
    heights = mixture.weights_[kept] * whitening.diagonal(axis1=1, axis2=2).prod(axis=1)
    ones = np.ones(units.shape[1])
    offsets = 2 * np.log(heights.max() / heights)
    return Clusters(mixture.means_[kept] * spread, whitening, offsets, ones, ones, 0.0)


def with_own_inputs(clusters: Clusters, count: int, deviation: float) -> Clusters:
    """With more inputs. In every cluster they lie about 0, and no other input predicts them."""
    whitening = np.pad(clusters.whitening, ((0, 0), (0, count), (0, count)))
    whitening[:, -count:, -count:] = np.eye(count) / deviation
    centres, ones = np.pad(clusters.centres, ((0, 0), (0, count))), np.ones(whitening.shape[1])
    return replace(clusters, centres=centres, whitening=whitening, below=ones, above=ones)


def lower_clusters(model: Clusters) -> Program:
    """Dense and Narrow give the deviations, Lookup squares them, and Maximum takes the nearest."""
    (count, size), half = model.centres.shape, 1 << _INPUT_BITS - 1
    gains = np.hstack(list(model.whitening)) * _DEVIATION_STEPS / half
    room = ((1 << _WEIGHT_BITS - 1) - 1) / np.abs(gains).max(axis=0)
    shifts = np.floor(np.log2(room)).clip(1, 20).astype(np.int64)
    weights = np.rint(gains * 2.0**shifts).astype(np.int64)
    # Inputs and deviations are both rounded down, and the bias makes up for that.
    centres = np.repeat(model.centres, size, axis=0).T * half - 0.5
    bias = np.rint(2.0 ** (shifts - 1) - (centres * weights).sum(axis=0)).astype(np.int64)

    most = MAX_DEVIATION * _DEVIATION_STEPS
    deviations = np.arange(-most, most) / _DEVIATION_STEPS
    sides, choices = np.unique(
        np.column_stack([model.below, model.above]), return_inverse=True, axis=0
    )
    squares = np.where(deviations < 0, sides[:, :1], sides[:, 1:]) * deviations**2
    tables = np.rint(squares / SCORE_STEP).astype(np.int64)
    sums = -np.eye(count, count + 1, dtype=np.int64).repeat(size, axis=0)
    limits = np.append(np.rint((model.limit - model.offsets) / SCORE_STEP), 0).astype(np.int64)
    operations = (
        Dense(weights, bias),
        Narrow(shifts, -most, most - 1),
        Lookup(tables, -most, np.arange(count * size), np.tile(choices.ravel(), count)),
        Dense(sums, limits),
        Maximum(np.array([count, 1], np.int64)),
    )
    return Program(np.full(size, _INPUT_BITS, np.int64), operations)
