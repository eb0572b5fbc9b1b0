"""Adders, saturation and products on Words."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from amaranth import Cat, Const, Mux, Signal, Value

from grainsort.hdl.unrolled.pipeline import DSP_NS, LUT_NS, THIRD_INPUT_NS, Pipeline, carry_ns
from grainsort.hdl.unrolled.word import Word, flip, ones
from grainsort.program.intervals import signed_bits


def window(word: Word, start: int, width: int) -> tuple[Value, int]:
    """The wires at `width` positions from `start`, zeros where there are none, and their mask."""
    padded = Cat(Const(0, word.shift), word.bits, Const(0, start + width))
    return padded[start : start + width], (word.inverted << word.shift >> start) & ones(width)


def add(pipe: Pipeline, a: Word, b: Word, low: int, high: int) -> Word:
    """`a + b`, known to lie in `low`..`high`. Only overlapping positions cost a LUT each."""
    if low == high:
        return Word.constant(low)
    if a.is_constant or b.is_constant:
        return b.plus(a.low) if a.is_constant else a.plus(b.low)
    if a.end < b.end:
        a, b = b, a
    if a.inverted >> (len(a.bits) - 1):  # inverted wires above b would each need an inverter
        return -add(pipe, -a, -b, -high, -low)

    base, start = sorted((a.shift, b.shift))
    overlap = start < b.end
    offset = a.offset + b.offset
    width = max(1, ((high - offset) >> start).bit_length())
    slot = pipe.slot([a, b], carry_ns(width) if overlap else 0)
    a, b = slot.operands
    below, inverted = window(a if a.shift < b.shift else b, base, start - base)
    if overlap:
        doubled = _twice_sum(window(a, start, width), window(b, start, width), b.end - start)
        above: Value = pipe.wire(doubled, slot.stage, "sum")[1:]
    else:
        above, inverted = a.bits, inverted | a.inverted << len(below)
    bits = pipe.wire(Cat(below, above), slot.stage, "sum")
    return Word(bits, low, high, offset, base, inverted, slot.stage, slot.ready)


def line_up(words: Sequence[Word]) -> bool:
    """Whether `add_three` would take no more LUTs than two adders."""
    ends = [word.end for word in words]
    overlap = max(word.shift for word in words) < min(ends)
    return overlap and max(ends) - min(ends) <= 2 and not any(word.is_constant for word in words)


def add_three(pipe: Pipeline, words: Sequence[Word], low: int, high: int) -> Word:
    """The sum of three that `line_up`, on one carry chain: a row of full adders leaves two."""
    start = max(word.shift for word in words)
    width = max(word.end for word in words) - start
    chain_ns = carry_ns(width + 2)
    slot = pipe.slot(sorted(words, key=lambda word: word.shift), THIRD_INPUT_NS + chain_ns)
    x, y, z = (flip(*window(word, start, width)) for word in slot.operands)

    def above(word: Word, upper: Value, offset: int) -> Word:
        """`upper` over the wires that `word` has below `start`."""
        lower, inverted = window(word, word.shift, start - word.shift)
        bits = pipe.wire(Cat(lower, upper), slot.stage, "row")
        most = offset + (ones(len(bits)) << word.shift)
        ready = slot.ready - chain_ns
        return Word(bits, offset, most, offset, word.shift, inverted, slot.stage, ready)

    sums = above(slot.operands[0], x ^ y ^ z, sum(word.offset for word in words))
    carries = above(slot.operands[1], Cat(Const(0, 1), x & y | x & z | y & z), 0)
    return add(pipe, sums, carries, low, high)


def _twice_sum(a: tuple[Value, int], b: tuple[Value, int], overlap: int) -> Value:
    """`2 (a + b) + 1`. The added position takes up the carry of 1, with which Yosys would make
    the sum's lowest bit again in a second LUT."""
    x, y = ((Cat(Const(0, 1), bits), mask << 1) for bits, mask in (a, b))
    return _sum_plus_one(x, y, overlap + 1)


def _sum_plus_one(a: tuple[Value, int], b: tuple[Value, int], overlap: int) -> Value:
    """`a + b + 1`, written as `a - ~b` so that synthesis keeps the operands in this order.

    A carry chain takes its first operand past the LUT, so that one should not be inverted.
    """
    (x, x_mask), (y, y_mask) = a, b
    width = len(x)
    if swap := x_mask & ~y_mask & ones(overlap):
        keep = ones(width) ^ swap
        x, y = x & keep | y & swap, y & keep | x & swap
        x_mask, y_mask = x_mask ^ swap, y_mask ^ swap
    return (flip(x[:width], x_mask) - flip(y[:width], y_mask ^ ones(width)))[:width]


