"""The AXI shell around a core."""

from functools import reduce
from operator import or_

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiLite, AxiLiteSlave, AxiStream
from grainsort.hdl.beats import Beat, Slice, fires, readable, written
from grainsort.hdl.framer import Framer
from grainsort.hdl.transports import RegisterTransport, StreamTransport
from grainsort.program import Flag
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.spec.records import CLASS_BITS
from grainsort.spec.registers import VERSION, Transport


class Shell(wiring.Component):
    """Registers on `s_axi`; with the DMA transport, kernels on `s_axis` and records on `m_axis`.

    `processor` has the ports of `beats.PROCESSOR`. No output follows an input within a cycle.
    A soft reset drops whatever is in the streams, so reset the DMA first.
    """

    def __init__(self, processor: wiring.Component, transport: Transport = Transport.DMA) -> None:
        self.processor, self.transport = processor, transport
        streams = {"s_axis": In(AxiStream), "m_axis": Out(AxiStream)}
        super().__init__({"s_axi": In(AxiLite), **(streams if transport == Transport.DMA else {})})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.slave = slave = AxiLiteSlave()
        m.submodules.processor = processor = self.processor
        wiring.connect(m, wiring.flipped(self.s_axi), slave.axi)
        bus, scratch, soft_reset = slave.bus, Signal(32), Signal()
        m.d.sync += soft_reset.eq(written(bus, Register.CONTROL) & bus.write_data[0])
        m.d.comb += processor.soft_reset.eq(soft_reset)
        with m.If(written(bus, Register.SCRATCH)):
            m.d.sync += scratch.eq(bus.write_data)

        streams = Module()
        m.submodules.streams = ResetInserter(soft_reset)(streams)
        port = self._transport(streams)
        own = {
            Register.IDENTITY: IDENTITY,
            Register.VERSION: VERSION,
            Register.TRANSPORT: self.transport.value,
            Register.SCRATCH: scratch,
            **self._connect_and_count(streams, port),
        }
        answers = [readable(m, bus, own)]
        for target in (processor.bus, port.bus):
            for name in ("address", "write", "write_data", "read"):
                m.d.comb += getattr(target, name).eq(getattr(bus, name))
            answers.append(target.read_data)
        m.d.comb += bus.read_data.eq(reduce(or_, answers))
        return m

    def _transport(self, m: Module) -> wiring.Component:
        by_dma = self.transport == Transport.DMA
        m.submodules.transport = port = StreamTransport() if by_dma else RegisterTransport()
        if by_dma:
            wiring.connect(m, wiring.flipped(self.s_axis), port.s_axis)
            wiring.connect(m, port.m_axis, wiring.flipped(self.m_axis))
        return port

    def _connect_and_count(self, m: Module, port: wiring.Component) -> dict[int, Value]:
        m.submodules.framer = framer = Framer()
        m.submodules.inlet = inlet = Slice(Beat)
        m.submodules.outlet = outlet = Slice(Beat)
        m.d.comb += framer.kernel_words.eq(self.processor.kernel_words)
        wiring.connect(m, port.received, framer.i)
        wiring.connect(m, framer.o, inlet.i)
        wiring.connect(m, inlet.o, self.processor.i)
        wiring.connect(m, self.processor.o, outlet.i)
        wiring.connect(m, outlet.o, port.to_send)

        finished = fires(outlet.o) & outlet.o.payload.end
        flags = outlet.o.payload.data[CLASS_BITS:]
        working = Signal()
        with m.If(fires(framer.o) | (finished & outlet.o.payload.last)):
            m.d.sync += working.eq(fires(framer.o))
        events = {
            Register.KERNELS_IN: fires(framer.o) & framer.o.payload.end,
            Register.KERNELS_OUT: finished,
            Register.UNKNOWN: finished & (flags & Flag.UNKNOWN.value).any(),
            Register.SATURATED: finished & (flags & Flag.SATURATED.value).any(),
            Register.FRAMING_ERRORS: framer.cut_short | port.lost,
            Register.BUSY_CYCLES: working,
        }
        return {register: _counter(m, event, register.name) for register, event in events.items()}


def _counter(m: Module, event: Value, name: str) -> Signal:
    """Counts modulo 2**32, two cycles late: readers take differences."""
    happened, count = Signal(), Signal(32, name=name.lower())
    m.d.sync += [happened.eq(event), count.eq(count + happened)]
    return count
