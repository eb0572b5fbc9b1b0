"""Steps through the schedule, round after round."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.engine.ports import Control, Settings, bank_reader, read
from grainsort.spec.engine import layout


class Sequencer(wiring.Component):
    """A kernel takes one round and the start of the next, which the kernel after it shares.

    A kernel that runs alone takes one step for each word while it is `arriving`, so no step reads
    a code too early. It shares a round only if it is whole, so it never holds up an earlier one.
    The numbers of steps come from registers: no damaged step can make a kernel run on.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "settings": In(Settings),
                "steps": Out(bank_reader(layout.STEPS)),
                "control": Out(Control),
                "arriving": In(1),
                "whole": In(1),
                "following": In(1),
                "read": Out(1),  # a kernel's first round is over
                "finished": Out(1),  # a kernel's last step acts
                "sent": In(1),  # its record has left, so another may finish
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        control, settings = self.control, self.settings
        count = Signal(range(layout.MAX_STEPS + 1), init=1)
        older, alone, judging = Signal(), Signal(), Signal()  # `alone`: no kernel follows it
        round_ends = count >= settings.steps
        kernel_ends = older & (round_ends | (count >= settings.last_steps))
        has_codes = older | self.whole | (self.arriving & ~round_ends)
        going, stopping = has_codes & ~(kernel_ends & judging), Signal()

        m.d.sync += [control.advance.eq(going), control.address.eq(count - 1)]
        m.d.sync += control.rounds.eq(Cat(~alone, older))
        m.d.sync += [self.finished.eq(0), stopping.eq(0)]
        with m.If(self.sent):
            m.d.sync += judging.eq(0)
        with m.If(going):
            m.d.sync += count.eq(count + 1)
            with m.If(kernel_ends):
                m.d.sync += [older.eq(0), judging.eq(1), self.finished.eq(1)]
            with m.If(kernel_ends & alone):
                m.d.sync += [count.eq(1), alone.eq(0), stopping.eq(1)]
            with m.Elif(round_ends):
                m.d.sync += [count.eq(1), older.eq(1), alone.eq(~self.following)]
                m.d.comb += self.read.eq(1)

        fetched = read(m, self.steps, control.address, control.advance)
        with m.If(control.advance):
            m.d.sync += control.running.eq(~stopping)
            m.d.sync += control.step.eq(Mux(control.running & ~stopping, fetched, 0))
        return m