def plain(pipe: Pipeline, word: Word) -> Word:
    """The same number in two's complement; `signed` reads it."""
    width = signed_bits(word.low, word.high)
    top = 1 << (width - 1)
    if word.is_constant:
        return replace(word, bits=Const(word.low & ones(width), width))
    addend = word.offset & ones(width)
    needs_carries = addend & (top - 1)
    slot = pipe.slot([word], carry_ns(width) if needs_carries else 0)
    bits, inverted = window(slot.operands[0], 0, width)
    if not needs_carries:
        bits = flip(bits, inverted ^ addend)
    else:
        constant = Const((addend - 1) & ones(width), width), 0
        bits = _sum_plus_one(constant, (bits, inverted), 0)
    bits = pipe.wire(bits, slot.stage, "value")
    return Word(bits, word.low, word.high, -top, 0, top, slot.stage, slot.ready)


def signed(word: Word) -> Value:
    """The value of a Word that `plain` or `choose` made."""
    return word.bits.as_signed()


def compute(
    pipe: Pipeline, operands: list[Word], delay: float, value: Callable[..., Value], high: int
) -> Word:
    """An unsigned result, at most `high`, of any logic on `operands`."""
    slot = pipe.slot(operands, delay)
    width = high.bit_length()
    bits = pipe.wire(Cat(value(*slot.operands), Const(0, width))[:width], slot.stage, "result")
    return Word(bits, 0, high, stage=slot.stage, ready=slot.ready)


def choose(
    pipe: Pipeline,
    operands: list[Word],
    delay: float,
    value: Callable[..., Value],
    low: int,
    high: int,
) -> Word:
    """A signed result in `low`..`high` of any logic on `operands`, in the form of `plain`."""
    width = signed_bits(low, high)
    if low == high:
        return plain(pipe, Word.constant(low))
    word = compute(
        pipe,
        operands,
        delay,
        lambda *words: value(*words) | Const(0, width).as_signed(),
        ones(width),
    )
    top = 1 << (width - 1)
    return replace(word, low=low, high=high, offset=-top, inverted=top)


def narrow(
    pipe: Pipeline, word: Word, shift: int, floor: int, ceiling: int, loose: int = 0
) -> Word:
    """`word >> shift`, saturated to `floor`..`ceiling`.

    Where it saturates, the result may be any of the `loose` values at that end.
    """
    least, most = word.low >> shift, word.high >> shift
    low, high = (min(max(end, floor), ceiling) for end in (least, most))
    if low == high:
        return Word.constant(low)
    width = (high - low).bit_length()
    # Count from a base at which saturation is a look at the upper bits, if there is one.
    base = high - ones(width) if least == low else low

    def saturate(counted: Word) -> Value:
        count = signed(counted).shift_right(shift)
        value = count[:width]
        if most > high:
            full = high - base == ones(width)
            over = count[width:-1].any() if full else count[:-1] > high - base
            value = Mux(over, high - base, value)
        value = Mux(count[-1], 0, value) if least < low else value
        spared = max(0, loose.bit_length() - 1) if high - low == ones(width) else 0
        return Cat(count[:spared], value[spared:]) if spared else value

    counted = plain(pipe, word.plus(-(base << shift)))
    delay = LUT_NS * ((most > high) + (least < low))
    result = compute(pipe, [counted], delay, saturate, high - base)
    return replace(result, low=low, high=high, offset=base)


def multiply(pipe: Pipeline, a: Word, b: Word, low: int, high: int) -> Word:
    factors = [plain(pipe, a), plain(pipe, b)]
    return choose(pipe, factors, pipe.budget, lambda x, y: signed(x) * signed(y), low, high)


def scale_in_dsp(pipe: Pipeline, word: Word, weight: int) -> Word:
    """`word * weight`, written as a multiplication, which synthesis gives to a DSP."""
    if word.is_constant:
        return Word.constant(word.low * weight)
    size = abs(weight)

    def product(x: Word) -> Value:
        result = Signal(len(x.bits) + size.bit_length(), attrs={"use_dsp": "yes"})
        pipe.m.d.comb += result.eq(flip(x.bits, x.inverted) * size)
        return result

    scaled = compute(pipe, [word], DSP_NS, product, ones(len(word.bits)) * size) << word.shift
    scaled = replace(scaled, low=word.low * size, high=word.high * size, offset=word.offset * size)
    return scaled if weight > 0 else -scaled
