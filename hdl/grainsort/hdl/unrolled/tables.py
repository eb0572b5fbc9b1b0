# amaranth: UnusedElaboratable=no
"""Lookup tables in LUTs."""

from functools import partial

import numpy as np
from amaranth import Cat, Const, Mux, Value
from amaranth.lib.memory import Memory

from grainsort.hdl.unrolled.arithmetic import add, compute, window
from grainsort.hdl.unrolled.pipeline import LUT_NS, Pipeline, carry_ns
from grainsort.hdl.unrolled.word import Word
from grainsort.program import Dense, Lookup

LUT_INPUTS = 6


def entries_of(lookup: Lookup, element: int, index: Word) -> list[int]:
    """Those that `index` can reach."""
    return lookup.entries(element, index.low, index.high).tolist()


def flat_ends(lookup: Lookup, source: int, low: int, high: int) -> int:
    """For how many values from `low` up, and from `high` down, no entry of `source` changes."""
    tables = lookup.tables[lookup.choices[lookup.sources == source]]
    reached = tables[:, low - lookup.first : high - lookup.first + 1]
    changes = np.flatnonzero(np.diff(reached).any(axis=0))
    return int(min(changes[0] + 1, high - low - changes[-1])) if changes.size else 0


def sum_tables(pipe: Pipeline, x: list[Word], lookup: Lookup, layer: Dense) -> list[Word]:
    """A lookup and the dense layer after it, where that `adds_small_tables`.

    Each sum is a chain, so that a table is the operand that an adder takes through its LUTs.
    """
    sums = []
    for column, bias in pipe.each(zip(layer.weights.T.tolist(), layer.bias.tolist(), strict=True)):
        terms = []
        for k, weight in enumerate(column):
            if weight:
                entries = entries_of(lookup, k, index := x[lookup.sources[k]])
                terms.append((index, entries, weight.bit_length() - 1))
        terms.sort(key=lambda term: (min(term[1]) - max(term[1])) << term[2])
        total = Word.constant(bias)
        for index, entries, shift in terms:
            if total.is_constant or min(entries) == max(entries):
                term = look_up(pipe, index, entries) << shift
            else:
                index, total = pipe.slot([index, total], carry_ns(total.end + 1)).operands
                term = _addend(pipe, index, entries, total, shift)
            total = add(pipe, total, term, total.low + term.low, total.high + term.high)
        sums.append(total)
    return sums


def _addend(pipe: Pipeline, index: Word, entries: list[int], total: Word, shift: int) -> Word:
    """The entry `<< shift`, written so that each bit and its adder with `total` are one LUT.

    The table holds the exclusive or of both operands, which is what a carry chain takes. From a
    plain table, Yosys often makes a LUT of its own, since it counts a wide LUT as two narrow ones.
    """
    low, high = min(entries), max(entries)
    contents, bits = _contents(index, entries), []
    for k, other in enumerate(window(total, shift, (high - low).bit_length())[0]):
        truth = sum((2 - (entry >> k & 1)) << 2 * place for place, entry in enumerate(contents))
        bits.append(Const(truth, 2 * len(contents)).bit_select(Cat(other, index.bits), 1) ^ other)
    wires = pipe.wire(Cat(bits), index.stage, "entry")
    return Word(wires, low, high, low, stage=index.stage, ready=index.ready) << shift


def _contents(index: Word, entries: list[int]) -> list[int]:
    """For each state of the index's wires, the entry less the lowest one."""
    places = (index.value_of(state) - index.low for state in range(1 << len(index.bits)))
    low, last = min(entries), len(entries) - 1
    return [entries[min(max(place, 0), last)] - low for place in places]


def look_up(pipe: Pipeline, index: Word, entries: list[int]) -> Word:
    """`entries[index - index.low]`."""
    low, high = min(entries), max(entries)
    if low == high or index.is_constant:
        return Word.constant(entries[0])
    contents = _contents(index, entries)
    levels = 1 + max(0, len(index.bits) - LUT_INPUTS + 1) // 2
    if len(index.bits) > LUT_INPUTS and index.ready:
        # Synthesis would smear the logic before the table into it, at twice the LUTs.
        index = pipe.at(index, index.stage + 1)

    def read(address: Word) -> Value:
        return _read(pipe, contents, address.bits)

    return compute(pipe, [index], levels * LUT_NS, read, high - low).plus(low)


def _read(pipe: Pipeline, contents: list[int], address: Value, start: int = 0) -> Value:
    """A tree of multiplexers over pages of one LUT a bit."""
    if len(set(contents)) == 1:
        return Value.cast(contents[0])
    if len(address) > LUT_INPUTS:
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
