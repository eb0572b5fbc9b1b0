"""The multiply-accumulate lanes."""

from amaranth import Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.engine.ports import Control, bank_reader, read, reader
from grainsort.program.operations import MAX_VALUE_BITS
from grainsort.spec.engine.layout import LANES, MAX_STEPS, OPERAND_BITS, WEIGHTS


class Lanes(wiring.Component):
    """Each step multiplies one value by a weight in every lane: a row of a dense layer.

    `sums` keeps the captured columns while the lanes work on the next ones. No register has a
    global reset, so that a DSP48 can absorb it.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "control": In(Control),
                "operands": Out(reader(MAX_STEPS, OPERAND_BITS)),
                "weights": Out(bank_reader(WEIGHTS[0])).array(LANES),
                "sums": Out(MAX_VALUE_BITS).array(LANES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        advance, step = self.control.advance, self.control.step
        operand = Signal(signed(OPERAND_BITS), reset_less=True)
        fetched = read(m, self.operands, step.operand, advance)
        with m.If(advance):
            m.d.sync += operand.eq(fetched)
        capturing, adding = Signal(), Signal()  # registers, since they reach across the chip
        m.d.sync += adding.eq(advance & step.accumulate)
        # A pause clears what an unfinished round left in the lanes.
        m.d.sync += capturing.eq((advance & step.capture) | ~self.control.running)

        for lane, (port, output) in enumerate(zip(self.weights, self.sums, strict=True)):
            weight = Signal(signed(OPERAND_BITS), name=f"weight{lane}", reset_less=True)
            product = Signal(signed(2 * OPERAND_BITS), name=f"product{lane}", reset_less=True)
            total = Signal(signed(MAX_VALUE_BITS), name=f"total{lane}", reset_less=True)
            captured = Signal(MAX_VALUE_BITS, name=f"captured{lane}", reset_less=True)
            fetched = read(m, port, self.control.address, advance & (step.lanes > lane))
            with m.If(advance):
                m.d.sync += [weight.eq(fetched), product.eq(operand * weight)]
            with m.If(capturing):
                m.d.sync += [captured.eq(total), total.eq(0)]
            with m.Elif(adding):
                m.d.sync += total.eq(total + product)
            m.d.comb += output.eq(captured)
        return m
