"""Moves the shell's words through registers, for a design with no DMA."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.registers import RegisterBus, readable
from grainsort.hdl.streams import Beats
from grainsort.runtime.registers import Register


class RegisterTransport(wiring.Component):
    """One word each way at a time. `lost` pulses when a word could not be taken or given.

    Words alternate between an even and an odd address, so an access that the CPU repeats (as
    `memcpy` may) moves no second word.
    """

    def __init__(self) -> None:
        super().__init__(
            {"received": Out(Beats), "to_send": In(Beats), "bus": In(RegisterBus), "lost": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, fed, sent = self.bus, self.received, self.to_send
        feed_odd, take_odd, taken = Signal(), Signal(), Signal(32)
        m.d.sync += self.lost.eq(0)

        with m.If(fed.ready):
            m.d.sync += fed.valid.eq(0)
        with m.If(bus.write & (bus.address == Register.FEED_EVEN.value + 4 * feed_odd)):
            m.d.sync += feed_odd.eq(~feed_odd)
            with m.If(fed.valid):
                m.d.sync += self.lost.eq(1)
            with m.Else():
                m.d.sync += [fed.valid.eq(1), fed.payload.data.eq(bus.write_data)]

        with m.If(bus.read & (bus.address == Register.TAKE_EVEN.value + 4 * take_odd)):
            m.d.comb += sent.ready.eq(1)
            m.d.sync += [take_odd.eq(~take_odd), taken.eq(sent.payload.data)]
            m.d.sync += self.lost.eq(~sent.valid)

        values = {Register.WAITING: sent.valid, Register.TAKE_EVEN: taken, Register.TAKE_ODD: taken}
        m.d.comb += bus.read_data.eq(readable(m, bus, values))
        return m
