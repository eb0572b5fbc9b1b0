"""The camera's pins in, pixels in the line's clock out."""

from amaranth import Cat, ClockDomain, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.camera.crossing import CAMERA, Crossing, synchronised
from grainsort.hdl.line.port import Rgb
from grainsort.hdl.staging import delayed
from grainsort.spec.line.camera import DATA_PINS, PixelFormat

# `in_frame` and `new_frame` are read on a line's `first` pixel. `overrun`: pixels were lost here.
CameraPixel = data.StructLayout(
    {"rgb": Rgb, "first": 1, "last": 1, "in_frame": 1, "new_frame": 1, "overrun": 1}
)


class Receiver(wiring.Component):
    """Samples the pins as `pclk` rises, and never stalls the camera.

    If `o` falls too far behind, the rest of the line is left out. `clock_runs` pulses once in four
    cycles of `pclk`.
    """

    def __init__(self, pixel_format: PixelFormat) -> None:
        self._format = pixel_format
        super().__init__(
            {
                **dict.fromkeys(("pclk", "line_valid", "frame_valid"), In(1)),
                "data": In(DATA_PINS[pixel_format]),
                "o": Out(stream.Signature(CameraPixel)),
                "clock_runs": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains += (domain := ClockDomain(CAMERA, reset_less=True, local=True))
        m.d.comb += domain.clk.eq(self.pclk)
        m.submodules.crossing = crossing = Crossing(CameraPixel)
        wiring.connect(m, crossing.o, wiring.flipped(self.o))
        pins = self.data, self.line_valid, self.frame_valid
        word, in_line, in_frame = (_sampled(m, pin) for pin in pins)
        rgb, is_whole = self._decoded(m, word, in_line)

        # A pixel is held until the next one, or the line's end, shows whether it is the last.
        pixel, crowded = Signal(CameraPixel), crossing.crowded
        held, started, skipping, frame_changed = (Signal() for _ in range(4))
        m.d.comb += [crossing.i.payload.eq(pixel), crossing.i.payload.last.eq(~in_line | crowded)]
        m.d.comb += crossing.i.payload.overrun.eq(pixel.overrun | (in_line & crowded))
        m.d.comb += crossing.i.valid.eq(held & (is_whole | ~in_line))
        with m.If(crossing.i.valid):
            m.d[CAMERA] += pixel.overrun.eq(0)
        frame_changes = in_frame != _sampled(m, in_frame)
        m.d[CAMERA] += frame_changed.eq((frame_changed | frame_changes) & ~is_whole)
        with m.If(~in_line):
            m.d[CAMERA] += [held.eq(0), started.eq(0), skipping.eq(0)]
        with m.Elif(is_whole):
            m.d[CAMERA] += [pixel.rgb.eq(rgb), pixel.first.eq(~started), started.eq(1)]
            m.d[CAMERA] += pixel.in_frame.eq(in_frame)
            m.d[CAMERA] += pixel.new_frame.eq(frame_changed | frame_changes)
            m.d[CAMERA] += [held.eq(~skipping & ~crowded), skipping.eq(skipping | crowded)]
            with m.If(crowded & ~started):
                m.d[CAMERA] += pixel.overrun.eq(1)

        cycles = Signal(3)
        m.d[CAMERA] += cycles.eq(cycles + 1)
        slow_clock = synchronised(m, cycles[-1])
        m.d.sync += self.clock_runs.eq(slow_clock != delayed(m, slow_clock))
        return m

    def _decoded(self, m: Module, word: Value, in_line: Value) -> tuple[Value, Value]:
        """Red, green and blue, and whether this cycle completes them."""
        if self._format != "rgb565":
            return word.replicate(24 // len(word)), in_line
        is_second, both = Signal(), Cat(word, _sampled(m, word))
        m.d[CAMERA] += is_second.eq(in_line & ~is_second)
        # The top bits are repeated below, so that white is 255.
        channels = both[11:], both[5:11], both[:5]
        return Cat(Cat(bits, bits)[-8:] for bits in channels), in_line & is_second


def _sampled(m: Module, value: Value) -> Signal:
    later = Signal(len(value), name="sampled")
    m.d[CAMERA] += later.eq(value)
    return later
