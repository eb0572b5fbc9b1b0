"""The hardware twin of `program.Ellipsoids`."""

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from grainsort.hdl.staging import delayed
from grainsort.hdl.streams import Beats, Fifo, fires
from grainsort.program import Ellipsoids
from grainsort.program.ellipsoids import OFFSET_BITS, RADIUS, SHIFTS, STEP_SHIFT, WEIGHT_BITS
from grainsort.program.scaling import CODE_BITS
from grainsort.spec.ellipsoids import (
    CENTRE_FIELDS,
    CHECK_CYCLES,
    WEIGHT_CYCLES,
    centre_rows,
    weight_fields,
    weight_rows,
)
from grainsort.spec.records import kernel_words

_STEP_BITS = RADIUS.bit_length()  # with the sign; an axis that needs more is outside by itself
_SQUARES = [a * (a + 1) for a in (*range(RADIUS), *range(-RADIUS, 0))]
_RESULTS_HELD = 6  # enough for the shortest records to follow each other with no gap


class EllipsoidCheck(wiring.Component):
    """Takes a word of a kernel in each `valid` cycle, and never stalls. It needs no DSP.

    `centres` comes with the word, and `weights` WEIGHT_CYCLES later. `done` pulses with `outside`
    CHECK_CYCLES after the word that is the `end`.
    """

    def __init__(self, n_axes: int, most_features: int) -> None:
        self._n_axes = n_axes
        self._sum_bits = OFFSET_BITS + WEIGHT_BITS + most_features.bit_length() - 1
        super().__init__(
            {
                "codes": In(data.ArrayLayout(signed(CODE_BITS), 2)),
                "centres": In(data.StructLayout(CENTRE_FIELDS)),
                "weights": In(data.StructLayout(weight_fields(n_axes))),
                "valid": In(1),
                "end": In(1),
                "done": Out(1),
                "outside": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        even, odd = (self._offset(m, k) for k in (0, 1))
        choices = [delayed(m, value) for value in (even, odd, even + odd)]
        complete = delayed(m, self.valid & self.end, CHECK_CYCLES - 2, reset=True)
        adding = delayed(m, self.valid, WEIGHT_CYCLES + 1, reset=True)
        squares, too_far = [], []
        for axis in range(self._n_axes):
            total = Signal(signed(self._sum_bits), name=f"axis{axis}")
            weights = [self.weights[f"weight{k}_{axis}"] for k in (0, 1)]
            m.d.sync += total.eq(Mux(complete, 0, total) + _weighted(m, choices, weights, adding))
            steps, top = total[STEP_SHIFT:][:_STEP_BITS], total[STEP_SHIFT + _STEP_BITS - 1 :]
            squares.append(square := Signal(range(RADIUS**2), name=f"square{axis}"))
            m.d.comb += square.eq(Array(_SQUARES)[steps])
            too_far.append(top.any() & ~top.all())
        parts = [delayed(m, sum(squares[k : k + 2])) for k in range(0, len(squares), 2)]
        m.d.sync += self.outside.eq(delayed(m, Cat(too_far)).any() | (sum(parts) >= RADIUS**2))
        m.d.sync += self.done.eq(delayed(m, complete, reset=True))
        return m

    def _offset(self, m: Module, half: int) -> Value:
        """Latency 2 cycles."""
        difference = delayed(m, self.codes[half] - self.centres[f"centre{half}"].as_signed())
        shifted = difference[SHIFTS[0] :].as_signed() >> delayed(m, self.centres[f"shift{half}"])
        sign, top = difference[-1], shifted[OFFSET_BITS - 1 :]
        limit = Cat((~sign).replicate(OFFSET_BITS - 1), sign)
        return delayed(m, Mux(top.all() | ~top.any(), shifted[:OFFSET_BITS], limit).as_signed())


def _weighted(m: Module, choices: list[Value], weights: list[Value], used: Value) -> Value:
    """Two offsets times their weights, 2 cycles later; zero unless `used` in the second cycle.

    The same bit of both weights picks nothing, one offset, the other or their sum. That takes
    half the adders of two multipliers.
    """
    even, odd, both = choices
    *terms, sign = (
        Mux(in_odd, Mux(in_even, both, odd), Mux(in_even, even, 0))
        for in_even, in_odd in zip(*weights, strict=True)
    )
    twos = [delayed(m, _plus(terms[k], terms[k + 1], 1)) for k in range(0, len(terms), 2)]
    low, high = _plus(twos[0], twos[1], 2), twos[2] - (delayed(m, sign) << 2)
    return _plus(delayed(m, Mux(used, low, 0)), delayed(m, Mux(used, high, 0)), 4)


def _plus(low: Value, high: Value, shift: int) -> Value:
    """`low + (high << shift)`, in which the lowest bits need no adder."""
    return Cat(low[:shift], low[shift:].as_signed() + high).as_signed()


class ConstantEllipsoids(wiring.Component):
    """Holds each kernel's `codes` until its result comes, and then checks its best class alone.

    Results pass from `i` to `o`, with `outside` beside them, as fast as codes come.
    `wait` is the most cycles from a kernel's last word to its result, if nothing stalls.
    """

    def __init__(self, ellipsoids: Ellipsoids, result: data.Layout, wait: int) -> None:
        self._ellipsoids, self._wait = ellipsoids, wait
        results = stream.Signature(result)
        super().__init__(
            {"codes": In(Beats), "i": In(results), "o": Out(results), "outside": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ellipsoids = self._ellipsoids
        n_classes, n_features, n_axes = ellipsoids.weights.shape
        words = kernel_words(n_features)
        m.submodules.check = check = EllipsoidCheck(n_axes, n_features)
        m.submodules.waiting = waiting = Fifo(self.codes.payload.shape(), words + self._wait + 2)
        m.submodules.held = held = Fifo(self.i.payload.shape(), _RESULTS_HELD)
        m.submodules.answers = answers = Fifo(
            data.StructLayout({"outside": 1}), _RESULTS_HELD, always_ready=True
        )
        wiring.connect(m, wiring.flipped(self.codes), waiting.i)

        word, index, row = waiting.o, Signal(range(words)), Signal(range(n_classes * words))
        first_rows = Array(range(0, n_classes * words, words))
        later = delayed(m, row, WEIGHT_CYCLES)
        with m.If(fires(word)):
            m.d.sync += index.eq(Mux(word.payload.end, 0, index + 1))
        m.d.sync += check.valid.eq(fires(word))
        m.d.comb += [
            word.ready.eq(self.i.valid & held.i.ready),
            row.eq(first_rows[self.i.payload.best] + index),
            check.centres.eq(_read_constant(m, "centres", centre_rows(ellipsoids), row)),
            check.weights.eq(_read_constant(m, "axes", weight_rows(ellipsoids, n_axes), later)),
            check.codes.eq(delayed(m, word.payload.data)),
            check.end.eq(delayed(m, word.payload.end)),
            self.i.ready.eq(fires(word) & word.payload.end),
            held.i.valid.eq(self.i.ready),
            held.i.payload.eq(self.i.payload),
            answers.i.valid.eq(check.done),
            answers.i.payload.outside.eq(check.outside),
            self.o.valid.eq(answers.o.valid),  # its result is always there before it
            self.o.payload.eq(held.o.payload),
            self.outside.eq(answers.o.payload.outside),
            held.o.ready.eq(fires(self.o)),
            answers.o.ready.eq(fires(self.o)),
        ]
        return m


def _read_constant(m: Module, name: str, rows: list[int], address: Value) -> Value:
    """Latency 1 cycle."""
    bits = max(1, max(rows).bit_length())
    memory = Memory(shape=bits, depth=len(rows), init=rows, attrs={"rom_style": "logic"})
    m.submodules[name], port = memory, memory.read_port()
    m.d.comb += port.addr.eq(address)
    return port.data
