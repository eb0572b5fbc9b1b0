"""The hardware twin of `vision.stream.pixels`."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.port import Column, Rgb
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed, multiplied, summed
from grainsort.spec.line.pixels import GAIN_BITS, GAIN_FRACTION, GREY_WEIGHTS, MAX_WIDTH
from grainsort.spec.line.registers import LineRegister as Line

# `set` marks the pixel of an object.
Pixel = data.StructLayout(
    {"valid": 1, "set": 1, "ends": 1, "void": 1, "x": range(MAX_WIDTH), "rgb": Rgb, "grey": 8}
)
_Correction = data.StructLayout({"dark": 8, "gain": GAIN_BITS})


class Threshold(wiring.Component):
    """Corrects each column's colours, and tells objects from background. A pixel a clock."""

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(Column),
                "o": Out(Pixel),
                "level": In(Line.THRESHOLD.bits),
                "dark_objects": In(1),
                "flat_field": In(1),
                "corrections": In(entry_of(Line.FLAT_FIELD)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, rgb = self.i, self.o, Signal(Rgb, reset_less=True)
        for channel in range(3):
            level, correcting = self._corrected(m, channel)
            m.d.sync += rgb[channel].eq(level)
        terms = [
            rgb[channel].shift_left(bit)
            for bit in range(8)
            for channel, weight in enumerate(GREY_WEIGHTS)
            if weight >> bit & 1
        ]
        total, weighing = summed(m, [*terms, Const(128)])
        grey, latency = total[8:16], correcting + 1 + weighing
        is_object = (grey > self.level) ^ self.dark_objects
        m.d.sync += [
            o.valid.eq(delayed(m, i.valid, latency, reset=True)),
            o.set.eq(is_object & delayed(m, i.valid & ~i.blank, latency)),
            o.ends.eq(delayed(m, i.ends, latency)),
            o.void.eq(delayed(m, i.void, latency)),
            o.x.eq(delayed(m, i.x, latency)),
            o.rgb.eq(delayed(m, rgb, weighing)),
            o.grey.eq(grey),
        ]
        return m

    def _corrected(self, m: Module, channel: int) -> tuple[Value, int]:
        entry = self.corrections.entry
        write, read = block_ram(m, f"flat_field{channel}", _Correction, MAX_WIDTH)
        m.d.comb += [
            write.addr.eq(entry.column),
            write.data.dark.eq(entry.dark),
            write.data.gain.eq(entry.gain),
            write.en.eq(self.corrections.write & (entry.channel == channel)),
            read.addr.eq(self.i.x),
        ]
        dark = delayed(m, Mux(self.flat_field, read.data.dark, 0))
        gain = delayed(m, Mux(self.flat_field, read.data.gain, 1 << GAIN_FRACTION), 2)
        lit = delayed(m, self.i.rgb[channel], 2) - dark
        product, latency = multiplied(m, gain, delayed(m, Mux(lit[-1], 0, lit[:8])))
        level = product[GAIN_FRACTION:]
        return Mux(level[8:].any(), 255, level[:8]), 3 + latency
