"""Holds finished objects until their features are worked out, and sifts out the specks."""

from collections.abc import Sequence

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.labeller import BOX, MOMENTS, finished_port, tone_widths
from grainsort.hdl.staging import block_ram, delayed
from grainsort.hdl.streams import fires
from grainsort.spec.line.features import MeanFeature
from grainsort.spec.line.registers import QUEUE_OBJECTS
from grainsort.spec.line.registers import LineRegister as Line

Moments = data.StructLayout(MOMENTS)


def details_layout(means: Sequence[MeanFeature]) -> data.StructLayout:
    totals = tone_widths(means)
    return data.StructLayout({"area": MOMENTS["area"], **totals, **BOX, "last_line": 32, "cut": 1})


class ObjectQueue(wiring.Component):
    """Each object leaves twice: its `moments` first, its `details` when those have been worked on.

    An object that finds no room is dropped whole.
    """

    def __init__(self, means: Sequence[MeanFeature]) -> None:
        super().__init__(
            {
                "i": In(finished_port(means)),
                "moments": Out(stream.Signature(Moments)),
                "details": Out(stream.Signature(details_layout(means))),
                "smallest": In(Line.SMALLEST.bits),
                "speck": Out(1),
                "dropped": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tail = Signal(range(QUEUE_OBJECTS + 1))
        self._reader(m, "moments", tail)
        head = self._reader(m, "details", tail)
        # The slot at the tail is always free, so an object is written first and judged after.
        arrived = delayed(m, self.i.valid, reset=True)
        small = delayed(m, self.i.area < self.smallest)
        full = delayed(m, (tail + 1)[: len(tail)] == head)  # objects are two cycles apart or more
        m.d.sync += [self.speck.eq(arrived & small), self.dropped.eq(arrived & ~small & full)]
        with m.If(arrived & ~small & ~full):
            m.d.sync += tail.eq(tail + 1)
        m.d.sync += self.busy.eq(head != tail)
        return m

    def _reader(self, m: Module, name: str, tail: Signal) -> Signal:
        port, head = getattr(self, name), Signal.like(tail, name=f"{name}_head")
        layout = port.payload.shape()
        write, read = block_ram(m, name, layout, QUEUE_OBJECTS + 1)
        m.d.comb += [write.data[field].eq(getattr(self.i, field)) for field, _ in layout]
        m.d.comb += [write.addr.eq(tail), write.en.eq(self.i.valid)]
        m.d.comb += [read.addr.eq(head), port.payload.eq(read.data)]
        m.d.sync += port.valid.eq(head != tail)
        with m.If(fires(port)):
            m.d.sync += [head.eq(head + 1), port.valid.eq(0)]
        return head
