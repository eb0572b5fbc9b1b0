"""Rewrites a network so that large values cancel before they are rounded, and not after.

A network trained without a scaler may weigh an area of 50,000 against a convex area of 50,600.
Rounding each to a code loses most of the 600. The same happens between its hidden units.
"""

from dataclasses import replace

import numpy as np

from grainsort.arrays import Floats
from grainsort.program.activations import Relu
from grainsort.program.scaling import Difference
from grainsort.training.importing.network import ImportedNetwork

_CLEARLY_ON = 0.01  # of the range of a unit's sums
_MOST = 16
_WORTHWHILE = 0.8  # a difference must leave at most this share of the squared rounding error
_LEAST_LEFT = 1e-12  # of a feature's variance: below this, a difference is the error of doubles


def with_linear_units_merged(network: ImportedNetwork, features: Floats) -> ImportedNetwork:
    """ReLUs that are on for every row give way to one for each sum that they add to."""
    weights, biases, values, layers = list(network.weights), list(network.biases), features, []
    for k, function in enumerate(network.activations):
        layers.append((k, function, sums := values @ weights[k] + biases[k]))
        values = function(sums)
    for k, function, sums in reversed(layers):  # so that earlier units feed the merged ones
        on = sums.min(axis=0) > _CLEARLY_ON * np.ptp(sums, axis=0)
        if function == Relu() and on.sum() > 1:
            onward = weights[k + 1][on]
            if k + 2 == len(weights):  # what all scores share decides nothing
                onward = onward - onward.mean(axis=1, keepdims=True)
            parts = sums[:, on] @ onward
            floor = parts.min(axis=0) - 2 * np.ptp(parts, axis=0)  # so that the new ones stay on
            weights[k] = np.hstack([weights[k][:, ~on], weights[k][:, on] @ onward])
            biases[k] = np.concatenate([biases[k][~on], biases[k][on] @ onward - floor])
            weights[k + 1] = np.vstack([weights[k + 1][~on], np.eye(len(floor))])
            biases[k + 1] = biases[k + 1] + floor
    return replace(network, weights=tuple(weights), biases=tuple(biases))


def with_differences(
    network: ImportedNetwork, features: Floats
) -> tuple[ImportedNetwork, tuple[Difference, ...]]:
    """The same network, for features from which these differences have been taken in order."""
    weights, found = network.weights[0].copy(), list[Difference]()
    covariance = np.atleast_2d(np.cov(features, rowvar=False))
    spreads = (features @ weights).std(axis=0)
    importance = np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0)
    while len(found) < _MOST and (best := _best(weights * importance, covariance)):
        found.append(best)
        weights[best.other] += best.ratio * weights[best.feature]
        covariance[best.feature] -= best.ratio * covariance[best.other]
        covariance[:, best.feature] -= best.ratio * covariance[:, best.other]
    return replace(network, weights=(weights, *network.weights[1:])), tuple(found)


def _best(weights: Floats, covariance: Floats) -> Difference | None:
    """A feature's rounding error grows with its spread and its weights. Arrays are (k, other)."""
    variances, products = covariance.diagonal(), weights @ weights.T
    squares = products.diagonal()
    ratios = np.divide(covariance, variances, out=np.zeros(covariance.shape), where=variances > 0)
    explained = ratios * covariance
    change = (ratios**2 * squares[:, None] + 2 * ratios * products) * variances
    change -= explained * squares[:, None]
    change[explained >= (1 - _LEAST_LEFT) * variances[:, None]] = 0
    feature, other = np.unravel_index(change.argmin(), change.shape)
    if change[feature, other] >= (_WORTHWHILE - 1) * (variances @ squares):
        return None
    return Difference(int(feature), int(other), float(ratios[feature, other]))
