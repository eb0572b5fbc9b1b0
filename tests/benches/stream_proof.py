"""What the shell promises on its AXI4-Stream ports."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import Assert, Assume, Cover
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from benches.handshakes import holds_until_taken, within
from grainsort.hdl.shell import Shell
from grainsort.hdl.streams import PROCESSOR
from grainsort.runtime.registers import Register

_WORDS = 3  # in a kernel
_HELD = 4  # words in the shell's two slices


class Loopback(wiring.Component):
    """Stands for any core: it hands its words back, stalls at will and reads as anything."""

    def __init__(self) -> None:
        super().__init__({**PROCESSOR, "stall": In(1), "answer": In(32)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += [
            self.o.payload.eq(self.i.payload),
            self.o.valid.eq(self.i.valid & ~self.stall),
            self.i.ready.eq(self.o.ready & ~self.stall),
            self.kernel_words.eq(_WORDS),
            self.bus.read_data.eq(self.answer),
        ]
        return m


def free_core(core: Loopback) -> Value:
    """The 33 bits of a Loopback that a proof leaves to the solver."""
    return Cat(core.stall, core.answer)


class AnyShell(wiring.Component):
    """The base of a proof about `shell`, which holds a Loopback. Its inputs are the proof's."""

    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        super().__init__({"port": Out(shell.signature), "free": In(34)})

    def surround(self) -> Module:
        m = Module()
        m.submodules.shell = self.shell
        wiring.connect(m, wiring.flipped(self.port), self.shell)
        m.d.comb += free_core(self.shell.processor).eq(self.free[1:])
        return m


class StreamProof(AnyShell):
    """Every word comes out once, unchanged, in order and in time, under any stalls.

    The solver picks the word that is followed, so the proof covers them all. It assumes packets
    of whole kernels and no soft reset, which both add or drop words on purpose.
    """

    def elaborate(self, platform: object) -> Module:
        m = self.surround()
        i, o, axi, pick = self.port.s_axis, self.port.m_axis, self.port.s_axi, self.free[0]
        taken, given = i.tvalid & i.tready, o.tvalid & o.tready
        position = Signal(range(_WORDS))
        with m.If(taken):
            m.d.sync += position.eq(Mux(position == _WORDS - 1, 0, position + 1))
        m.d.sync += Assume(~(i.tvalid & i.tlast) | (position == _WORDS - 1))
        m.d.sync += Assume(axi.awaddr[2:] != Register.CONTROL.value >> 2)

        inside, ahead = Signal(range(_HELD + 2)), Signal(range(_HELD + 2))
        following, followed = Signal(), Signal(33)
        m.d.sync += inside.eq(inside + taken - given)
        with m.If(~following & taken & pick):
            m.d.sync += [following.eq(1), followed.eq(Cat(i.tdata, i.tlast))]
            m.d.sync += ahead.eq(inside - given)
        with m.Elif(following & given):
            m.d.sync += [ahead.eq(ahead - 1), following.eq(ahead != 0)]
        due = following & (ahead == 0) & o.tvalid
        running = ~self.shell.processor.stall

        m.d.sync += [
            Assert(holds_until_taken(m, o.tvalid, o.tready, o.tdata, o.tlast)),
            Assert(~o.tvalid | (inside != 0)),
            Assert(inside <= _HELD),
            Assert(~due | (Cat(o.tdata, o.tlast) == followed)),
            Assert(within(m, 2, (inside != 0) & running, o.tvalid)),
            Assert(i.tready | (inside != 0)),
            Cover(due & given & o.tlast & (inside == _HELD)),
        ]
        return m
