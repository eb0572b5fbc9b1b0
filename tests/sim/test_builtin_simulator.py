"""The built-in simulator beside Amaranth's own, cycle by cycle, on random logic of any width."""

import operator
import random

import pytest
from amaranth import Array, Cat, ClockDomain, Module, Mux, Shape, Signal
from amaranth.back import rtlil
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator

from grainsort.errors import ToolError
from grainsort.sim.builtin.source import simulator_source
from grainsort.tools import find_compiler, run_tool

WIDTHS = (1, 2, 5, 31, 33, 63, 64, 65, 127, 130)
ARITHMETIC = ("add", "sub", "mul", "and_", "or_", "xor")
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
BINARY = [getattr(operator, name) for name in ARITHMETIC + COMPARISONS]
OPERATIONS = [
    *(lambda a, b, amount, f=f: f(a, b) for f in BINARY),
    lambda a, b, amount: Cat(-a, ~b, abs(a), a == a[:-1], a <= a),
    lambda a, b, amount: Cat(a.any(), a.all(), a.xor(), a.bool(), (a | ~a).all()),
    lambda a, b, amount: Mux(amount[0], a, b),
    lambda a, b, amount: a << amount,
    lambda a, b, amount: a >> amount,
    lambda a, b, amount: Cat(a).bit_select(amount, len(b)),
    lambda a, b, amount: Cat(a).word_select(amount, 3),
]
MAIN = """
#include <stdio.h>
int main() {
  static Top top;
  for (u64 word : STIMULUS) {
    top.word = word;
    top.evaluate();
    for (u64 value : {%s}) printf("%%llu ", (unsigned long long)value);
    top.commit();
  }
}
"""


def random_design(rng):
    m, word, pool = Module(), Signal(64, name="word"), Signal(320, init=rng.getrandbits(320))
    # Amaranth's simulator would reset a memory's read port, which its netlist does not.
    m.domains.sync = sync = ClockDomain(reset_less=True)
    m.d.sync += pool.eq(Cat(word, pool))

    def bits(width):
        return pool[rng.randrange(320 - width) :][:width]

    def operand():
        value = Signal(Shape(rng.choice(WIDTHS), rng.random() < 0.5))
        m.d.comb += value.eq(bits(len(value)))
        return value

    results = [f(operand(), operand(), bits(rng.randint(1, 8))) for f in OPERATIONS * 3]
    for domain in ("comb", "sync"):
        results.append(fields := Signal(150, init=rng.getrandbits(150)))
        with m.Switch(bits(3)):
            with m.Case("1-0", 3):
                m.d[domain] += [fields[:9].eq(operand()), fields[9:140].eq(fields[:9] * operand())]
                with m.If(bits(1)):
                    m.d[domain] += fields[60:70].eq(operand())
                with m.Elif(bits(2)):
                    m.d[domain] += fields[140:].word_select(bits(2), 3).eq(operand())
            with m.Case():
                m.d[domain] += fields.eq(0)
            with m.Case("11-"):
                pass
            with m.Default():
                m.d[domain] += fields[100:].eq(operand())
    for width in 9, 64, 70:  # switches among constants, whose cases overlap and leave gaps
        results.append(Array(rng.getrandbits(width) for _ in range(8))[bits(3)])
        results.append(chosen := Signal(width, init=rng.getrandbits(width)))
        with m.Switch(bits(4)):
            for patterns in ("1-0-", 3), ("11--",), (), (0,), ("0-1-",), (2,):
                with m.Case(*patterns):
                    m.d.comb += chosen[rng.randrange(3) :].eq(rng.getrandbits(width))
    for width, lanes, writes in (72, 9, True), (7, None, True), (70, None, False):
        contents = [rng.getrandbits(width) for _ in range(4)]
        m.submodules += (memory := Memory(shape=width, depth=5, init=contents))
        written = [memory.write_port(granularity=lanes)] if writes else []
        reads = [memory.read_port(domain="comb"), memory.read_port()]
        reads.append(memory.read_port(transparent_for=written))
        for port in written:
            m.d.comb += [port.addr.eq(bits(3)), port.data.eq(reads[0].data + bits(width))]
        m.d.comb += [port.en.eq(bits(len(port.en))) for port in written + reads[1:]]
        m.d.comb += [port.addr.eq(bits(2) + bits(1)) for port in reads]
        results += [port.data for port in reads]
    outputs = []
    for value in results:
        wider = Signal(len(value) + 3)
        m.d.comb += wider.eq(value)
        for low in range(0, len(wider), 64):
            outputs.append(Signal(64, name=f"out{len(outputs)}"))
            m.d.comb += outputs[-1].eq(wider[low : low + 64])
    return m, sync, word, outputs


@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 20))]
)
def test_it_equals_amaranths_simulator(seed, tmp_path):
    rng, expected = random.Random(seed), []
    m, sync, word, outputs = random_design(rng)
    stimulus = [rng.choice([0, 2**64 - 1, *[rng.getrandbits(64)] * 3]) for _ in range(150)]

    async def bench(ctx):
        for value in stimulus:
            ctx.set(word, value)
            expected.extend(ctx.get(output) for output in outputs)
            await ctx.tick()

    text = rtlil.convert(m, ports=[sync.clk, word, *outputs])
    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    (tmp_path / "main.cpp").write_text(
        f"#include <initializer_list>\n{simulator_source(text, 'top', 'clk')}"
        f"const u64 STIMULUS[] = {{{', '.join(map(hex, stimulus))}}};"
        + MAIN
        % ", ".join(f"top.{output.name}" for output in outputs)
    )
    run_tool([*find_compiler("CXX", "g++", "clang++", "c++"), "-O1", "main.cpp"], tmp_path)
    assert list(map(int, run_tool(["./a.out"], tmp_path).split())) == expected


@pytest.mark.parametrize(
    ("domain", "logic", "cause"),
    [
        ({}, lambda a, y: a // a[:2], "divfloor"),
        ({"clk_edge": "neg"}, lambda a, y: a, "falling"),
        ({"async_reset": True}, lambda a, y: a, "adff"),
        ({}, lambda a, y: a ^ Cat(0, y[:-1]), "depends on itself"),
    ],
)
def test_what_it_cannot_run_is_refused(domain, logic, cause):
    m, a, y, held = Module(), Signal(4), Signal(4), Signal(4)
    m.domains.sync = sync = ClockDomain(**domain)
    m.d.comb += y.eq(logic(a, y))
    m.d.sync += held.eq(y)
    with pytest.raises(ToolError, match=f"{cause}.*--simulator verilator"):
        simulator_source(rtlil.convert(m, ports=[sync.clk, sync.rst, a, held]), "top", "clk")
