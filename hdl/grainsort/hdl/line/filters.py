# amaranth: UnusedElaboratable=no
"""Learned filters: the hardware twin of `vision.stream.filters`."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from grainsort.arrays import Ints
from grainsort.errors import InputError
from grainsort.hdl.line.colours import Levelled
from grainsort.hdl.line.linker import LATENCY
from grainsort.hdl.line.parting import Pixel
from grainsort.hdl.staging import block_ram, delayed
from grainsort.hdl.unrolled import arithmetic
from grainsort.hdl.unrolled.dense import dense
from grainsort.hdl.unrolled.pipeline import Pipeline
from grainsort.hdl.unrolled.serial import serial_dense
from grainsort.hdl.unrolled.word import Word
from grainsort.program import Intervals
from grainsort.spec.line.features import LEARNED_BITS
from grainsort.spec.line.filters import MIN_WIDTH, FilterLayer, Filters
from grainsort.spec.line.registers import LineRegister as Line

_CLOCK_MHZ = 135  # to pipeline for: among the line's logic, wires are longer than alone
_MOST_CYCLES = MIN_WIDTH + 16  # to make a cell: the shortest line, and less than parting takes


@dataclass(frozen=True)
class _Raster:
    """A stream of vectors, row by row. `top` is high on the strip's first row.

    Vectors are at least `period` cycles apart, and each holds for that long.
    """

    valid: Value
    x: Value
    top: Value
    values: list[Value]
    latency: int = 0
    period: int = 1

    def following(self, m: Module, cycles: int, values: list[Value]) -> "_Raster":
        valid = delayed(m, self.valid, cycles, reset=True)
        x, top = (delayed(m, each, cycles) for each in (self.x, self.top))
        return _Raster(valid, x, top, values, self.latency + cycles, self.period)

    def holding(self, m: Module, values: list[Value]) -> "_Raster":
        """A cycle later, with `values` as they are while `valid` is high."""
        held = [Signal(len(value), reset_less=True, name="held") for value in values]
        with m.If(self.valid if self.period > 1 else 1):
            m.d.sync += Cat(held).eq(Cat(values))
        return self.following(m, 1, held)


class FilterStage(wiring.Component):
    """Filters the pixels at `i`, one a clock, while the parting stage works on them too.

    `o` has the channels of `pixel`, which is that stage's output, the linker's LATENCY later.
    """

    def __init__(self, filters: Filters, columns: int) -> None:
        self._filters, self._columns = filters, columns
        channels = data.ArrayLayout(LEARNED_BITS, filters.channels)
        super().__init__(
            {
                "i": In(Levelled),
                "pixel": In(Pixel),
                "width": In(Line.WIDTH.bits),
                "o": Out(channels),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, filters, column = Module(), self._filters, self.i.column
        was_void, line = Signal(init=1), Signal(range(2 * filters.stride))
        top = was_void & ~column.void
        with m.If(column.valid & column.ends):
            m.d.sync += [was_void.eq(column.void), line.eq(Mux(top, 1, line + 1))]
        coloured = self.i.level.any()
        values = [delayed(m, Mux(coloured, each, 0)) for each in (*column.rgb, Const(1))]
        x = column.x[: (self._columns - 1).bit_length()]
        raster = _Raster(column.valid & ~column.ends, x, top, []).following(m, 1, values)
        for k, layer in enumerate(filters.layers):
            m.submodules[f"layer{k}"] = inner = Module()
            if layer.size > 1:
                raster = _windows(inner, raster, layer, filters.on_backing[k])
            raster = _filtered(inner, raster, layer, filters.bounds[k])
        if raster.latency > _MOST_CYCLES:
            raise InputError("the model's filters are too deep for the line; train it again")
        self._keep_cells(m, raster, complete=~line[-1])
        return m

    def _keep_cells(self, m: Module, cells: _Raster, complete: Value) -> None:
        """One row of cells is read while the next is written. Even rows go to the first half."""
        filters, pixel, bits = self._filters, self.pixel, len(cells.x)
        write, read = block_ram(m, "cells", self.o.shape(), 2 << bits)
        m.d.sync += [write.en.eq(cells.valid), write.addr[:bits].eq(cells.x)]
        with m.If(cells.valid & (cells.x == 0)):
            m.d.sync += write.addr[bits].eq(~cells.top & ~write.addr[bits])
        for channel, value in zip(write.data, cells.values, strict=True):
            m.d.sync += channel.eq(value)

        half, shift = Signal(), filters.stride.bit_length() - 1
        with m.If(pixel.valid & pixel.ends):
            m.d.sync += half.eq(complete)
        wanted = delayed(m, (pixel.x + (filters.ahead[1] - filters.stride))[shift:])
        last = delayed(m, (self.width[shift:] - 1)[:bits])
        address = Cat(Mux(wanted > last, last, wanted[:bits]), delayed(m, half))
        m.d.comb += read.addr.eq(delayed(m, address, LATENCY - 3))
        m.d.comb += self.o.eq(delayed(m, read.data))


def _windows(m: Module, raster: _Raster, layer: FilterLayer, on_backing: Ints) -> _Raster:
    """The operands of `layer`, two or three cycles after the last vector of each."""
    layout = data.StructLayout({f"c{k}": len(value) for k, value in enumerate(raster.values)})
    backing = Cat(map(Const, on_backing.tolist(), map(len, raster.values)))
    above = data.ArrayLayout(layout.size, layer.size - 1)
    write, read = block_ram(m, "rows_above", above, 1 << len(raster.x))
    m.d.comb += read.addr.eq(raster.x)
    starts = delayed(m, raster.x == 0)
    raster = raster.following(m, 1, [delayed(m, value) for value in raster.values])
    column = [*(Mux(raster.top, backing, row) for row in read.data), Cat(raster.values)]
    m.d.comb += [write.addr.eq(raster.x), write.en.eq(raster.valid), write.data.eq(Cat(column[1:]))]

    window = []
    for newest in column:
        row = [Signal(layout, reset_less=True, name="window") for _ in range(layer.size)]
        with m.If(raster.valid):
            m.d.sync += [row[k].eq(Mux(starts, backing, row[k + 1])) for k in range(len(row) - 1)]
            m.d.sync += row[-1].eq(newest)
        window += [vector[name] for vector in row for name, _ in layout]
    if layer.stride == 1:
        return raster.following(m, 1, window)
    odd, first_pair = Signal(), Signal()  # of rows; both hold from a row's second column on
    with m.If(raster.valid & starts):
        m.d.sync += [odd.eq(~raster.top & ~odd), first_pair.eq(raster.top | (first_pair & ~odd))]
    valid = raster.valid & raster.x[0] & odd
    halved = _Raster(valid, raster.x[1:], first_pair, [], raster.latency, 2 * raster.period)
    return halved.following(m, 1, []).holding(m, window)


def _filtered(m: Module, raster: _Raster, layer: FilterLayer, bounds: Intervals) -> _Raster:
    """Its values come from registers, and so do the result's."""
    pipe, narrow = Pipeline(m, _CLOCK_MHZ, dsps=0), layer.narrow
    words = [
        Word(value, low, high) if low < high else Word.constant(low)
        for value, (low, high) in zip(raster.values, list(bounds) * layer.size**2, strict=True)
    ]
    if raster.period > 1:
        sums = serial_dense(pipe, words, layer.dense, raster.valid, raster.period)
    else:
        sums = dense(pipe, words, layer.dense)
    words = [
        arithmetic.plain(pipe, arithmetic.narrow(pipe, word, shift, narrow.low, narrow.high))
        for word, shift in zip(sums, narrow.shifts.tolist(), strict=True)
    ]
    latency = max(word.stage for word in words)
    values = [pipe.at(word, latency).bits[: word.high.bit_length()] for word in words]
    return raster.following(m, latency, []).holding(m, values)
