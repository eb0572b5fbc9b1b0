"""Moves a Program's last biases to where it is most often right, which the loss only nears."""

from dataclasses import replace

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.area.distillation import SoftLabels
from grainsort.program import Dense, Narrow, Operation, Program

_FARTHEST = 0.6  # log-odds, in one move
_PASSES = 2


def tuned(program: Program, score_step: float, samples: SoftLabels) -> Program:
    """`program` ends in a dense layer, and perhaps a narrowing that only drops low bits."""
    last = program.operations[-1]
    shift = int(last.shifts[0]) if isinstance(last, Narrow) else 0
    *earlier, dense = program.operations[: -1 if isinstance(last, Narrow) else None]
    assert isinstance(dense, Dense)
    sums = samples.scores(Program(program.input_bits, (*earlier, dense)))
    reach, bias = min(int(_FARTHEST / score_step * 2**shift), 1 << 12), dense.bias.copy()
    for index in _PASSES * list(range(program.n_classes)):
        move = _best_move(sums, index, shift, samples.probabilities, reach)
        sums[:, index] += move
        bias[index] += move
    moved = centred(program.input_bits, earlier, replace(dense, bias=bias), 1 << shift)
    return without_low_bits(moved, shift)


def centred(bits: Ints, earlier: list[Operation], last: Dense, step: int = 1) -> Program:
    """With the multiple of `step` taken from every score that leaves them the fewest bits."""
    bounds = Program(bits, (*earlier, Dense(last.weights, 0 * last.bias))).bounds[-1]
    low, high = (last.bias + bounds.low).min(), (last.bias + bounds.high).max()
    middle = (low + high + 1) // 2 // step * step
    return Program(bits, (*earlier, Dense(last.weights, last.bias - middle)))


def without_low_bits(program: Program, shift: int) -> Program:
    if not shift:
        return program
    scores = program.bounds[-1]
    cut = Narrow(np.full(len(scores), shift), min(scores.low) >> shift, max(scores.high) >> shift)
    return Program(program.input_bits, (*program.operations, cut))


def _best_move(sums: Ints, index: int, shift: int, probabilities: Floats, reach: int) -> int:
    others = sums >> shift
    others[:, index] = np.iinfo(np.int64).min
    rivals, rows = others.argmax(axis=1), np.arange(len(sums))
    # The least move at which this class wins each kernel; ties go to the lower index.
    needed = ((others[rows, rivals] + (rivals < index)) << shift) - sums[:, index]
    gains = probabilities[:, index] - probabilities[rows, rivals]
    totals = np.bincount(needed.clip(-reach, reach + 1) + reach, gains, 2 * reach + 2).cumsum()
    moves = np.arange(-reach, reach + 1)
    return int(moves[(totals[:-1] - 1e-9 * np.abs(moves)).argmax()])
