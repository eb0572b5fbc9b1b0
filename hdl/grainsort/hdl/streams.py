"""The streams between the shell and whichever core it holds, and parts for any stream."""

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from grainsort.hdl.registers import RegisterBus

# `end` marks the last word of a kernel or record, `last` also that of its batch.
Beat = data.StructLayout({"data": 32, "end": 1, "last": 1})
Beats = stream.Signature(Beat)

# What the shell needs of a core: feature codes in, records out, and its own registers.
PROCESSOR = {
    "i": In(Beats),
    "o": Out(Beats),
    "bus": In(RegisterBus),
    "kernel_words": Out(16),
    "soft_reset": In(1),  # empties the streams; a loaded model stays
}


def fires(port: stream.Interface) -> Value:
    return port.valid & port.ready


class Slice(wiring.Component):
    """Registers a stream in both directions. Latency 1 cycle; a word every cycle."""

    def __init__(self, shape: data.Layout) -> None:
        words = stream.Signature(shape)
        super().__init__({"i": In(words), "o": Out(words)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spare, holding = Signal.like(self.i.payload, reset_less=True), Signal()
        m.d.comb += self.i.ready.eq(~holding)
        with m.If(~holding):
            m.d.sync += spare.eq(self.i.payload)
        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += [self.o.valid.eq(holding | self.i.valid), holding.eq(0)]
            with m.If(holding):
                m.d.sync += self.o.payload.eq(spare)
            with m.Else():
                m.d.sync += self.o.payload.eq(self.i.payload)
        with m.Elif(self.i.valid):
            m.d.sync += holding.eq(1)
        return m


class Fifo(wiring.Component):
    """Latency 2 cycles; a word every cycle. With `always_ready`, the sender must know of room."""

    def __init__(self, shape: data.Layout, depth: int, *, always_ready: bool = False) -> None:
        self._fifo = SyncFIFOBuffered(width=shape.size, depth=depth)
        self.level = self._fifo.level
        inlet = stream.Signature(shape, always_ready=always_ready)
        super().__init__({"i": In(inlet), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = self._fifo
        inlet = self._fifo.w_stream
        m.d.comb += [inlet.payload.eq(self.i.payload), inlet.valid.eq(self.i.valid)]
        if not self.i.signature.always_ready:
            m.d.comb += self.i.ready.eq(inlet.ready)
        wiring.connect(m, self._fifo.r_stream, wiring.flipped(self.o))
        return m
