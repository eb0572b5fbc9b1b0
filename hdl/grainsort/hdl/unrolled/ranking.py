"""The largest of several Words, and its index. Ties go to the lowest index."""

from functools import partial
from itertools import combinations

from amaranth import Array, Cat, Const, Value

from grainsort.hdl.unrolled.arithmetic import choose, compute, plain, signed
from grainsort.hdl.unrolled.pipeline import LUT_NS, Pipeline, carry_ns
from grainsort.hdl.unrolled.word import Word

# Up to four compare all with all and pass the winner on through one LUT a bit.
_GROUP = 4
_RIPPLE_BITS = 7  # so few take fewer LUTs in plain logic than on a carry chain


def _beats(earlier: Word, later: Word) -> Value:
    width = max(len(earlier.bits), len(later.bits))
    if width > _RIPPLE_BITS:
        return signed(later) > signed(earlier)
    # Flipping the sign bits makes both unsigned.
    a, b = ((signed(w) | Const(0, width).as_signed()) ^ 1 << width - 1 for w in (earlier, later))
    beats: Value = Const(0)
    for k in range(width):
        beats = b[k] & ~a[k] | (b[k] | ~a[k]) & beats
    return beats


def _comparing_ns(width: int) -> float:
    return carry_ns(width) + LUT_NS / 2 if width > _RIPPLE_BITS else LUT_NS * max(1, width // 2)


def _winner(size: int, *outcomes: Word) -> Value:
    later_wins = dict(
        zip(combinations(range(size), 2), (word.bits for word in outcomes), strict=True)
    )
    position = Const(0)
    for k in range(1, size):
        wins = [later_wins[j, k] for j in range(k)] + [
            ~later_wins[k, j] for j in range(k + 1, size)
        ]
        position |= Cat(wins).all().replicate(2) & k
    return position


def _picked(position: Word, *words: Word) -> Value:
    values = [signed(word) for word in words]
    padding = values[-1:] * ((1 << len(position.bits)) - len(values))
    return Value.cast(Array(values + padding)[position.bits])


def _largest_of_group(pipe: Pipeline, candidates: list[tuple[Word, Word]]) -> tuple[Word, Word]:
    if len(candidates) == 1:
        return candidates[0]
    values, indices = zip(*candidates, strict=True)
    delay = _comparing_ns(max(len(word.bits) for word in values))
    outcomes = [compute(pipe, list(pair), delay, _beats, 1) for pair in combinations(values, 2)]
    size = len(values)
    position = compute(pipe, outcomes, LUT_NS * (size > 2), partial(_winner, size), size - 1)
    low, high = max(word.low for word in values), max(word.high for word in values)
    value = choose(pipe, [position, *values], LUT_NS, _picked, low, high)
    if indices[-1].high == size - 1:  # from a choice of constants, Yosys would make resets in LUTs
        return value, plain(pipe, position)
    index_delay = 0 if all(index.is_constant for index in indices) else LUT_NS
    return value, choose(pipe, [position, *indices], index_delay, _picked, 0, indices[-1].high)


def largest(pipe: Pipeline, words: list[Word]) -> tuple[Word, Word]:
    """The largest value and its index, both in the form of `plain`."""
    candidates = [
        (plain(pipe, word), plain(pipe, Word.constant(k))) for k, word in enumerate(words)
    ]
    while len(candidates) > 1:
        candidates = [
            _largest_of_group(pipe, candidates[k : k + _GROUP])
            for k in range(0, len(candidates), _GROUP)
        ]
    return candidates[0]
