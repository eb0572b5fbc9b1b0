"""Notices when far more, or far fewer, objects are ejected than the operator expects."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.staging import delayed
from grainsort.spec.line.registers import RATE_OBJECTS
from grainsort.spec.line.registers import LineRegister as Line


class RejectRate(wiring.Component):
    """`outside` pulses after each RATE_OBJECTS objects whose ejections lie outside the `band`."""

    def __init__(self) -> None:
        band = data.StructLayout(Line.REJECT_BAND.fields)
        super().__init__({"judged": In(1), "eject": In(1), "band": In(band), "outside": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        objects, ejected = Signal(range(RATE_OBJECTS)), Signal(range(RATE_OBJECTS + 1))
        complete = delayed(m, self.judged & objects.all(), reset=True)
        with m.If(self.judged):
            m.d.sync += [objects.eq(objects + 1), ejected.eq(ejected + self.eject)]
        with m.If(complete):
            m.d.sync += ejected.eq(0)
        beyond = (ejected < self.band.least) | (ejected > self.band.most)
        m.d.sync += self.outside.eq(complete & beyond)
        return m
