"""The LUTs of a Program's unrolled core, estimated without building it."""

import heapq
from itertools import combinations
from typing import NamedTuple

import numpy as np
from typing_extensions import assert_never

from grainsort.arrays import Ints
from grainsort.program.intervals import Intervals, signed_bits
from grainsort.program.operations import Dense, Lookup, Maximum, Narrow, Operation, Product
from grainsort.program.program import Program

FREE_TABLE_BITS = 5  # a table with so few inputs shares its LUTs with the adder after it
_HANDSHAKE = 3
_HEAT = 4  # scores that the core compares all with all
_TABLE_PAGE = 64
_FLOOR_SHARE = 0.5  # a floor alone is free where it becomes the reset of a register
# Fitted to Yosys: the share of adders left once recurring pairs of digits are added only once.
_UNSHARED_DIGITS, _SHARING = 3.0, 0.17
_LUTS_A_PARTIAL_PRODUCT = 1.7
_LUTS_A_COMPARED_BIT = 2.4  # to compare, and to pass the larger on
_RIPPLE_BITS = 7  # so few are compared in plain logic, two bits of each score to a LUT


class _SumRange(NamedTuple):
    """A partial sum, in the order in which the core adds them."""

    depth: int
    span: int
    shift: int

    @property
    def end(self) -> int:
        return self.span.bit_length()


def estimate_luts(program: Program) -> int:
    """For the bare core, without DSPs or block RAM."""
    layers = sum(
        _luts(operation, *program.bounds[k : k + 2])
        for k, operation in enumerate(program.operations)
        if not adds_small_tables(program, k)
    )
    return round(_HANDSHAKE + layers + _ranking(program.bounds[-1]))


def adds_small_tables(program: Program, step: int) -> bool:
    """Whether that operation only adds up small tables, once each, which takes no more LUTs."""
    match program.operations[max(0, step - 1) : step + 1]:
        case (Lookup(), Dense(weights)):
            small = max(_spans(program.bounds[step - 1])) < 1 << FREE_TABLE_BITS
            shifts = (weights >= 0) & (weights & (weights - 1) == 0)
            return bool(small and shifts.all() and (weights > 0).sum(axis=1).max() == 1)
    return False


def _luts(operation: Operation, operand: Intervals, result: Intervals) -> float:
    match operation:
        case Dense(weights):
            return _dense(weights, _spans(operand))
        case Narrow(shifts, low, high):
            floors, ceilings = operand.low >> shifts < low, operand.high >> shifts > high
            shares = np.maximum(ceilings, _FLOOR_SHARE * floors)
            return float(shares @ np.array([span.bit_length() + 1 for span in _spans(result)]))
        case Lookup(sources=sources):
            entries = np.array(_spans(operand))[sources] + 1
            widths = [span.bit_length() for span in _spans(result)]
            return float(np.maximum(0.8 * entries / _TABLE_PAGE, 1) @ widths)
        case Product(left, right):
            bits = np.array([span.bit_length() for span in _spans(operand)], dtype=np.int64)
            return _LUTS_A_PARTIAL_PRODUCT * float(bits[left] @ bits[right])
        case Maximum(sizes):
            widths = [span.bit_length() for span in _spans(result)]
            return _LUTS_A_COMPARED_BIT * float((sizes - 1) @ widths)
    assert_never(operation)


def _spans(bounds: Intervals) -> list[int]:
    return [high - low for low, high in zip(bounds.low, bounds.high, strict=True)]


def digit_places(weight: int) -> list[int]:
    """Where the shortest form of `weight` in digits of 1 and -1 has them."""
    marks = (3 * abs(weight) ^ abs(weight)) >> 1
    return [place for place in range(marks.bit_length()) if marks >> place & 1]


def _dense(weights: Ints, spans: list[int]) -> float:
    columns = [
        [
            _SumRange(0, span << place, place)
            for span, weight in zip(spans, column, strict=True)
            for place in digit_places(weight if span else 0)
        ]
        for column in weights.T.tolist()
    ]
    digits_an_input = sum(map(len, columns)) / max(1, weights.any(axis=1).sum())
    return sum(map(_adders, columns)) / max(1, digits_an_input / _UNSHARED_DIGITS) ** _SHARING


def _adders(terms: list[_SumRange]) -> int:
    """An adder costs a LUT at each position where both its operands have a wire."""
    queue, luts = sorted(terms), 0
    while len(queue) > 1:
        a, b = heapq.heappop(queue), heapq.heappop(queue)
        luts += max(0, min(a.end, b.end) - max(a.shift, b.shift))
        total = _SumRange(max(a.depth, b.depth) + 1, a.span + b.span, min(a.shift, b.shift))
        heapq.heappush(queue, total)
    return luts


def _ranking(scores: Intervals) -> float:
    ends = zip(scores.low, scores.high, strict=True)
    widths, luts = [signed_bits(low, high) * (low < high) for low, high in ends], 0.0
    is_tiny = len(widths) <= _HEAT and max(widths) <= _RIPPLE_BITS
    per_bit = 0.5 if is_tiny else 0.7
    while len(widths) > 1:
        heats = [widths[k : k + _HEAT] for k in range(0, len(widths), _HEAT)]
        for heat in heats:
            for pair in combinations(heat, 2):
                luts += max(pair) * (per_bit if min(pair) else 0.3)
            luts += 1.5 * (len(heat) - 1)
            luts += max(heat) * (len(heats) > 1 and len(heat) > 1)  # passing the winner on
        widths = [max(heat) for heat in heats]
    return luts
