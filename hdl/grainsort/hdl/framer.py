"""Cuts a stream of words into kernels."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.streams import Beats, fires


class Framer(wiring.Component):
    """Sets `end` on every `kernel_words`-th word, with no latency.

    A batch that stops in mid-kernel is filled up with zeros, so that its records still end in
    `last` and the next batch starts aligned; `cut_short` pulses then.
    """

    def __init__(self) -> None:
        super().__init__(
            {"i": In(Beats), "o": Out(Beats), "kernel_words": In(16), "cut_short": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        position, filling, beat = Signal(16, init=1), Signal(), self.o.payload
        m.d.comb += [
            self.o.valid.eq(self.i.valid | filling),
            self.i.ready.eq(self.o.ready & ~filling),
            beat.end.eq(position >= self.kernel_words),
            beat.last.eq(beat.end & (filling | self.i.payload.last)),
        ]
        with m.If(~filling):
            m.d.comb += beat.data.eq(self.i.payload.data)
        with m.If(fires(self.o)):
            m.d.sync += position.eq(position + 1)
            with m.If(beat.end):
                m.d.sync += [position.eq(1), filling.eq(0)]
            with m.Elif(~filling & self.i.payload.last):
                m.d.sync += filling.eq(1)
                m.d.comb += self.cut_short.eq(1)
        return m
