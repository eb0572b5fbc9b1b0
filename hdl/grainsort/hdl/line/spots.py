"""The hardware twin of `vision.stream.spots`. The pattern table is in the parting stage."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.hdl.line.labeller import SpotChannels
from grainsort.hdl.line.linker import LATENCY
from grainsort.hdl.line.parting import Pixel
from grainsort.hdl.registers import entry_of
from grainsort.hdl.staging import block_ram, delayed
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.line.spots import (
    CELL_BITS,
    CELLS,
    CELLS_A_WORD,
    GREY_BITS,
    RARITY_BITS,
    REACH,
    TINT_BITS,
)

_ADDRESSING = 3  # cycles from a pixel to its cell


class SpotStage(wiring.Component):
    """A pixel's channels, LATENCY cycles after it. They are zero unless the stage is `enabled`."""

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(Pixel),
                "o": Out(SpotChannels),
                "enabled": In(1),
                "grid": In(data.StructLayout(Line.RARITY_GRID.fields)),
                "cells": In(entry_of(Line.RARITY)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        cell, latency = self._cell(m)
        lost = delayed(m, self._lost(m), latency - 2)
        is_spot = delayed(m, self.i.marked, latency) | cell[RARITY_BITS]
        channels = Signal(SpotChannels)
        m.d.comb += [channels.spots.eq(lost + is_spot), channels.rarity.eq(cell)]
        enabled = delayed(m, self.enabled)
        m.d.comb += self.o.eq(delayed(m, Mux(enabled, channels, 0), LATENCY - latency))
        return m

    def _cell(self, m: Module) -> tuple[Value, int]:
        """The content of the pixel's cell, and its latency."""
        rgb, grid, entry, tints = self.i.rgb, self.grid, self.cells.entry, []
        for channel, origin in (2, grid.blue), (0, grid.red):
            offset = delayed(m, delayed(m, Cat(rgb[channel], 1) - rgb[1]) - origin)
            steps = offset >> grid.shift
            held = Mux(steps[TINT_BITS:].any(), (1 << TINT_BITS) - 1, steps[:TINT_BITS])
            tints.append(delayed(m, Mux(offset < 0, 0, held)))
        address = Cat(delayed(m, self.i.grey[-GREY_BITS:], _ADDRESSING), *tints)
        word = data.ArrayLayout(CELL_BITS, CELLS_A_WORD)
        write, read = block_ram(m, "rarity", word, CELLS // CELLS_A_WORD)
        m.d.comb += [write.addr.eq(entry.word), write.data.eq(entry.cells)]
        m.d.comb += [write.en.eq(self.cells.write), read.addr.eq(address[-len(entry.word) :])]
        place = delayed(m, address[: -len(entry.word)], 2)
        return delayed(m, Value.cast(delayed(m, read.data)[place])), _ADDRESSING + 3

    def _lost(self, m: Module) -> Value:
        """Two cycles later: the marked pixels within reach that lie outside every object."""
        i, recent = self.i, Signal(REACH)
        with m.If(i.valid):
            m.d.sync += recent.eq(Mux(i.set | i.ends, 0, Cat(i.marked, recent)))
        before = delayed(m, recent)
        return delayed(m, Value.cast(sum(before[1:], before[0])))
