"""The hardware twin of `vision.stream.parting`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.colours import Levelled, grey_of
from grainsort.hdl.line.port import Column, Rgb, following
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed, summed
from grainsort.spec.line.pixels import LEVEL_BITS, MAX_WIDTH
from grainsort.spec.line.registers import BLANKING
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.line.seams import LINES_BEHIND, RADIUS, STEPS, clues

# `set` is for the pixel of an object, and `marked` for one that the pattern table calls a spot.
Pixel = data.StructLayout(
    {"valid": 1, "set": 1, "ends": 1, "void": 1, "x": range(MAX_WIDTH), "rgb": Rgb, "grey": 8}
    | {"marked": 1}
)
_Above = data.StructLayout(
    {
        "levels": data.ArrayLayout(LEVEL_BITS, 2 * RADIUS),
        "colours": data.ArrayLayout(Rgb, LINES_BEHIND),
    }
)
# Of the lines above, nearest first.
_Marks = data.StructLayout({"seams": 2, "object": 1, "spot": 1})


class PartingStage(wiring.Component):
    """Cuts seams out of the mask, and fills spots in. A pixel a clock, LINES_BEHIND lines late.

    Its windows move on with each column, and go on moving through the blanking. That brings out
    the end of each line, and puts backing beyond both of its sides.
    """

    def __init__(self, columns: int) -> None:
        self._columns = columns
        tables = {"seams": In(entry_of(Line.SEAMS)), "patterns": In(entry_of(Line.PATTERNS))}
        super().__init__({"i": In(Levelled), "o": Out(Pixel), **tables})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        moves, column, levels = self._lines(m)
        window = [_shifted(m, level, moves, 2 * RADIUS + 1) for level in levels]
        centre = _shifted(m, column, moves, RADIUS + 1, reset=True)[-1]

        def at(down: int, across: int) -> _Staged:
            return _Staged(window[RADIUS - down][RADIUS - across], 0)

        marked, spot, coloured, latency = self._look_up(m, clues(at, _Pipelined(m)))
        moved = delayed(m, moves, 1 + latency, reset=True)
        self._cut(m, moved, following(m, centre, latency), marked, spot, coloured)
        return m

    def _lines(self, m: Module) -> tuple[Value, data.View, list[Value]]:
        """When the windows move; what comes in; and the levels in its column, from the newest.

        The column has the colour and `void` of the output's line, and is `blank` on the centre's.
        """
        write, read = block_ram(m, "lines_above", _Above, self._columns)
        m.d.comb += read.addr.eq(self.i.column.x)
        column, level = following(m, self.i.column, 2), delayed(m, self.i.level, 2)
        above, real = delayed(m, read.data), Signal(2 * RADIUS)
        is_pixel, idle = column.valid & ~column.ends, Signal(BLANKING - 2)
        coming = delayed(m, self.i.column.valid, reset=True)
        moves = delayed(m, coming | (column.valid & column.ends) | idle.any(), reset=True)
        m.d.sync += idle.eq(Cat(column.valid & column.ends, idle))
        with m.If(column.valid & column.ends):
            m.d.sync += real.eq(Cat(~column.void, real))
        m.d.comb += [write.addr.eq(column.x), write.en.eq(is_pixel)]
        m.d.comb += write.data.eq(
            Cat(level, above.levels[:-1].as_value(), column.rgb, above.colours[:-1].as_value())
        )

        late = Signal(Column)
        m.d.comb += [late.eq(column), late.rgb.eq(above.colours[-1])]
        m.d.comb += late.void.eq(~real[LINES_BEHIND - 1])
        m.d.comb += late.blank.eq(~is_pixel | ~real[RADIUS - 1] | column.blank)
        shown = zip((level, *above.levels), (Const(1), *real), strict=True)
        levels = [Mux(is_pixel & is_real, each, 0) for each, is_real in shown]
        return moves, late, levels

    def _look_up(self, m: Module, found: dict[str, "_Staged"]) -> tuple[Value, Value, Value, int]:
        """The centre's bit of each table, whether it is coloured, and the latency of these."""
        ready, parts = max(clue.cycle for clue in found.values()), []
        for name, clue in found.items():
            steps, values = STEPS[name], range(1 << len(clue.value))
            reached = [
                Const(sum(v >= step for step in steps), range(len(steps) + 1)) for v in values
            ]
            parts.append(delayed(m, Value.cast(Array(reached)[clue.value]), 1 + ready - clue.cycle))
        address = Cat(reversed(parts))
        marked = _table_bit(m, "seams", self.seams, address)
        spot = _table_bit(m, "patterns", self.patterns, address[:-1]) & delayed(m, ~address[-1], 3)
        return marked, spot, delayed(m, found["level"].value.any(), ready + 4), ready + 4

    def _cut(
        self,
        m: Module,
        moved: Value,
        centre: data.View,
        marked: Value,
        spot: Value,
        coloured: Value,
    ) -> None:
        write, read = block_ram(m, "marks_above", _Marks, self._columns)
        m.d.comb += read.addr.eq(centre.x)
        seam = delayed(m, marked & coloured)
        is_object = delayed(m, coloured | (marked & ~centre.blank))
        is_spot = delayed(m, spot & ~centre.blank)
        moved, column, above = delayed(m, moved, reset=True), following(m, centre, 1), read.data
        is_pixel = column.valid & ~column.ends
        m.d.comb += [write.addr.eq(column.x), write.en.eq(moved & is_pixel)]
        m.d.comb += write.data.eq(Cat(seam, above.seams[0], is_object, is_spot))

        shown = is_pixel & ~column.void
        beside = _shifted(m, above.seams[0] & shown, moved, 3)
        kept = _shifted(m, above.object & shown & ~seam & ~above.seams[1], moved, 2)[-1]
        spot = _shifted(m, above.spot & shown, moved, 2)[-1]
        column, o = _shifted(m, column, moved, 2, reset=True)[-1], self.o
        valid = column.valid & delayed(m, moved, reset=True)
        grey, latency = grey_of(m, column.rgb)
        m.d.comb += [o.valid.eq(delayed(m, valid, latency, reset=True)), o.grey.eq(grey)]
        m.d.comb += o.set.eq(delayed(m, valid & kept & ~Cat(beside).any(), latency))
        m.d.comb += o.marked.eq(delayed(m, spot, latency))
        for name in ("ends", "void", "x", "rgb"):
            m.d.comb += o[name].eq(delayed(m, column[name], latency))


