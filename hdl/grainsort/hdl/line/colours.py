"""The hardware twin of `vision.stream.colours`."""

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.port import Column, following
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed, summed
from grainsort.spec.line.pixels import (
    BOUND_BITS,
    GREY_WEIGHTS,
    HUE_BITS,
    HUE_SHIFT,
    HUES,
    LEVEL_BITS,
    MAX_LEVEL,
)
from grainsort.spec.line.registers import LineRegister as Line

# Here a column is `blank` if it is not lit.
Levelled = data.StructLayout({"column": Column, "level": LEVEL_BITS})
_Bounds = data.StructLayout({"low": BOUND_BITS, "rest": BOUND_BITS})


def grey_of(m: Module, rgb: data.View) -> tuple[Value, int]:
    """The grey level and its latency."""
    terms = [
        rgb[channel].shift_left(bit)
        for bit in range(8)
        for channel, weight in enumerate(GREY_WEIGHTS)
        if weight >> bit & 1
    ]
    total, latency = summed(m, [*terms, Const(128)])
    return total[8:16], latency


class ColourStage(wiring.Component):
    """Gives each pixel its level. A pixel a clock."""

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(Column),
                "o": Out(Levelled),
                "rows": In(entry_of(Line.COLOUR)),
                "shift": In(Line.LEVEL_SHIFT.bits),
                "columns": In(data.StructLayout(Line.COLUMNS.fields)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, entry = self.i, self.o, self.rows.entry
        write, read = block_ram(m, "colours", _Bounds, HUES * HUES)
        m.d.comb += [write.addr.eq(entry.hue), write.en.eq(self.rows.write)]
        m.d.comb += [write.data.low.eq(entry.low), write.data.rest.eq(entry.rest)]
        blue, red = ((256 + i.rgb[k] - i.rgb[1])[HUE_SHIFT:][:HUE_BITS] for k in (2, 0))
        m.d.comb += read.addr.eq(delayed(m, Cat(blue, red)))
        grey, latency = grey_of(m, i.rgb)
        bounds = delayed(m, read.data, latency - 2)

        below, above = delayed(m, bounds.low - grey), delayed(m, bounds.rest + grey - 255)
        distance = delayed(m, Mux(below > above, below, above) - 1)
        steps = delayed(m, distance >> self.shift)  # one less than the level
        column = following(m, i, latency + 3)
        lit = (column.x >= self.columns.first) & (column.x <= self.columns.last)
        level = delayed(m, Mux(steps < 0, 0, Mux(steps >= MAX_LEVEL, MAX_LEVEL, steps + 1)))
        blank = delayed(m, column.blank | ~lit)
        m.d.comb += [o.column.eq(following(m, column, 2)), o.column.blank.eq(delayed(m, ~lit, 2))]
        m.d.comb += o.level.eq(delayed(m, Mux(blank, 0, level[:LEVEL_BITS])))
        return m
