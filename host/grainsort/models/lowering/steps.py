"""Layers of a quantised network, which keep its integers.

A sum is `step * (inputs @ integers) + bias`. Where the step is a power of two, a shift rescales it
exactly. Any other step is a multiplier in a Dense of its own, after the graph's own integers.
"""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.lowering.chain import MAX_TABLE_ENTRIES, Chain, Thrift, WordLengths
from grainsort.program import Dense, Lookup, Narrow
from grainsort.program.activations import Steps
from grainsort.spec.engine.layout import OPERAND_BITS

_LARGEST = (1 << (OPERAND_BITS - 1)) - 1
_MOST_SHIFT, _MOST_BIAS = 28, 2.0**44
_MOST_STEPS = 2048  # weights of more steps than this are not told from floats
_SLACK = 1e-3  # of a step: graphs hold their scales in single precision
_TIE = 1e-6


def as_integers(values: Floats) -> tuple[Ints, float] | None:
    """The smallest integers of which `values` are a multiple, and that multiple."""
    if not (peak := float(np.abs(values).max())):
        return np.zeros(values.shape, np.int64), 1.0
    shares, counts = np.unique(np.abs(values)) / peak, np.arange(1, _MOST_STEPS + 1)
    for part in np.array_split(shares, len(shares) // 8 + 1):
        counts = counts[_are_whole(part[:, None] * counts).all(axis=0)]
        if not counts.size:
            return None
    return np.rint(values / peak * counts[0]).astype(np.int64), peak / counts[0]


def _are_whole(values: Floats) -> np.ndarray:
    return np.abs(values - np.rint(values)) < _SLACK


def add_steps_layer(
    chain: Chain, weights: Floats, bias: Floats, sums: Floats, steps: Steps, lengths: WordLengths
) -> None:
    """`weights` and `bias` act on the chain's integers. `sums` are the float layer's."""
    bias = bias + 0.5 * (steps.rounding == "even")  # from here on, sums are floored
    if (shifts := _exact_shifts(weights)) is not None:
        # Inputs are cut from real numbers, so their sums tie only if the features lie on a grid.
        may_tie = bool(chain.operations) or (sums % 1 == 0.5).any()
        to_even = steps.rounding == "even" and may_tie
        by_table = to_even and lengths.thrift == Thrift.ONE_DENSE and not steps.levels.size
        if not (by_table and _add_rounding_table(chain, weights, bias, shifts, steps)):
            to_even &= lengths.thrift == Thrift.NONE
            _add_shifted(chain, weights, bias, shifts, steps, to_even)
    elif lengths.thrift == Thrift.NONE and (found := _columns_as_integers(weights)):
        _add_multiplied(chain, *found, bias, steps)
    else:
        _add_shifted(chain, weights, bias, _widest_shifts(weights), steps, to_even=False)
    chain.steps = np.ones(len(bias))
    if steps.levels.size:
        rises = steps.levels - steps.levels.min()
        finest = rises.max() / ((1 << lengths.activations) - 1)
        table, step = as_integers(rises) or (np.rint(rises / finest).astype(np.int64), finest)
        chain.add(Lookup.elementwise(table, steps.low, len(bias)))
        chain.steps *= step


def whole_scoring(weights: Floats, bias: Floats) -> tuple[Dense, float] | None:
    """A last layer of the graph's own integers, shifted as far as a finer bias needs."""
    if not (found := as_integers(weights)):
        return None
    (integers, step), bias = found, bias - bias[0] * (np.ptp(bias) == 0)
    room = (_LARGEST // max(1, int(np.abs(integers).max()))).bit_length() - 1
    shift = next((s for s in range(room) if _are_whole(bias / step * 2**s).all()), room)
    return Dense(integers << shift, _bias(bias / step * 2**shift + 0.5)), step / 2**shift


def _widest_shifts(weights: Floats) -> Ints:
    room = np.floor(np.log2(_LARGEST / (np.abs(weights).max(axis=0) + 1e-30)))
    return np.clip(room, 0, _MOST_SHIFT).astype(np.int64)


def _exact_shifts(weights: Floats) -> Ints | None:
    """For each column, the least shift that makes its weights whole, if all have one."""
    widest, shifts = _widest_shifts(weights), np.full(weights.shape[1], -1, np.int64)
    for shift in range(int(widest.max()), -1, -1):
        shifted = weights * 2.0**shift
        kept = np.rint(shifted).any(axis=0) | ~weights.any(axis=0)
        shifts[(shift <= widest) & kept & _are_whole(shifted).all(axis=0)] = shift
    return shifts if shifts.min() >= 0 else None


def _columns_as_integers(weights: Floats) -> tuple[Ints, Floats] | None:
    """With each column's step. One step for all is preferred. A mere rescaling needs none."""
    if np.count_nonzero(weights, axis=0).max() == 1:
        return None
    if found := as_integers(weights):
        return found[0], np.full(weights.shape[1], found[1])
    columns = list(filter(None, map(as_integers, weights.T)))
    if len(columns) < weights.shape[1]:
        return None
    return np.column_stack([c[0] for c in columns]), np.array([c[1] for c in columns])


def _bias(values: Floats) -> Ints:
    return np.floor(np.clip(values + _TIE, -_MOST_BIAS, _MOST_BIAS)).astype(np.int64)


def _add_shifted(
    chain: Chain, weights: Floats, bias: Floats, shifts: Ints, steps: Steps, to_even: bool
) -> None:
    shifted, fine_bias = weights * 2.0**shifts, bias * 2.0**shifts
    integers = np.rint(shifted).clip(-_LARGEST, _LARGEST).astype(np.int64)
    if not (to_even and (np.abs(fine_bias - np.rint(fine_bias)) < _TIE).any()):
        lost = chain.values.mean(axis=0) @ np.where(_are_whole(shifted), 0, shifted - integers)
        chain.add(Dense(integers, _bias(fine_bias + lost)))
        chain.add(Narrow(shifts, steps.low, steps.high))
        return
    # One half counts the steps up to even numbers, which a tie takes. The other counts those up
    # to odd numbers, which it does not.
    biases = np.concatenate([_bias(fine_bias), _bias(fine_bias + 2.0**shifts - 2 * _TIE)])
    units = np.eye(len(bias), dtype=np.int64)
    chain.add(Dense(np.hstack([integers, integers]), biases))
    chain.add(Narrow(np.tile(shifts + 1, 2), steps.low >> 1, (steps.high + 1) >> 1))
    chain.add(Dense(np.vstack([units, units]), np.zeros(len(bias), np.int64)))
    chain.add(Narrow(np.zeros(len(bias), np.int64), steps.low, steps.high))


def _add_rounding_table(
    chain: Chain, weights: Floats, bias: Floats, shifts: Ints, steps: Steps
) -> bool:
    """Returns whether a table of every sum that does not saturate is short enough."""
    if not (found := as_integers(np.append((bias - 0.5) % 1, 1))):
        return False
    parts = max(1 << int(shifts.max()), round(1 / found[1]))
    if parts & (parts - 1) or (steps.high - steps.low) * parts >= MAX_TABLE_ENTRIES // 2:
        return False
    sums = np.arange(steps.low * parts, steps.high * parts + 1)
    chain.add(Dense(np.rint(weights * parts).astype(np.int64), _bias((bias - 0.5) * parts + 0.5)))
    chain.add(Narrow(np.zeros(len(bias), np.int64), int(sums[0]), int(sums[-1])))
    table = steps.whole(sums / parts).astype(np.int64)
    chain.add(Lookup.elementwise(table, int(sums[0]), len(bias)))
    return True


def _add_multiplied(chain: Chain, integers: Ints, step: Floats, bias: Floats, steps: Steps) -> None:
    """The sums are first cut to what a multiplier takes, over the range that does not saturate."""
    half = 0.5 * (steps.rounding == "even")
    whole_bias = _bias((bias - half) / step + 0.5)
    reach = (max(-steps.low, steps.high) + 1) / step
    cuts = np.clip(np.ceil(np.log2(reach / _LARGEST)), 0, _MOST_SHIFT).astype(np.int64)
    chain.add(Dense(integers, whole_bias))
    chain.add(Narrow(cuts, -_LARGEST, _LARGEST))
    rest = bias + step * ((2.0**cuts - 1) / 2 - whole_bias)
    multipliers = np.diag(step * 2.0**cuts)
    _add_shifted(chain, multipliers, rest, _widest_shifts(multipliers), steps, to_even=False)
