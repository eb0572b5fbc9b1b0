"""Takes a kernel in, and steps through the schedule."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.engine.ports import (
    MAX_WORDS,
    Control,
    Settings,
    bank_reader,
    read,
    reader,
    serve_reader,
)
from grainsort.hdl.streams import Beats, fires
from grainsort.spec.engine import layout


class Sequencer(wiring.Component):
    """Runs one kernel, then holds `finished` until it is reset.

    While the kernel arrives it takes one step for each word, so no step reads a code too early.
    The number of steps comes from a register: no damaged step can make it run on.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(Beats),
                "settings": In(Settings),
                "steps": Out(bank_reader(layout.STEPS)),
                "codes": In(reader(MAX_WORDS, 32)).array(2),
                "control": Out(Control),
                "finished": Out(1),
                "last": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        control, beat = self.control, self.i.payload
        position, arrived = Signal(range(MAX_WORDS)), Signal()
        m.d.comb += self.i.ready.eq(~arrived)
        with m.If(fires(self.i)):
            m.d.sync += [position.eq(position + 1), arrived.eq(beat.end), self.last.eq(beat.last)]
        for k, port in enumerate(self.codes):
            serve_reader(m, f"codes{k}", port, position, beat.data, fires(self.i))

        taken = Signal(range(layout.MAX_STEPS + 1))
        remaining = taken < self.settings.steps
        going = (self.i.valid | arrived) & remaining & ~self.finished
        m.d.sync += control.advance.eq(going)
        with m.If(going):
            m.d.sync += taken.eq(taken + 1)
        with m.If(arrived & ~remaining):
            m.d.sync += self.finished.eq(1)

        fetched, started = read(m, self.steps, control.address, control.advance), Signal()
        with m.If(control.advance):
            m.d.sync += [control.address.eq(control.address + 1), started.eq(1)]
            m.d.sync += control.step.eq(Mux(started, fetched, 0))
        return m