def _table_bit(m: Module, name: str, port: wiring.PureInterface, address: Value) -> Value:
    """One bit of a table that `port` fills, three cycles later."""
    entry = port.entry
    write, read = block_ram(m, name, len(entry.entries), 1 << len(entry.word))
    m.d.comb += [write.addr.eq(entry.word), write.data.eq(entry.entries)]
    m.d.comb += [write.en.eq(port.write), read.addr.eq(address[-len(entry.word) :])]
    bit = delayed(m, address[: -len(entry.word)], 2)
    return Value.cast(delayed(m, delayed(m, read.data).bit_select(bit, 1)))


def _shifted(m: Module, value: Any, moves: Value, places: int, reset: bool = False) -> list[Any]:
    """`value` at each of the last `places` moves, newest first. `reset` is for a column."""
    held = []
    for _ in range(places):
        held.append(Signal(value.shape(), reset_less=not reset, name="window"))
        with m.If(moves):
            m.d.sync += held[-1].eq(value)
        value = held[-1]
    return held


@dataclass(frozen=True)
class _Staged:
    value: Value
    cycle: int  # in which it is ready


class _Pipelined:
    """The `Arithmetic` of the clues, with a register after each comparison."""

    def __init__(self, m: Module) -> None:
        self._m = m

    def least(self, levels: Sequence[_Staged]) -> _Staged:
        return self._tree(levels, lambda first, second: Mux(first < second, first, second))

    def most(self, levels: Sequence[_Staged]) -> _Staged:
        return self._tree(levels, lambda first, second: Mux(first < second, second, first))

    def excess(self, level: _Staged, other: _Staged) -> _Staged:
        return self._tree([level, other], lambda a, b: Mux(a < b, 0, (a - b)[:LEVEL_BITS]))

    def zeros(self, levels: Sequence[_Staged]) -> _Staged:
        total, latency = summed(self._m, [level.value == 0 for level in levels])
        return _Staged(total, levels[0].cycle + latency)

    def _tree(self, levels: Sequence[_Staged], join: Callable[[Value, Value], Value]) -> _Staged:
        if len(levels) == 1:
            return levels[0]
        halves = [self._tree(part, join) for part in (levels[::2], levels[1::2])]
        cycle = max(half.cycle for half in halves)
        first, second = (delayed(self._m, half.value, cycle - half.cycle) for half in halves)
        return _Staged(delayed(self._m, join(first, second)), cycle + 1)
