"""The element pipeline: everything that the engine does to one value at a time."""

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.engine.ports import MAX_WORDS, Control, bank_reader, read, reader, serve_reader
from grainsort.program.operations import MAX_VALUE_BITS
from grainsort.program.program import MAX_SCORE_BITS
from grainsort.program.scaling import CODE_BITS
from grainsort.spec.engine import layout
from grainsort.spec.engine.layout import MAX_STEPS, OPERAND_BITS, Origin, Peak


def _register(name: str, bits: int = MAX_VALUE_BITS) -> Signal:
    return Signal(signed(bits), name=name, reset_less=True)


class Elements(wiring.Component):
    """One element a step, through the stages that `layout.STEP` lists, into the value memory.

    The lanes read that memory through `operands`. `scored` pulses with each `score`.
    """

    def __init__(self, size: layout.Size) -> None:
        self._size = size
        super().__init__(
            {
                "control": In(Control),
                "codes": Out(reader(MAX_WORDS, 32)),
                "sums": In(MAX_VALUE_BITS).array(layout.LANES),
                "biases": Out(bank_reader(layout.BIASES)),
                "limits": Out(bank_reader(layout.LIMITS)),
                "tables": Out(bank_reader(layout.TABLES)),
                "operands": In(reader(MAX_STEPS, OPERAND_BITS)),
                "score": Out(signed(MAX_SCORE_BITS)),
                "scored": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        control = self.control
        left = reader(MAX_STEPS, MAX_VALUE_BITS).create(path=("left",))
        right = reader(MAX_STEPS, OPERAND_BITS).create(path=("right",))
        term = self._term(
            m,
            read(m, left, control.step.left, control.advance),
            read(m, right, control.step.right, control.advance),
        )
        result = self._looked_up(m, self._narrowed(m, self._peak(m, term)))
        for name, port in {"left": left, "right": right, "operands": self.operands}.items():
            serve_reader(
                m,
                f"{name}_values",
                port,
                control.address,
                result,
                control.advance,
                self._size.steps,
            )
        m.d.comb += self.score.eq(result)
        m.d.sync += self.scored.eq(control.advance & (control.step.score & control.rounds).any())
        return m

    def _term(self, m: Module, left: Value, right: Value) -> Value:
        """Stages 0 to 3: a code, a stored value, a product of two, or a sum with its bias."""
        advance, step = self.control.advance, self.control.step
        codes = read(m, self.codes, step.left, advance)
        bias = read(m, self.biases, step.left, advance & step.read_bias)
        base, addend, total = _register("base"), _register("addend"), _register("total")
        a, b = _register("a", OPERAND_BITS), _register("b", OPERAND_BITS)
        product, term = _register("product", 2 * OPERAND_BITS), _register("term")
        with m.If(advance):
            m.d.sync += [a.eq(left), b.eq(right), addend.eq(0)]
            with m.Switch(step.origin):
                with m.Case(Origin.VALUE):
                    m.d.sync += base.eq(left)
                with m.Case(Origin.EVEN_CODE):
                    m.d.sync += base.eq(codes[:CODE_BITS].as_signed())
                with m.Case(Origin.ODD_CODE):
                    m.d.sync += base.eq(codes[CODE_BITS:].as_signed())
                with m.Case(Origin.SUM):
                    m.d.sync += [base.eq(bias), addend.eq(Array(self.sums)[step.lane])]
            m.d.sync += [total.eq(base + addend), product.eq(a * b)]
            m.d.sync += term.eq(Mux(step.multiply, product, total))
        return term

    def _peak(self, m: Module, term: Value) -> Value:
        """Stage 4: the largest term since the last START."""
        mode, peak = self.control.step.peak, _register("peak")
        with m.If(self.control.advance):
            with m.If((mode == Peak.START) | ((mode == Peak.RAISE) & (term > peak))):
                m.d.sync += peak.eq(term)
        return peak

    def _narrowed(self, m: Module, value: Value) -> Value:
        """Stages 5 and 6: shift, then clamp."""
        advance, step = self.control.advance, self.control.step
        limits = read(m, self.limits, step.limits, advance & step.limits.any())
        low, high = _register("low", MAX_SCORE_BITS), _register("high", MAX_SCORE_BITS)
        shifted, narrowed = _register("shifted"), _register("narrowed")
        with m.If(advance):
            m.d.sync += [low.eq(limits[:MAX_SCORE_BITS]), high.eq(limits[MAX_SCORE_BITS:])]
            m.d.sync += [shifted.eq(value >> step.shift), narrowed.eq(shifted)]
            with m.If(step.clamp & (shifted < low)):
                m.d.sync += narrowed.eq(low)
            with m.Elif(step.clamp & (shifted > high)):
                m.d.sync += narrowed.eq(high)
        return narrowed

    def _looked_up(self, m: Module, value: Value) -> Value:
        """Stages 7 to 9: the table's entry for the value, or the value itself."""
        advance, step = self.control.advance, self.control.step
        index, passed, result = _register("index"), _register("passed"), _register("result")
        # Without a kernel the index is arbitrary, and an entry that was never loaded fails parity.
        reading = advance & (step.read_table & self.control.rounds).any()
        entry = read(m, self.tables, index, reading)
        with m.If(advance):
            m.d.sync += [index.eq(value + step.table), passed.eq(index)]  # no table adds 0
            m.d.sync += result.eq(Mux(step.take_entry, entry.as_signed(), passed))
        return result
