"""Gives a student narrow inputs and weights of one or two signed digits, retraining as it goes."""

from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.area.pruning import anchored
from grainsort.models.area.student import Student

_MOST_BITS = 10
_STAGES = (0.4, 0.6, 1.0)  # the share of the remaining weights that each rounds
# A class that lies far from the others has no curvature, yet its weights cannot be spared.
_SMOOTHING = 0.03
_BEAM = 96
_SCALES = 2 ** (np.arange(12) / 12)
_FINEST_DIGIT = 2.0**-8
_DIGITS = np.array([0, 1, 1, 2, 2])  # in each of `_choices`


@dataclass(frozen=True, eq=False)
class Rounded:
    """The weights of `student` are sums of powers of two; in its last layer, times `scale`."""

    student: Student
    scale: float
    input_bits: Ints


def best_bits(noise_costs: Floats, spans: Floats | float, uses: Ints, price: float) -> Ints:
    """Widths at which one more bit, at a LUT in each of its `uses`, would not pay."""
    bits = np.arange(1, _MOST_BITS + 1)[:, None]
    totals = noise_costs * (spans / 2.0**bits) ** 2 / 12 + price * (uses + 0.5) * bits
    return totals.argmin(axis=0) + 1


def rounded(student: Student, price: float) -> Rounded:
    """The least loss plus `price` times LUTs that a beam search finds."""
    student, anchors = anchored(replace(student, smoothing=_SMOOTHING))
    free = student.is_weight & ~anchors
    student = student.refitted(free | student.is_bias, 1)
    uses = student.layers(student.is_weight)[0].sum(axis=1)[:-1]
    bits = best_bits(next(student.noise_costs()), 2.0, uses, price)
    half = np.float32(2) ** (bits[:, None] - 1).astype(np.float32)
    levels = np.minimum(np.floor(student.inputs * half), half - 1)
    student = replace(student, inputs=(levels + 0.5) / half)
    digit_prices = np.full(len(free), 5 * price)
    student.layers(digit_prices)[0][:-1] = price * (bits[:, None] + 0.5)
    scales = _SCALES
    for share in _STAGES:
        student = student.refitted(free | student.is_bias, 2)
        student, done, scale = _round_some(student, free, share, digit_prices, scales)
        free[done], scales = False, np.array([scale])
    return Rounded(student.refitted(student.is_bias, 3), scale, bits)


def _choices(values: Floats) -> Floats:
    """Zero, the powers of two on either side, and each of those with a second digit."""
    sizes = np.maximum(np.abs(values), _FINEST_DIGIT)
    below = 2 ** np.floor(np.log2(sizes))
    powers = np.stack([below, 2 * below], axis=1)
    rests = sizes[:, None] - powers
    seconds = 2 ** np.floor(np.log2(np.maximum(np.abs(rests), below[:, None] / 8) * 4 / 3))
    doubles = powers + np.copysign(seconds, rests)
    return np.column_stack([0 * below, powers, doubles]) * np.sign(values)[:, None]


def _round_some(
    student: Student, free: np.ndarray, share: float, digit_prices: Floats, scales: Floats
) -> tuple[Student, Ints, float]:
    """Round the weights that matter most; the Hessian moves the others to make up for each."""
    chosen = np.flatnonzero(free | student.is_bias)
    covariance, values = np.linalg.inv(student.curvature(chosen)), student.parameters[chosen]
    worth = np.where(free[chosen], values**2 / covariance.diagonal(), -1)
    order = np.argsort(-worth, kind="stable")
    chosen, spread = chosen[order], np.linalg.cholesky(covariance[np.ix_(order, order)])
    last_layer = len(free) - student.layers(free)[-1].size
    count = int(np.ceil(share * free.sum()))
    beam, totals = np.tile(values[order], (len(scales), 1)), np.zeros(len(scales))
    for k, parameter in enumerate(chosen[:count]):
        grid = scales if parameter >= last_layer else np.ones(len(scales))
        choices = _choices(beam[:, k] / grid) * grid[:, None]
        moves = (choices - beam[:, k, None]) / spread[k, k]
        costs = totals[:, None] + moves**2 / 2 + digit_prices[parameter] * _DIGITS
        best = np.argsort(costs, axis=None, kind="stable")[:_BEAM]
        parents = best // len(_DIGITS)
        beam, totals, scales = beam[parents], costs.flat[best], scales[parents]
        beam[:, k:] += moves.flat[best][:, None] * spread[k:, k]
        beam[:, k] = choices.flat[best]

    # The Hessian only approximates the loss, so the true one picks among the leaders.
    finalists = []
    for values, scale in zip(beam[:12:2], scales[:12:2], strict=True):
        parameters = student.parameters.copy()
        parameters[chosen] = values
        finalists.append((student.having(parameters), float(scale)))
    winner, scale = min(finalists, key=lambda pair: pair[0].loss + digit_prices @ pair[0].is_weight)
    return winner, chosen[:count], scale
