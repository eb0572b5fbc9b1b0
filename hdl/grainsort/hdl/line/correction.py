"""The hardware twin of `FlatField.correct` and `LightTracker.corrected`."""

from amaranth import Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.port import Column, following
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed, multiplied
from grainsort.spec.line import light
from grainsort.spec.line.pixels import GAIN_BITS, GAIN_FRACTION
from grainsort.spec.line.registers import LineRegister as Line

_FlatEntry = data.StructLayout({"dark": 8, "gain": GAIN_BITS})


class Correction(wiring.Component):
    """Corrects each column's colours, then the lamp. A pixel a clock.

    `line_ends` pulses after a real line's last use of `gain`, BLANKING cycles before the next.
    """

    def __init__(self, columns: int) -> None:
        self._columns = columns
        super().__init__(
            {
                "i": In(Column),
                "o": Out(Column),
                "flat_field": In(1),
                "corrections": In(entry_of(Line.FLAT_FIELD)),
                "gain": In(light.APPLIED_FRACTION + 1),
                "line_ends": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        flattened = [self._flattened(m, channel) for channel in range(3)]
        column = following(m, self.i, flattened[0][1])
        m.d.comb += self.line_ends.eq(column.valid & column.ends & ~column.void)
        lit = [_amplified(m, level, self.gain, light.APPLIED_FRACTION) for level, _ in flattened]
        m.d.comb += self.o.eq(following(m, column, lit[0][1]))
        m.d.comb += [self.o.rgb[channel].eq(level) for channel, (level, _) in enumerate(lit)]
        return m

    def _flattened(self, m: Module, channel: int) -> tuple[Value, int]:
        entry = self.corrections.entry
        write, read = block_ram(m, f"flat_field{channel}", _FlatEntry, self._columns)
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
        level, latency = _amplified(m, delayed(m, Mux(lit[-1], 0, lit[:8])), gain, GAIN_FRACTION)
        return level, 3 + latency


def _amplified(m: Module, level: Value, gain: Value, fraction: int) -> tuple[Value, int]:
    """Rounded down and saturated to 8 bits; and the latency."""
    product, latency = multiplied(m, gain, level)
    return delayed(m, Mux(product[fraction + 8 :].any(), 255, product[fraction:][:8])), latency + 1
