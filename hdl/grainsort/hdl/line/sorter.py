"""Pixels to verdicts, around a core."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.inputs import InputStage
from grainsort.hdl.line.labeller import LabellerStage
from grainsort.hdl.line.port import PixelPort
from grainsort.hdl.line.queue import ObjectQueue
from grainsort.hdl.line.shape import ShapeFeatures
from grainsort.hdl.line.threshold import Threshold
from grainsort.hdl.line.verdicts import VerdictStage
from grainsort.hdl.streams import Beat, Beats, Fifo, Slice, fires

_IN_FLIGHT = 5  # objects between their first code and the end of their record
_CODE_WORDS = 65  # holds theirs
_PIXEL_CYCLES = 31  # longer than a column takes from the port to the queue


class Sorter(wiring.Component):
    """The stages are attributes, for their settings and events. Only the queue ever loses work."""

    def __init__(self) -> None:
        self.port, self.threshold, self.labeller = PixelPort(), Threshold(), LabellerStage()
        self.queue, self.inputs, self.judge = ObjectQueue(), InputStage(), VerdictStage()
        super().__init__({"to_core": Out(Beats), "from_core": In(Beats), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name in ("port", "threshold", "labeller", "queue", "inputs", "judge"):
            m.submodules[name] = getattr(self, name)
        m.submodules.shape = shape = ShapeFeatures()
        m.submodules.inlet = inlet = Slice(Beat)
        m.submodules.outlet = outlet = Slice(Beat)
        inputs, judge = self.inputs, self.judge
        m.d.comb += [self.threshold.i.eq(self.port.o), self.labeller.i.eq(self.threshold.o)]
        m.d.comb += inputs.width.eq(self.port.width)
        wiring.connect(m, self.labeller.o, self.queue.i)
        wiring.connect(m, self.queue.moments, shape.i)
        wiring.connect(m, shape.o, inputs.shape)
        wiring.connect(m, self.queue.details, inputs.details)
        _buffer(m, "for_core", inputs.o, inlet.i, _CODE_WORDS)
        _buffer(m, "for_record", inputs.o, judge.codes, _CODE_WORDS)
        _buffer(m, "places", inputs.place, judge.place, 9)
        wiring.connect(m, inlet.o, wiring.flipped(self.to_core))
        wiring.connect(m, wiring.flipped(self.from_core), outlet.i)
        wiring.connect(m, outlet.o, judge.results)

        in_flight, draining = Signal(range(_IN_FLIGHT + 1)), Signal(range(_PIXEL_CYCLES + 1))
        m.d.sync += in_flight.eq(in_flight + inputs.starts - fires(judge.place))
        m.d.sync += inputs.room.eq(in_flight < _IN_FLIGHT)
        with m.If(self.port.busy):
            m.d.sync += draining.eq(_PIXEL_CYCLES)
        with m.Elif(draining.any()):
            m.d.sync += draining.eq(draining - 1)
        m.d.sync += self.busy.eq(draining.any() | self.queue.busy | in_flight.any())
        return m


def _buffer(
    m: Module, name: str, source: stream.Interface, sink: stream.Interface, depth: int
) -> None:
    m.submodules[name] = fifo = Fifo(source.payload.shape(), depth, always_ready=True)
    wiring.connect(m, source, fifo.i)
    wiring.connect(m, fifo.o, sink)
