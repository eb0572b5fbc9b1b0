"""What the register ports promise: every access is answered once, in time and with OKAY."""

from amaranth import Module, Signal, Value
from amaranth.hdl import Assert, Assume, Cover
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from benches.addresses import SHELL_BASE
from benches.handshakes import holds_until_taken, within
from benches.stream_proof import AnyShell, free_core
from grainsort.hdl.axi3 import Axi3Shell
from grainsort.hdl.shell import Shell
from grainsort.spec.registers import ADDRESS_BITS

# Cycles in which the port may keep a willing master waiting, whatever else the master asks.
LITE_CYCLES = 16
BEAT_CYCLES = 12


def _transfers(m: Module, axi: wiring.PureInterface) -> dict[str, Value]:
    """When each channel moves. The master is assumed to keep its offers up; the slave must."""
    fired = {}
    for channel in ("aw", "w", "ar", "b", "r"):
        members = {n: getattr(axi, n) for n in axi.signature.members if n.startswith(channel)}
        valid, ready = members.pop(f"{channel}valid"), members.pop(f"{channel}ready")
        kept = holds_until_taken(m, valid, ready, *members.values())
        m.d.sync += Assert(kept) if channel in ("b", "r") else Assume(kept)
        fired[channel] = valid & ready
    m.d.sync += Assert((axi.bresp == 0) & (axi.rresp == 0))
    return fired


def _open(m: Module, begins: Value, ends: Value) -> Signal:
    """Set between the two events, of which there is one at a time."""
    state = Signal()
    m.d.sync += [state.eq(begins | (state & ~ends)), Assert(~(begins & state))]
    return state


class LiteProof(AnyShell):
    """The shell's AXI4-Lite port, with the streams in any state and soft resets at any time."""

    def elaborate(self, platform: object) -> Module:
        m = self.surround()
        axi = self.port.s_axi
        fired = _transfers(m, axi)
        addressed, filled = (_open(m, fired[name], fired["b"]) for name in ("aw", "w"))
        reading = _open(m, fired["ar"], fired["r"])
        willing = (axi.bready | ~axi.bvalid) & (axi.rready | ~axi.rvalid)
        wants_write = (axi.awvalid | addressed) & (axi.wvalid | filled)
        m.d.sync += [
            Assert(~axi.bvalid | (addressed & filled)),
            Assert(~axi.rvalid | reading),
            Assert(within(m, LITE_CYCLES, willing & wants_write, fired["b"])),
            Assert(within(m, LITE_CYCLES, willing & (axi.arvalid | reading), fired["r"])),
            Cover(fired["r"] & axi.awvalid & axi.wvalid & (axi.rdata != 0)),
            Cover(fired["b"] & axi.arvalid),
        ]
        return m


class Axi3Proof(wiring.Component):
    """The AXI3 port of the open bitstream: at any address, every beat of any burst is answered.

    IDs come back, RLAST marks the last beat, and neither direction can starve the other.
    """

    def __init__(self, shell: Shell) -> None:
        self._core, self._design = shell.processor, Axi3Shell(shell, SHELL_BASE)
        super().__init__({**self._design.signature.members, "free": In(33)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.design = self._design
        wiring.connect(m, wiring.flipped(self.s_axi), self._design.s_axi)
        m.d.comb += free_core(self._core).eq(self.free)
        axi = self.s_axi
        fired = _transfers(m, axi)
        writing = _open(m, fired["aw"], fired["b"])
        reading = _open(m, fired["ar"], fired["r"] & axi.rlast)
        tag, length, beat = Signal.like(axi.arid), Signal(4), Signal(4)
        ours, filled = Signal(), Signal()
        with m.If(fired["aw"]):
            m.d.sync += [tag.eq(axi.awid), length.eq(axi.awlen), beat.eq(0), filled.eq(0)]
        with m.Elif(fired["ar"]):
            m.d.sync += [tag.eq(axi.arid), length.eq(axi.arlen), beat.eq(0)]
            m.d.sync += ours.eq(axi.araddr[ADDRESS_BITS:] == SHELL_BASE >> ADDRESS_BITS)
        with m.Elif(fired["w"] | fired["r"]):
            m.d.sync += [beat.eq(beat + 1), filled.eq(beat == length)]

        busy = reading | writing
        owes_data = writing & ~filled & ~axi.wvalid
        willing = (axi.bready | ~axi.bvalid) & (axi.rready | ~axi.rvalid) & ~owes_data
        moved = fired["aw"] | fired["w"] | fired["b"] | fired["ar"] | fired["r"]
        m.d.sync += [
            Assert(~(reading & writing)),
            Assert(~fired["w"] | (writing & ~filled)),
            Assert(~axi.bvalid | (writing & filled & (axi.bid == tag))),
            Assert(~axi.rvalid | (reading & (axi.rid == tag) & (axi.rlast == (beat == length)))),
            Assert(~axi.rvalid | ours | (axi.rdata == 0)),
            Assert(within(m, BEAT_CYCLES, willing & (busy | axi.awvalid | axi.arvalid), moved)),
            # While one direction waits, at most two bursts of the other are accepted.
            Assert(within(m, 2, axi.arvalid & fired["aw"], fired["ar"])),
            Assert(within(m, 2, axi.awvalid & fired["ar"], fired["aw"])),
            Cover(fired["r"] & ~axi.rlast & ours & (axi.rdata != 0) & (axi.rid != 0)),
            Cover(fired["b"] & axi.arvalid),
        ]
        return m
