"""The pixel port: AXI4-Stream video in, numbered columns out."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiStream
from grainsort.hdl.staging import delayed
from grainsort.spec.line.pixels import MAX_WIDTH
from grainsort.spec.line.registers import BLANKING
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.line.seams import LINES_BEHIND

Rgb = data.ArrayLayout(8, 3)
# A `blank` column is background whatever its colour. One that `ends` the line follows the last
# pixel, and BLANKING - 1 idle cycles follow it. The lines that flush the strip are `void`.
Column = data.StructLayout(
    {"valid": 1, "blank": 1, "ends": 1, "void": 1, "x": range(MAX_WIDTH), "rgb": Rgb}
)


def following(m: Module, column: data.View, cycles: int) -> data.View:
    """The column so many cycles later. Only `valid` is reset."""
    later = Signal(Column, name="column")
    m.d.comb += later.eq(delayed(m, column, cycles))
    m.d.comb += later.valid.eq(delayed(m, column.valid, cycles, reset=True))
    return later


class PixelPort(wiring.Component):
    """Takes a pixel every clock of a line. What the picture shows never holds it up.

    A line ends after `width` pixels; if `tlast` comes sooner, the rest is filled with background.
    It is not ready between lines: for BLANKING clocks, and until `period` has passed.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "video": In(AxiStream),
                "o": Out(Column),
                "width": In(Line.WIDTH.bits),
                "period": In(Line.LINE_PERIOD.bits),
                "flush": In(1),
                "line_starts": Out(1),
                "short_line": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        video, o = self.video, self.o
        x, last_x = Signal.like(o.x), Signal.like(o.x)
        resting, pacing = Signal(range(BLANKING)), Signal.like(self.period)
        in_line, filling, void = Signal(), Signal(), Signal()
        voids = Signal(range(LINES_BEHIND + 2))  # still to come
        flushing = voids.any()
        m.d.sync += [last_x.eq(self.width - 1), o.valid.eq(0), o.ends.eq(0), o.void.eq(void)]
        m.d.sync += [self.line_starts.eq(0), self.short_line.eq(0), o.x.eq(x), o.blank.eq(filling)]
        green, blue, red = (video.tdata.word_select(k, 8) for k in range(3))  # as in UG934
        m.d.sync += [o.rgb[0].eq(red), o.rgb[1].eq(green), o.rgb[2].eq(blue)]
        m.d.comb += self.busy.eq(in_line | flushing | resting.any())
        with m.If(pacing.any()):
            m.d.sync += pacing.eq(pacing - 1)

        taken = video.tvalid & video.tready
        with m.If(taken | filling):
            m.d.sync += [o.valid.eq(1), x.eq(x + 1), in_line.eq(1)]
            with m.If(~in_line):
                m.d.sync += [self.line_starts.eq(1), pacing.eq(self.period)]
            with m.If(x == last_x):
                m.d.sync += [video.tready.eq(0), filling.eq(0), x.eq(0), resting.eq(BLANKING - 1)]
            with m.Elif(~filling & video.tlast):
                m.d.sync += [video.tready.eq(0), filling.eq(1), self.short_line.eq(1)]
        with m.Elif(resting.any()):
            m.d.sync += [resting.eq(resting - 1), in_line.eq(0), void.eq(0)]
            m.d.sync += [o.valid.eq(in_line), o.ends.eq(in_line), o.blank.eq(1)]
        with m.Elif(flushing & ~in_line):
            m.d.sync += [video.tready.eq(0), filling.eq(1), in_line.eq(1), void.eq(1)]
            m.d.sync += voids.eq(voids - 1)
        with m.Elif(flushing):
            m.d.sync += [video.tready.eq(0), filling.eq(1), self.short_line.eq(1)]
        with m.Elif(pacing <= 2):
            m.d.sync += video.tready.eq(1)
        with m.If(self.flush):
            m.d.sync += voids.eq(LINES_BEHIND + 1)
        return m
