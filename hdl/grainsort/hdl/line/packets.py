"""Sends records to the host in packets, since a DMA finishes only on TLAST."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiStream
from grainsort.hdl.beats import Beat, Slice, fires
from grainsort.spec.line.registers import MAX_RECORD_WORDS, PACKET_RECORDS

_BUFFERED_WORDS = 2048


class Packets(wiring.Component):
    """A packet ends on `close` or after PACKET_RECORDS, with a word that counts its records."""

    def __init__(self) -> None:
        words = stream.Signature(33, always_ready=True)
        super().__init__({"i": In(words), "room": Out(1), "close": In(1), "m_axis": Out(AxiStream)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = fifo = SyncFIFOBuffered(width=33, depth=_BUFFERED_WORDS + 1)
        m.submodules.outlet = outlet = Slice(Beat)
        m.d.comb += [fifo.w_data.eq(self.i.payload), fifo.w_en.eq(self.i.valid)]
        m.d.sync += self.room.eq(fifo.level < _BUFFERED_WORDS - MAX_RECORD_WORDS)

        records, closing, inside = Signal(range(PACKET_RECORDS + 1)), Signal(), Signal()
        trailer, ends = (closing | records[-1]) & ~inside, fifo.r_data[32]
        m.d.comb += [
            outlet.i.valid.eq(trailer | fifo.r_rdy),
            outlet.i.payload.data.eq(Mux(trailer, records, fifo.r_data)),
            outlet.i.payload.last.eq(trailer),
            fifo.r_en.eq(outlet.i.ready & ~trailer),
        ]
        with m.If(fires(outlet.i) & trailer):
            m.d.sync += [records.eq(0), closing.eq(0)]
        with m.Elif(fires(outlet.i)):
            m.d.sync += [inside.eq(~ends), records.eq(records + ends)]
        with m.If(self.close):
            m.d.sync += closing.eq(1)
        m.d.comb += [
            self.m_axis.tdata.eq(outlet.o.payload.data),
            self.m_axis.tlast.eq(outlet.o.payload.last),
            self.m_axis.tvalid.eq(outlet.o.valid),
            outlet.o.ready.eq(self.m_axis.tready),
        ]
        return m
