# amaranth: UnusedElaboratable=no
"""A dense layer with constant weights that has several cycles for each vector.

In each *turn* it adds one digit of every input, the highest first. So a weight is a wire or two,
and wires are counted in LUTs. Only the end of each sum needs carry chains.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from amaranth import Array, Cat, Const, Mux, Signal, Value

from grainsort.hdl.unrolled.arithmetic import add, compute, window
from grainsort.hdl.unrolled.pipeline import Pipeline
from grainsort.hdl.unrolled.sharing import signed_digits
from grainsort.hdl.unrolled.tables import LUT_INPUTS
from grainsort.hdl.unrolled.word import Word, ones
from grainsort.program import Dense, Intervals
from grainsort.program.intervals import signed_bits

_COUNTER_NS = 2.5  # more than other LUTs take: a counter's wires come from far apart
_MOST_COUNT = 7
Heap = list[tuple[int, Value]]  # wires, each with the power of two that it stands for


def serial_dense(
    pipe: Pipeline, inputs: Sequence[Word], operation: Dense, start: Value, cycles: int
) -> list[Word]:
    """The `inputs` are plain unsigned registers, which hold for `cycles` from a pulse on `start`.

    A sum is valid for one cycle, as many cycles after the pulse as its stage says.
    """
    width = max(1, *(len(word.bits) for word in inputs))
    digit_bits = -(-width // cycles)
    turns, turn = -(-width // digit_bits), Signal(range(cycles), name="turn")
    pipe.m.d.sync += turn.eq(Mux((start | turn.any()) & (turn != turns - 1), turn + 1, 0))
    digits = [_digit(pipe, word, turn, turns, digit_bits) for word in inputs]
    timing = Word(turn, 0, turns - 1)
    bounds = operation.bounds(Intervals.of([(word.low, word.high) for word in inputs]))
    biases = operation.bias + [word.offset for word in inputs] @ operation.weights
    sums = []
    for weights, bias, (low, high) in pipe.each(
        zip(operation.weights.T.tolist(), biases.tolist(), bounds, strict=True)
    ):
        if low == high:
            sums.append(Word.constant(low))
            continue
        heap, offset = _heap(digits, weights)
        # The accumulator adds 1 in each turn.
        constant = bias + (offset - 1) * ones(digit_bits * turns) // ones(digit_bits)
        total = _counted(pipe, heap)
        sums.append(_accumulated(pipe, total, timing, digit_bits, constant, (low, high)))
    return sums


def _digit(pipe: Pipeline, word: Word, turn: Value, turns: int, digit_bits: int) -> Value:
    """A register with the digit of the last cycle's turn."""
    digit = Signal(min(digit_bits, len(word.bits)), name="digit", reset_less=True)
    choices = [window(word, k * digit_bits, digit_bits)[0] for k in reversed(range(turns))]
    pipe.m.d.sync += digit.eq(Array(choices)[turn])
    return digit


def _heap(digits: Sequence[Value], weights: Sequence[int]) -> tuple[Heap, int]:
    """The weighted digits are the sum of these wires and this number, since -b is ~b - 1."""
    heap, offset = [], 0
    for digit, weight in zip(digits, weights, strict=True):
        for shift, sign in signed_digits(weight):
            heap += [(shift + k, digit[k] if sign > 0 else ~digit[k]) for k in range(len(digit))]
            offset -= (sign < 0) * ones(len(digit)) << shift
    return heap, offset


def _counted(pipe: Pipeline, heap: Heap) -> Word:
    """Levels of counters leave two wires in each position, and one adder takes those."""
    places, most = [place for place, _ in heap], sum(1 << place for place, _ in heap)
    wires = Word(Cat(wire for _, wire in heap), 0, ones(len(heap)), stage=1)
    while max(map(places.count, places)) > 2:
        groups = _groups(places)
        counters = [tuple(places[k] - places[group[0]] for k in group) for group in groups]
        places = [
            places[group[0]] + bit
            for group, counter in zip(groups, counters, strict=True)
            for bit in range(len(_truths(counter)))
        ]
        level = partial(_level, groups, counters)
        wires = compute(pipe, [wires], _COUNTER_NS, level, ones(len(places)))
    rows: list[dict[int, Value]] = [{}, {}]
    for k, place in enumerate(places):
        rows[place in rows[0]][place] = wires.bits[k]
    first, second = (_row(pipe, row, wires) for row in rows)
    return add(pipe, first, second, 0, most)


def _groups(places: Sequence[int]) -> list[list[int]]:
    """The wires of each counter, lowest position first. A group of one wire is left as it is."""
    columns = defaultdict(list)
    for wire, place in enumerate(places):
        columns[place].append(wire)
    groups = []
    for place in sorted(columns):
        column, above = columns[place], columns.get(place + 1, [])
        while len(column) > 2:
            group, column = column[:LUT_INPUTS], column[LUT_INPUTS:]
            room = min(LUT_INPUTS - len(group), (_MOST_COUNT - len(group)) // 2, len(above))
            if len(group) + room > 4:  # or three wires become two in fewer LUTs
                group += [above.pop() for _ in range(room)]
            else:
                group, column = group[:3], group[3:]
            groups.append(group)
        groups += [[wire] for wire in column]
    return groups


@cache
def _truths(places: tuple[int, ...]) -> list[int]:
    """For each bit of the sum of wires in these positions, its truth table."""
    sums = [
        sum((state >> k & 1) << place for k, place in enumerate(places))
        for state in range(1 << len(places))
    ]
    bits = range(max(sums).bit_length())
    return [sum((total >> bit & 1) << state for state, total in enumerate(sums)) for bit in bits]


def _level(groups: list[list[int]], counters: list[tuple[int, ...]], wires: Word) -> Value:
    """Written as tables, because synthesis would give each sum a carry chain."""
    counts = []
    for group, counter in zip(groups, counters, strict=True):
        state = Cat(wires.bits[k] for k in group)
        tables = (Const(truth, 1 << len(group)).bit_select(state, 1) for truth in _truths(counter))
        counts.append(Cat(tables) if len(group) > 1 else state)
    return Cat(counts)


def _row(pipe: Pipeline, wires: dict[int, Value], level: Word) -> Word:
    if not wires:
        return Word.constant(0)
    bits = Cat(wires.get(place, Const(0, 1)) for place in range(min(wires), max(wires) + 1))
    high = sum(1 << place for place in wires)
    bits = pipe.wire(bits, level.stage, "row")
    return Word(bits, 0, high, shift=min(wires), stage=level.stage, ready=level.ready)


def _accumulated(
    pipe: Pipeline, total: Word, turn: Word, digit_bits: int, constant: int, ends: tuple[int, int]
) -> Word:
    """The totals of the turns, each in its digit's place, with the `constant`.

    The constant needs no adder: its top starts the sum, and its digits fill the bits that each
    shift empties.
    """
    width, last = signed_bits(*ends), turn.high
    total = pipe.at(total, total.stage + bool(total.ready))
    now = pipe.at(turn, total.stage).bits
    sums = Signal(width, name=pipe.name(total.stage + 1, "accumulator"), reset_less=True)
    digits = [constant >> digit_bits * (last - k) & ones(digit_bits) for k in range(last + 1)]
    shifted = Cat(Array(Const(each, digit_bits) for each in digits)[now], sums)[:width]
    earlier = Mux(now.any(), shifted, constant >> digit_bits * last & ones(width))
    pipe.m.d.sync += sums.eq(window(total, 0, width)[0] - ~earlier)
    top = 1 << width - 1
    return Word(sums, *ends, offset=-top, inverted=top, stage=total.stage + 1 + last)
