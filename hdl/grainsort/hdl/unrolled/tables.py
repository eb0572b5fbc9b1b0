# amaranth: UnusedElaboratable=no
"""Lookup tables in LUTs."""

from functools import partial

from amaranth import Mux, Value
from amaranth.lib.memory import Memory

from grainsort.hdl.unrolled.arithmetic import compute
from grainsort.hdl.unrolled.pipeline import LUT_NS, Pipeline
from grainsort.hdl.unrolled.word import Word

_LUT_INPUTS = 6


def look_up(pipe: Pipeline, index: Word, entries: list[int], first: int) -> Word:
    """`entries[index - first]`."""
    low, high = min(entries), max(entries)
    if low == high or index.is_constant:
        return Word.constant(entries[index.low - first])
    values = map(index.value_of, range(1 << len(index.bits)))
    contents = [entries[min(max(value - first, 0), len(entries) - 1)] - low for value in values]
    levels = 1 + max(0, len(index.bits) - _LUT_INPUTS + 1) // 2
    if len(index.bits) > _LUT_INPUTS and index.ready:
        # Synthesis would smear the logic before the table into it, at twice the LUTs.
        index = pipe.at(index, index.stage + 1)

    def read(address: Word) -> Value:
        return _read(pipe, contents, address.bits)

    return compute(pipe, [index], levels * LUT_NS, read, high - low).plus(low)


def _read(pipe: Pipeline, contents: list[int], address: Value, start: int = 0) -> Value:
    """A tree of multiplexers over pages of one LUT a bit."""
    if len(set(contents)) == 1:
        return Value.cast(contents[0])
    if len(address) > _LUT_INPUTS:
        half, read = len(contents) // 2, partial(_read, pipe, address=address[:-1])
        return Mux(
            address[-1],
            read(contents[half:], start=start + half),
            read(contents[:half], start=start),
        )
    width = max(contents).bit_length()
    table = Memory(shape=width, depth=len(contents), init=contents, attrs={"rom_style": "logic"})
    pipe.m.submodules[f"{pipe.element}_from{start}"] = table
    port = table.read_port(domain="comb")
    pipe.m.d.comb += port.addr.eq(address)
    return port.data
