"""A Program under construction, and the rounding of its dense layers."""

import enum
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.program import Dense, Intervals, Narrow, Operation, Program
from grainsort.program.program import MAX_SCORE_BITS
from grainsort.program.scaling import RANGE_BITS

# What the engine's multipliers and memories hold.
MAX_WEIGHT_BITS = 16
MAX_ACTIVATION_BITS = 16
MAX_TABLE_ENTRIES = 8192


class Thrift(enum.Enum):
    """What an already quantised layer gives up, to take fewer of the engine's steps."""

    NONE = enum.auto()
    ONE_DENSE = enum.auto()  # a multiplier is folded into the weights, and a table breaks ties
    TIES_UP = enum.auto()  # the same with no such table


@dataclass(frozen=True)
class WordLengths:
    """Inputs, weights and table indices are signed; activations are unsigned."""

    inputs: int
    weights: int
    table_index: int
    activations: int
    thrift: Thrift = Thrift.NONE

    @classmethod
    def of(cls, bits: int) -> "WordLengths":
        """Signed words of `bits` bits throughout, as far as each can grow."""
        return cls(min(bits, RANGE_BITS), min(bits, MAX_WEIGHT_BITS), bits, bits - 1)

    @property
    def largest_weight(self) -> int:
        return (1 << (self.weights - 1)) - 1


def table_bits(n_tables: int) -> int:
    """The widest index at which `n_tables` tables fit together."""
    return (MAX_TABLE_ENTRIES // n_tables).bit_length() - 1


class Chain:
    """Operations so far, with their `values` on typical inputs and their `bounds` on any.

    One step of element k of `values` is worth `steps[k]` in the float model.
    """

    def __init__(self, units: Floats, input_bits: int) -> None:
        half, n_inputs = 1 << (input_bits - 1), units.shape[1]
        self.input_bits = np.full(n_inputs, input_bits, dtype=np.int64)
        self.operations: list[Operation] = []
        self.values = np.clip(np.floor(units * half), -half, half - 1).astype(np.int64)
        self.bounds = Intervals.of([(-half, half - 1)] * n_inputs)
        self.steps: Floats = np.full(n_inputs, 1 / half)

    def add(self, operation: Operation) -> None:
        self.operations.append(operation)
        self.values, self.bounds = operation.apply(self.values), operation.bounds(self.bounds)

    def dense(self, weights: Floats, sums: Floats, steps: Floats, largest: int) -> Dense:
        """A layer whose column k, in `steps[k]`, follows the float layer's `sums`.

        The bias takes up the mean of every error so far, the half step that flooring an input
        loses among them.
        """
        whole = _rounded(weights * self.steps[:, None] / steps, self.values, largest)
        bias = sums.mean(axis=0) / steps - self.values.mean(axis=0) @ whole
        return Dense(whole, np.rint(bias).astype(np.int64))

    def scoring(self, weights: Floats, sums: Floats, largest: int) -> tuple[Dense, float]:
        """A last layer, with one step for all columns.

        Only differences between columns matter, so the most central one is taken from them all
        and needs no logic.
        """
        scaled = weights * self.steps[:, None]
        spans = np.maximum(
            scaled.max(axis=1)[:, None] - scaled, scaled - scaled.min(axis=1)[:, None]
        )
        central = int(spans.max(axis=0).argmin())
        weights, sums = weights - weights[:, [central]], sums - sums[:, [central]]
        # The floor keeps the bias in bounds when the weights have all but vanished.
        step = max(spans[:, central].max() / largest, np.abs(sums).max() / 2**30, 1e-30)
        return self.dense(weights, sums, np.full(sums.shape[1], step), largest), float(step)

    def finish(self, step: float) -> tuple[Program, float]:
        """The Program and its score step, with low bits dropped if the scores are too wide."""
        if (excess := self.bounds.bits - MAX_SCORE_BITS) > 0:
            shifts = np.full(len(self.bounds), excess, dtype=np.int64)
            self.add(
                Narrow(shifts, min(self.bounds.low) >> excess, max(self.bounds.high) >> excess)
            )
            step *= 2**excess
        return Program(self.input_bits, tuple(self.operations)), step


def _rounded(weights: Floats, operands: Ints, largest: int) -> Ints:
    """Rounds row by row, passing each row's error on to the rows whose operands resemble its own.

    This is the update of optimal brain surgery. Grain features correlate so strongly that it is
    worth a bit or two.
    """
    centred = operands - operands.mean(axis=0)
    covariance = centred.T @ centred / len(centred)
    damping = 0.01 * covariance.diagonal().mean() + 1e-6
    inverse = np.linalg.inv(covariance + damping * np.eye(len(covariance)))
    passing = np.linalg.cholesky(inverse).T
    left, whole = weights.copy(), np.zeros(weights.shape, dtype=np.int64)
    for row in range(len(weights)):
        if weights[row].any():  # an unused operand stays free of logic
            whole[row] = np.clip(np.rint(left[row]), -largest, largest)
        left[row:] -= np.outer(passing[row, row:] / passing[row, row], left[row] - whole[row])
    return whole
