"""Sends records to the host in packets, since a DMA finishes only on TLAST."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiStream, drive_axis
from grainsort.hdl.streams import Beat, Fifo, Slice, fires
from grainsort.spec.line.registers import MAX_RECORD_WORDS, PACKET_RECORDS

RecordWord = data.StructLayout({"data": 32, "end": 1})
_BUFFERED_WORDS = 2048


class Packets(wiring.Component):
    """A packet ends on `close` or after PACKET_RECORDS, with a word that counts its records."""

    def __init__(self) -> None:
        words = stream.Signature(RecordWord, always_ready=True)
        super().__init__({"i": In(words), "room": Out(1), "close": In(1), "m_axis": Out(AxiStream)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = fifo = Fifo(RecordWord, _BUFFERED_WORDS + 1, always_ready=True)
        m.submodules.head = head = Slice(RecordWord)
        m.submodules.outlet = outlet = Slice(Beat)
        wiring.connect(m, fifo.o, head.i)
        wiring.connect(m, wiring.flipped(self.i), fifo.i)
        m.d.sync += self.room.eq(fifo.level < _BUFFERED_WORDS - MAX_RECORD_WORDS)

        records, closing, inside = Signal(range(PACKET_RECORDS + 1)), Signal(), Signal()
        trailer, ends = (closing | records[-1]) & ~inside, head.o.payload.end
        m.d.comb += [
            outlet.i.valid.eq(trailer | head.o.valid),
            outlet.i.payload.data.eq(Mux(trailer, records, head.o.payload.data)),
            outlet.i.payload.last.eq(trailer),
            head.o.ready.eq(outlet.i.ready & ~trailer),
        ]
        with m.If(fires(outlet.i) & trailer):
            m.d.sync += [records.eq(0), closing.eq(0)]
        with m.Elif(fires(outlet.i)):
            m.d.sync += [inside.eq(~ends), records.eq(records + ends)]
        with m.If(self.close):
            m.d.sync += closing.eq(1)
        drive_axis(m, outlet.o, self.m_axis)
        return m
