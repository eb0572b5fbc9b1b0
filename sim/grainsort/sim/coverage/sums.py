"""Solves for the inputs that give a first-layer sum some value, or proves that none do."""

import numpy as np

from grainsort.arrays import Bools, Ints
from grainsort.program import Dense, Narrow, Program
from grainsort.program.scaling import RANGE_BITS
from grainsort.sim.coverage.points import Goal

_MOST_BITS = 1 << 29  # in the sets of sums for one goal


def solve(program: Program, goal: Goal, rng: np.random.Generator) -> list[Ints]:
    """Rows of codes for the missing points. It marks those that no input reaches.

    It does neither if the goal lies deeper than the first sums and their narrowing.
    """
    if not isinstance(goal.probe, int):
        return []
    before, points = list(program.operations[: goal.probe]), np.flatnonzero(goal.missing)
    low, high, k = goal.low[points], goal.high[points], goal.element
    if before and isinstance(narrow := before[-1], Narrow):
        ends, shift = program.bounds[goal.probe - 1][k], narrow.shifts[k]
        low = np.where(low == narrow.low, ends[0], low << shift).clip(*ends)
        high = np.where(high == narrow.high, ends[1], (high + 1 << shift) - 1).clip(*ends)
        before.pop()
    if not before:
        weights = np.eye(program.n_inputs, dtype=np.int64)[k]
    elif len(before) == 1 and isinstance(before[0], Dense):
        weights = before[0].weights[:, k]
    else:
        return []

    # Count from the nearer end of the sum's range, where each input is at one of its own.
    least, most = program.bounds[len(before)][k]
    from_top = most - high < low - least
    start = np.where(from_top, most - high, low - least)
    sizes, inputs = np.abs(weights), program.bounds[0]
    width = np.minimum(high - low, sizes.max()) + 1  # no gap between sums is wider than a weight
    solvable = start + width <= _MOST_BITS // (len(sizes) + 1)
    if not solvable.any():
        return []
    sums = _Sums(sizes, program.input_bits, int((start + width)[solvable].max()))
    rows = []
    for index in np.flatnonzero(solvable):
        steps = sums.steps_to(start[index] + np.arange(width[index]), rng)
        if steps is None:
            goal.unreachable[points[index]] = True
        else:
            rising = (weights > 0) != from_top[index]
            row = np.where(rising, inputs.low + steps, inputs.high - steps)
            rows.append(row << RANGE_BITS - program.input_bits)
    return rows


class _Sums:
    """Every value below `limit` of `sizes @ steps`, where step k has `bits[k]` bits."""

    def __init__(self, sizes: Ints, bits: Ints, limit: int) -> None:
        self._sizes, self._bits = sizes, bits
        sums, mask, sets = 1, (1 << limit) - 1, [1]
        for size, count in zip(sizes.tolist(), bits.tolist(), strict=True):
            for shift in (size << bit for bit in range(count) if size << bit < limit):
                sums |= sums << shift & mask
            sets.append(sums)
        self._of_first = [np.frombuffer(s.to_bytes(limit // 8 + 1, "little"), "u1") for s in sets]

    def _has(self, count: int, totals: Ints) -> Bools:
        """Whether the first `count` steps can make each total."""
        return (totals >= 0) & (self._of_first[count][totals.clip(0) >> 3] >> (totals & 7) & 1 > 0)

    def steps_to(self, totals: Ints, rng: np.random.Generator) -> Ints | None:
        """Steps that make any one of `totals`."""
        possible = totals[self._has(len(self._sizes), totals)]
        if not possible.size:
            return None
        rest, steps = rng.choice(possible), np.zeros_like(self._sizes)
        for k in reversed(range(len(steps))):
            left = rest - self._sizes[k] * np.arange(1 << self._bits[k])
            steps[k] = rng.choice(np.flatnonzero(self._has(k, left)))
            rest = left[steps[k]]
        return steps
