"""Chooses the camera's lines, measures them, and passes them on as video."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.axi import AxiStream
from grainsort.hdl.line.camera.receiver import CameraPixel
from grainsort.hdl.registers import has_flag
from grainsort.hdl.streams import fires
from grainsort.spec.line.camera import CameraMode
from grainsort.spec.line.camera import CameraRegister as Camera
from grainsort.spec.line.registers import LineRegister as Line


class CameraLines(wiring.Component):
    """Passes only lines whose start it saw while `mode` was on, and of each at most `width` pixels.

    A line ends early when the clock is lost. Lines are measured even while `mode` is off.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(CameraPixel)),
                "video": Out(AxiStream),
                "mode": In(Camera.CAMERA_MODE.bits),
                "width": In(Line.WIDTH.bits),
                "clock_lost": In(1),
                "seen_width": Out(Camera.CAMERA_WIDTH.bits),
                "seen_period": Out(Camera.CAMERA_PERIOD.bits),
                **dict.fromkeys(("line_starts", "overrun"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pixel, video, is_on = self.i.payload, self.video, has_flag(self.mode, CameraMode.ON)
        chosen = (pixel.in_frame | ~has_flag(self.mode, CameraMode.IN_FRAME)) & (
            pixel.new_frame | ~has_flag(self.mode, CameraMode.FIRST_ROW)
        )
        passing, room, is_full = Signal(), Signal.like(self.width), Signal()
        m.d.comb += self.i.ready.eq(~video.tvalid | video.tready)
        m.d.sync += [self.line_starts.eq(fires(self.i) & pixel.first & chosen), self.overrun.eq(0)]
        with m.If(fires(self.i)):
            passes = Mux(pixel.first, is_on & chosen, passing & ~is_full)
            too_long = ~pixel.first & passing & is_full
            m.d.sync += [video.tvalid.eq(passes), passing.eq(passes & ~pixel.last)]
            m.d.sync += video.tdata.eq(Cat(pixel.rgb[1], pixel.rgb[2], pixel.rgb[0]))
            m.d.sync += video.tlast.eq(pixel.last)
            m.d.sync += self.overrun.eq(too_long | (pixel.overrun & is_on))
            before = Mux(pixel.first, self.width, room)
            m.d.sync += [room.eq(before - 1), is_full.eq(before == 1)]
        with m.Elif(self.i.ready):
            m.d.sync += [video.tvalid.eq(passing & ~is_full & self.clock_lost), video.tlast.eq(1)]
            m.d.sync += passing.eq(passing & ~self.clock_lost)
        self._measure(m)
        return m

    def _measure(self, m: Module) -> None:
        """Both counts stop at their top bit."""
        pixels, cycles = Signal.like(self.seen_width), Signal.like(self.seen_period)
        counts, ends, ended, measuring, has_begun = (Signal() for _ in range(5))
        m.d.sync += [counts.eq(fires(self.i)), ends.eq(fires(self.i) & self.i.payload.last)]
        m.d.sync += [ended.eq(ends & (measuring | self.line_starts))]
        m.d.sync += measuring.eq((measuring | self.line_starts) & ~ends)
        with m.If(self.line_starts):
            m.d.sync += [pixels.eq(1), cycles.eq(1), has_begun.eq(1)]
            m.d.sync += self.seen_period.eq(Mux(has_begun, cycles, 0))
        with m.Else():
            m.d.sync += [
                pixels.eq(pixels + (counts & ~pixels[-1])),
                cycles.eq(cycles + ~cycles[-1]),
            ]
        with m.If(ended):
            m.d.sync += self.seen_width.eq(pixels)
