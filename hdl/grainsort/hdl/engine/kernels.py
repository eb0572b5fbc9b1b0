"""Holds the codes of the kernels that are in the engine."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.engine.ports import MAX_WORDS, SLOTS, read, reader, serve_reader
from grainsort.hdl.staging import delayed
from grainsort.hdl.streams import Beats, fires

Reader = reader(MAX_WORDS, 32)


class Kernels(wiring.Component):
    """A ring of slots. A kernel has its slot from its first word until its record is `sent`.

    `whole` and `following` say that the newest kernel to run, and the one after it, have arrived.
    `last` and `doubtful` are about the oldest, which is the one that is judged.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(Beats),
                "healthy": In(1),
                "running": In(Reader),
                "whole": Out(1),
                "following": Out(1),
                "read": In(1),  # the newest kernel's codes have been read
                "judged": In(Reader),
                "last": Out(1),
                "doubtful": Out(1),
                "sent": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, position = self.i.payload, Signal(range(MAX_WORDS))
        filling, newest, oldest = (Signal(range(SLOTS), name=n) for n in ("fill", "new", "old"))
        begun, last, doubtful = Signal(SLOTS), Signal(SLOTS), Signal(SLOTS)
        held, unread = Signal(range(SLOTS + 1)), Signal(range(SLOTS + 1))

        arrives = fires(self.i) & beat.end
        m.d.sync += [held.eq(held + arrives - self.sent), unread.eq(unread + arrives - self.read)]
        m.d.comb += self.i.ready.eq(held != SLOTS)
        m.d.comb += [self.whole.eq(unread.any()), self.following.eq(unread[1:].any())]
        with m.If(fires(self.i)):
            m.d.sync += [position.eq(position + 1), begun.bit_select(filling, 1).eq(1)]
        with m.If(arrives):
            m.d.sync += [position.eq(0), filling.eq(filling + 1)]
            m.d.sync += last.bit_select(filling, 1).eq(beat.last)
        with m.If(delayed(m, self.read, reset=True)):  # the last step has yet to act
            m.d.sync += newest.eq(newest + 1)
        with m.If(self.sent):
            m.d.sync += [oldest.eq(oldest + 1), begun.bit_select(oldest, 1).eq(0)]

        # A kernel is in doubt if the model was not sound at any time since its first word.
        m.d.sync += doubtful.eq((begun & doubtful) | (~self.healthy).replicate(SLOTS))
        m.d.comb += self.last.eq(last.bit_select(oldest, 1))
        m.d.comb += self.doubtful.eq(doubtful.bit_select(oldest, 1))

        for name, port, slot in (
            ("running", self.running, newest),
            ("judged", self.judged, oldest),
        ):
            ring = reader(SLOTS * MAX_WORDS, 32).create(path=(f"{name}_ring",))
            m.d.comb += port.data.eq(read(m, ring, Cat(port.address, slot), port.enable))
            serve_reader(m, f"{name}_codes", ring, Cat(position, filling), beat.data, fires(self.i))
        return m
