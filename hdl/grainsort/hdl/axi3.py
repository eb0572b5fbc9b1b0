"""The Zynq's M_AXI_GP port, which is AXI3, and a bridge from it to AXI4-Lite."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiLite
from grainsort.spec.registers import ADDRESS_BITS

ID_BITS = 12
FIXED, INCREMENTING, WRAPPING = range(3)
_PAGE_BITS = 12  # no burst leaves its 4 KB page
_REQUEST = {"id": ID_BITS, "addr": 32, "len": 4, "size": 2, "burst": 2}

# Seen from the master. WID is left out: a slave that takes one burst at a time has no use for it.
Axi3 = wiring.Signature(
    {
        **{f"{side}{name}": Out(bits) for side in ("aw", "ar") for name, bits in _REQUEST.items()},
        **{"awvalid": Out(1), "awready": In(1), "arvalid": Out(1), "arready": In(1)},
        **{"wdata": Out(32), "wstrb": Out(4), "wlast": Out(1), "wvalid": Out(1), "wready": In(1)},
        **{"bid": In(ID_BITS), "bresp": In(2), "bvalid": In(1), "bready": Out(1)},
        **{"rid": In(ID_BITS), "rdata": In(32), "rresp": In(2), "rlast": In(1)},
        **{"rvalid": In(1), "rready": Out(1)},
    }
)


class Axi3Bridge(wiring.Component):
    """Serves one burst at a time, reads and writes in turn, as single accesses on `lite`.

    Only the 64 KB at `base` reach `lite`. Every other address reads zero and ignores writes,
    and all get OKAY. No output follows an input within a cycle.
    """

    def __init__(self, base: int) -> None:
        self._base = base
        super().__init__({"axi": In(Axi3), "lite": Out(AxiLite)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi, lite = self.axi, self.lite
        burst = {name: Signal(bits, name=name) for name, bits in _REQUEST.items()}
        address, beat, writing, ours = burst["addr"], Signal(4), Signal(), Signal()
        m.d.comb += [axi.bid.eq(burst["id"]), axi.rid.eq(burst["id"])]
        m.d.comb += [lite.awaddr.eq(address), lite.araddr.eq(address)]
        m.d.comb += [lite.bready.eq(1), lite.rready.eq(1)]
        m.d.sync += [axi.awready.eq(0), axi.arready.eq(0), axi.wready.eq(0)]
        for channel in ("aw", "w", "ar"):
            with m.If(getattr(lite, f"{channel}ready")):
                m.d.sync += getattr(lite, f"{channel}valid").eq(0)
        following = _following(m, burst)

        def accept(side: str) -> None:
            m.d.sync += [held.eq(getattr(axi, side + name)) for name, held in burst.items()]
            m.d.sync += [getattr(axi, f"{side}ready").eq(1), writing.eq(side == "aw"), beat.eq(0)]
            m.next = "decode"

        with m.FSM():
            with m.State("idle"):
                with m.If(axi.awvalid & ~(axi.arvalid & writing)):
                    accept("aw")
                with m.Elif(axi.arvalid):
                    accept("ar")
            with m.State("decode"):
                m.d.sync += ours.eq(address[ADDRESS_BITS:] == self._base >> ADDRESS_BITS)
                m.d.sync += axi.rlast.eq(beat == burst["len"])
                m.next = "ask"
            with m.State("ask"):
                with m.If(~writing):
                    m.d.sync += lite.arvalid.eq(ours)
                    m.next = "await"
                with m.Elif(axi.wvalid):
                    m.d.sync += [lite.awvalid.eq(ours), lite.wvalid.eq(ours), axi.wready.eq(1)]
                    m.d.sync += [lite.wdata.eq(axi.wdata), lite.wstrb.eq(axi.wstrb)]
                    m.next = "await"
            with m.State("await"):
                m.d.sync += axi.rdata.eq(Mux(ours, lite.rdata, 0))
                with m.If(~ours | lite.bvalid | lite.rvalid):
                    m.d.sync += [axi.rvalid.eq(~writing), axi.bvalid.eq(writing & axi.rlast)]
                    m.next = "answer"
            with m.State("answer"):
                with m.If((~axi.rvalid | axi.rready) & (~axi.bvalid | axi.bready)):
                    m.d.sync += [axi.rvalid.eq(0), axi.bvalid.eq(0), beat.eq(beat + 1)]
                    m.d.sync += address[:_PAGE_BITS].eq(following)
                    with m.If(axi.rlast):
                        m.next = "idle"
                    with m.Else():
                        m.next = "decode"
        return m


def _following(m: Module, burst: dict[str, Signal]) -> Value:
    """The next beat's address within its page, from a cycle after the burst was accepted."""
    offset, moving, step = burst["addr"][:_PAGE_BITS], Signal(_PAGE_BITS), Signal(4)
    m.d.sync += step.eq(1 << burst["size"])
    with m.Switch(burst["burst"]):
        with m.Case(FIXED):
            m.d.sync += moving.eq(0)
        with m.Case(WRAPPING):
            m.d.sync += moving.eq(burst["len"] << burst["size"])
        with m.Default():
            m.d.sync += moving.eq(-1)
    return (offset & ~moving) | ((offset + step) & moving)


class Axi3Shell(wiring.Component):
    """A shell with the register transport, at the address `base` of an AXI3 port."""

    def __init__(self, shell: wiring.Component, base: int) -> None:
        self._shell, self._base = shell, base
        super().__init__({"s_axi": In(Axi3)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.bridge = bridge = Axi3Bridge(self._base)
        m.submodules.shell = self._shell
        wiring.connect(m, wiring.flipped(self.s_axi), bridge.axi)
        wiring.connect(m, bridge.lite, self._shell.s_axi)
        return m
