"""The AXI shell around a core, and the base that it shares with the line."""

from collections.abc import Mapping

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiLite, AxiLiteSlave, AxiStream, drive_axis, receive_axis
from grainsort.hdl.framer import Framer
from grainsort.hdl.register_transport import RegisterTransport
from grainsort.hdl.registers import RegisterFile, has_flag, written
from grainsort.hdl.streams import Beat, Slice, fires
from grainsort.program import Flag
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.spec.records import HEADER
from grainsort.spec.registers import VERSION, Transport


class BaseShell(wiring.Component):
    """Registers on `s_axi`, and with the DMA transport the streams `s_axis` and `m_axis`.

    `processor` has the ports of `streams.PROCESSOR`. No output follows an input within a cycle.
    A soft reset drops whatever is in the streams, so reset the DMA first.
    """

    identity: int
    version = VERSION

    def __init__(
        self,
        processor: wiring.Component,
        transport: Transport = Transport.DMA,
        pins: Mapping[str, wiring.Member] | None = None,
    ) -> None:
        self.processor, self.transport = processor, transport
        ports = {"s_axi": In(AxiLite)}
        if transport == Transport.DMA:
            ports |= {"s_axis": In(AxiStream), "m_axis": Out(AxiStream)}
        super().__init__({**ports, **(pins or {})})

    def elaborate(self, platform: object) -> Module:
        m, running = Module(), Module()
        m.submodules.slave = slave = AxiLiteSlave()
        m.submodules.processor = self.processor
        wiring.connect(m, wiring.flipped(self.s_axi), slave.axi)
        soft_reset = self.processor.soft_reset
        m.d.sync += soft_reset.eq(written(slave.bus, Register.CONTROL) & slave.bus.write_data[0])
        m.submodules.running = ResetInserter(soft_reset)(running)

        registers = RegisterFile(m, running, slave.bus)
        registers.show({Register.IDENTITY: self.identity, Register.VERSION: self.version})
        registers.show({Register.TRANSPORT: self.transport.value})
        registers.store(Register.SCRATCH)
        registers.share(self.processor.bus)
        self.add_stages(running, registers)
        registers.answer_reads()
        return m

    def add_stages(self, m: Module, registers: RegisterFile) -> None:
        """Build what lies between the ports and the core. A soft reset resets `m`."""
        raise NotImplementedError


class Shell(BaseShell):
    """Kernels in, records out."""

    identity = IDENTITY

    def add_stages(self, m: Module, registers: RegisterFile) -> None:
        m.submodules.framer = framer = Framer()
        m.submodules.inlet = inlet = Slice(Beat)
        m.submodules.outlet = outlet = Slice(Beat)
        m.d.comb += framer.kernel_words.eq(self.processor.kernel_words)
        wiring.connect(m, framer.o, inlet.i)
        wiring.connect(m, inlet.o, self.processor.i)
        wiring.connect(m, self.processor.o, outlet.i)
        lost = Signal()
        if self.transport == Transport.DMA:
            receive_axis(m, self.s_axis, framer.i)
            drive_axis(m, outlet.o, self.m_axis)
        else:
            m.submodules.transport = port = RegisterTransport()
            wiring.connect(m, port.received, framer.i)
            wiring.connect(m, outlet.o, port.to_send)
            registers.share(port.bus)
            lost = port.lost

        finished, working = fires(outlet.o) & outlet.o.payload.end, Signal()
        flags = data.StructLayout(HEADER)(outlet.o.payload.data).flags
        with m.If(fires(framer.o) | (finished & outlet.o.payload.last)):
            m.d.sync += working.eq(fires(framer.o))
        registers.count(
            {
                Register.KERNELS_IN: fires(framer.o) & framer.o.payload.end,
                Register.KERNELS_OUT: finished,
                Register.UNKNOWN: finished & has_flag(flags, Flag.UNKNOWN),
                Register.SATURATED: finished & has_flag(flags, Flag.SATURATED),
                Register.FRAMING_ERRORS: framer.cut_short | lost,
                Register.BUSY_CYCLES: working,
            }
        )
