"""Pixels to verdicts, around a core."""

from itertools import pairwise

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.colours import ColourStage
from grainsort.hdl.line.correction import Correction
from grainsort.hdl.line.filters import FilterStage
from grainsort.hdl.line.inputs import InputStage
from grainsort.hdl.line.labeller import LabellerStage
from grainsort.hdl.line.light import LightStage
from grainsort.hdl.line.parting import PartingStage
from grainsort.hdl.line.port import PixelPort
from grainsort.hdl.line.queue import ObjectQueue
from grainsort.hdl.line.reject_rate import RejectRate
from grainsort.hdl.line.shape import ShapeFeatures
from grainsort.hdl.line.spots import SpotStage
from grainsort.hdl.line.verdicts import VerdictStage
from grainsort.hdl.streams import Beat, Beats, Fifo, Slice, fires
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.features import SHAPES
from grainsort.spec.records import kernel_words

_IN_FLIGHT = 5  # objects between their first code and the end of their record
_PIXEL_STAGES = "port", "correction", "colours", "parting", "labeller"
_PIXEL_CYCLES = 63  # longer than a column takes from the port to the queue


class Sorter(wiring.Component):
    """The stages are attributes, for their settings and events. Only the queue ever loses work."""

    def __init__(self, build: LineBuild) -> None:
        columns, means = build.memory_columns, build.means
        self._filters = build.filters and FilterStage(build.filters, columns)
        words = _IN_FLIGHT * kernel_words(len(SHAPES) + len(means))
        self._code_words = 1 + (1 << (words - 1).bit_length())  # holds the codes of all in flight
        self.port, self.correction, self.colours = PixelPort(), Correction(columns), ColourStage()
        self.parting, self.labeller = PartingStage(columns), LabellerStage(columns, means)
        self.queue, self.inputs, self.judge = ObjectQueue(means), InputStage(means), VerdictStage()
        self.shape, self.rate, self.spots = ShapeFeatures(), RejectRate(), SpotStage()
        self.light = LightStage(len(self.inputs.inputs))
        super().__init__({"to_core": Out(Beats), "from_core": In(Beats), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name in (*_PIXEL_STAGES, "spots", "queue", "shape", "inputs", "judge", "light", "rate"):
            m.submodules[name] = getattr(self, name)
        m.submodules.outlet = outlet = Slice(Beat)
        shape, inputs, judge, light = self.shape, self.inputs, self.judge, self.light
        for source, sink in pairwise(getattr(self, name) for name in _PIXEL_STAGES):
            m.d.comb += sink.i.eq(source.o)
        if filters := self._filters:
            m.submodules.filters = filters
            m.d.comb += [filters.i.eq(self.colours.o), filters.pixel.eq(self.parting.o)]
            m.d.comb += [filters.width.eq(self.port.width), self.labeller.learned.eq(filters.o)]
        m.d.comb += [
            self.spots.i.eq(self.parting.o),
            self.labeller.spots.eq(self.spots.o),
            self.correction.gain.eq(light.applied),
            light.line_ends.eq(self.correction.line_ends),
            light.verdict.eq(judge.verdict),
            light.last_line.eq(judge.place.payload.last_line),
            light.codes.eq(judge.codes.payload),
            light.passing.eq(fires(judge.codes)),
            self.rate.judged.eq(judge.decided),
            self.rate.eject.eq(judge.verdict.eject),
        ]
        wiring.connect(m, self.labeller.o, self.queue.i)
        wiring.connect(m, self.queue.moments, shape.i)
        wiring.connect(m, shape.o, inputs.shape)
        wiring.connect(m, self.queue.details, inputs.details)
        _buffer(m, "for_core", inputs.o, wiring.flipped(self.to_core), self._code_words)
        _buffer(m, "for_record", inputs.o, judge.codes, self._code_words)
        _buffer(m, "places", inputs.place, judge.place, 9)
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
    m.submodules[f"{name}_outlet"] = outlet = Slice(source.payload.shape())
    wiring.connect(m, source, fifo.i)
    wiring.connect(m, fifo.o, outlet.i)
    wiring.connect(m, outlet.o, sink)
