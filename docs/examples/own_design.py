"""A core inside an Amaranth design of your own, which counts the kernels of each class.

python own_design.py MODEL TABLE
"""

import sys

import numpy as np
from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from grainsort.data.load import load_for_model
from grainsort.hdl.unrolled import Target, UnrolledCore
from grainsort.runtime import Model

CLOCK_MHZ = 50
COUNT_BITS = 32


class Counter(wiring.Component):
    """Takes a kernel every clock. `counts` follows `latency` cycles later, and saturates."""

    def __init__(self, program):
        self.core = UnrolledCore(program, Target(clock_mhz=CLOCK_MHZ))
        self.latency = self.core.latency + 1
        counts = data.ArrayLayout(COUNT_BITS, program.n_classes)
        super().__init__({"i": In(self.core.i.signature.flip()), "counts": Out(counts)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = self.core
        wiring.connect(m, wiring.flipped(self.i), core.i)
        m.d.comb += core.o.ready.eq(1)
        for index, count in enumerate(self.counts):
            with m.If(core.o.valid & (core.o.payload.best == index) & ~count.all()):
                m.d.sync += count.eq(count + 1)
        return m


def simulate(counter, inputs):
    counts = []

    async def bench(ctx):
        ctx.set(counter.i.valid, 1)
        for row in inputs.tolist():
            ctx.set(counter.i.payload, {f"x{k}": value for k, value in enumerate(row)})
            await ctx.tick().until(counter.i.ready)
        ctx.set(counter.i.valid, 0)
        await ctx.tick().repeat(counter.latency)
        counts.extend(ctx.get(counter.counts))

    simulator = Simulator(counter)
    simulator.add_clock(1e-6 / CLOCK_MHZ)
    simulator.add_testbench(bench)
    simulator.run()
    return counts


def main(model_path, table):
    model = Model.load(model_path)
    program = model.datapath.program
    rows = load_for_model([table], model.features, model.imaging).features
    inputs = program.inputs_of(model.scaling.codes(rows))
    counts = simulate(Counter(program), inputs)
    for name, count in zip(model.classes, counts, strict=True):
        print(f"{name}: {count}")
    expected = np.bincount(program.scores(inputs).argmax(axis=1), minlength=len(counts))
    assert counts == expected.tolist(), f"numpy counts {expected}"


if __name__ == "__main__":
    main(*sys.argv[1:])
