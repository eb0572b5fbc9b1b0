"""AXI port signatures, and the AXI4-Lite slave."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.registers import READ_CYCLES, RegisterBus
from grainsort.spec.registers import ADDRESS_BITS

# Both are seen from the master.
AxiStream = wiring.Signature({"tdata": Out(32), "tlast": Out(1), "tvalid": Out(1), "tready": In(1)})
AxiLite = wiring.Signature(
    {
        **{"awaddr": Out(ADDRESS_BITS), "awvalid": Out(1), "awready": In(1)},
        **{"wdata": Out(32), "wstrb": Out(4), "wvalid": Out(1), "wready": In(1)},
        **{"bresp": In(2), "bvalid": In(1), "bready": Out(1)},
        **{"araddr": Out(ADDRESS_BITS), "arvalid": Out(1), "arready": In(1)},
        **{"rdata": In(32), "rresp": In(2), "rvalid": In(1), "rready": Out(1)},
    }
)


def receive_axis(m: Module, axis: wiring.PureInterface, beats: stream.Interface) -> None:
    m.d.comb += [beats.payload.data.eq(axis.tdata), beats.payload.last.eq(axis.tlast)]
    m.d.comb += [beats.valid.eq(axis.tvalid), axis.tready.eq(beats.ready)]


def drive_axis(m: Module, beats: stream.Interface, axis: wiring.PureInterface) -> None:
    m.d.comb += [axis.tdata.eq(beats.payload.data), axis.tlast.eq(beats.payload.last)]
    m.d.comb += [axis.tvalid.eq(beats.valid), beats.ready.eq(axis.tready)]


class AxiLiteSlave(wiring.Component):
    """Turns AXI4-Lite accesses into `bus` pulses, one at a time, reads and writes in turn.

    Every access gets OKAY after a fixed time, whatever its address: on a Zynq, silence freezes
    Linux and an error response kills the process. Writes of less than a word change nothing.
    """

    def __init__(self) -> None:
        super().__init__({"axi": In(AxiLite), "bus": Out(RegisterBus)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi, bus = self.axi, self.bus
        busy, wrote_last, reading = Signal(), Signal(), Signal(READ_CYCLES)
        m.d.sync += [axi.awready.eq(0), axi.arready.eq(0), bus.write.eq(0), bus.read.eq(0)]
        m.d.comb += axi.wready.eq(axi.awready)

        with m.If(~busy):
            with m.If(axi.awvalid & axi.wvalid & ~(axi.arvalid & wrote_last)):
                m.d.sync += [busy.eq(1), wrote_last.eq(1), axi.awready.eq(1)]
                m.d.sync += [bus.write.eq(axi.wstrb.all()), bus.write_data.eq(axi.wdata)]
                m.d.sync += bus.address.eq(Cat(Const(0, 2), axi.awaddr[2:]))
            with m.Elif(axi.arvalid):
                m.d.sync += [busy.eq(1), wrote_last.eq(0), axi.arready.eq(1), bus.read.eq(1)]
                m.d.sync += bus.address.eq(Cat(Const(0, 2), axi.araddr[2:]))

        m.d.sync += reading.eq(Cat(bus.read, reading))
        with m.If(reading[-1]):
            m.d.sync += [axi.rvalid.eq(1), axi.rdata.eq(bus.read_data)]
        with m.If(axi.awready):
            m.d.sync += axi.bvalid.eq(1)
        with m.If((axi.bvalid & axi.bready) | (axi.rvalid & axi.rready)):
            m.d.sync += [busy.eq(0), axi.bvalid.eq(0), axi.rvalid.eq(0)]
        return m
