"""A rounded student as a Program."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.area.biases import centred, without_low_bits
from grainsort.models.area.rounding import Rounded, best_bits
from grainsort.program import Dense, Narrow, Operation, Program
from grainsort.program.cost import estimate_luts

_MOST_WEIGHT_BITS = 14
_RARE = 0.995  # a hidden unit saturates above this quantile


def program_of(found: Rounded, price: float) -> tuple[Program, float]:
    """The Program, and what one step of its scores is worth in log-odds."""
    student = found.student
    layers = student.layers(student.parameters.copy())
    layers[-1] /= found.scale
    if len(layers) == 2:  # a unit that nothing reads needs no weights
        layers[0][:, ~layers[1][:-1].any(axis=1)] = 0
    bits = np.where(layers[0][:-1].any(axis=1), found.input_bits, 1)
    steps = 2.0 ** (1 - bits)
    weights = layers[0][:-1] * steps[:, None]
    bias = layers[0][-1] + weights.sum(axis=0) / 2  # an input stands for the middle of its step
    operations: list[Operation] = []
    if len(layers) == 2:
        fine = np.array([_finest(column) for column in weights.T])
        coarse, ceiling = _hidden_steps(found, price)
        coarse = np.maximum(coarse, fine)
        halves = (coarse - fine) / 2
        operations += [
            Dense(_whole(weights / fine), _whole((bias + halves) / fine)),
            Narrow(_whole(np.log2(coarse / fine)), 0, ceiling),
        ]
        weights, bias = layers[1][:-1] * coarse[:, None], layers[1][-1]
    step = _finest(weights)
    last = Dense(_whole(weights / step), _whole(bias / step))
    return _coarsened(centred(bits, operations, last), step * found.scale, found, price)


def _whole(values: Floats) -> Ints:
    return np.round(values).astype(np.int64)


def _finest(weights: Floats) -> float:
    """The largest power of two that divides every weight, within what a weight's word holds."""
    if not weights.any():
        return 1.0
    unit = 2.0 ** (np.ceil(np.log2(np.abs(weights).max())) - _MOST_WEIGHT_BITS)
    common = int(np.bitwise_or.reduce(np.abs(_whole(weights / unit)), axis=None))
    return float(unit * (common & -common))


def _hidden_steps(found: Rounded, price: float) -> tuple[Floats, int]:
    """Each hidden unit's step, and the count of steps at which all saturate."""
    student = found.student
    tops = np.maximum(
        np.quantile(student.forward.values[1], _RARE, axis=1).astype(np.float64), 2**-6
    )
    spans = 2 ** np.ceil(np.log2(tops))
    uses = student.layers(student.is_weight)[1][:-1].sum(axis=1) + 1
    costs = list(student.noise_costs())[1]
    bits = int(best_bits(costs @ spans[:, None] ** 2, 1.0, uses.sum(keepdims=True), price)[0])
    return spans / 2**bits, 2**bits - 1


def _coarsened(
    program: Program, step: float, found: Rounded, price: float
) -> tuple[Program, float]:
    """Without the scores' lowest bits, where comparing them costs more than they save."""
    best, least = (program, step), price * estimate_luts(program)
    for shift in range(1, program.bounds[-1].bits - 1):
        loss = found.student.score_noise_cost() * step**2 * (4**shift - 1) / 12
        if loss > least:
            break
        trial = without_low_bits(program, shift)
        if (total := loss + price * estimate_luts(trial)) < least:
            best, least = (trial, step * 2**shift), total
    return best
