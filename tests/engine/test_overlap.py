"""Kernels that share the engine, arriving and leaving at any time."""

import random

import numpy as np
import pytest
from amaranth.sim import Simulator

from grainsort.backends.engine.image import image_of
from grainsort.hdl.engine import EngineProcessor
from grainsort.runtime.words import pack_kernels, unpack_records
from grainsort.spec.engine.layout import Size
from programs import random_mlp, with_gate

KERNELS = 120


@pytest.mark.long
def test_no_timing_of_the_streams_changes_a_record():
    datapath, engine = with_gate(random_mlp(5, 3, 3)), EngineProcessor(Size(64, 16))
    image, chance, received = image_of(datapath), random.Random(0), []
    codes = np.random.default_rng(0).integers(-5000, 5000, (KERNELS, 5))
    latency = image.cycles.latency
    assert image.cycles.interval < latency / 2

    async def send(ctx):
        for offset, value in image.writes:
            ctx.set(engine.bus.address, offset)
            ctx.set(engine.bus.write_data, value)
            ctx.set(engine.bus.write, 1)
            await ctx.tick()
        ctx.set(engine.bus.write, 0)
        for index, words in enumerate(pack_kernels(codes).reshape(KERNELS, -1).tolist()):
            for k, word in enumerate(words):
                longest = 2 * latency if k == 0 or index % 9 == 0 else 3
                for _ in range(chance.choice([0, chance.randrange(longest)])):
                    await ctx.tick()
                ctx.set(engine.i.payload, {"data": word, "end": k == len(words) - 1})
                ctx.set(engine.i.valid, 1)
                await ctx.tick().until(engine.i.ready)
                ctx.set(engine.i.valid, 0)

    async def receive(ctx):
        while len(received) < 5 * KERNELS:
            if chance.random() < 0.02:  # long enough for the engine to fill up
                await ctx.tick().repeat(5 * latency)
            ctx.set(engine.o.ready, 1)
            received.extend(await ctx.tick().sample(engine.o.payload.data).until(engine.o.valid))
            ctx.set(engine.o.ready, 0)

    simulator = Simulator(engine)
    simulator.add_clock(1e-8)
    simulator.add_testbench(send)
    simulator.add_testbench(receive)
    simulator.run_until(1e-8 * (len(image.writes) + 1.5 * KERNELS * latency))
    records = unpack_records(np.array(received, np.uint32).reshape(KERNELS, 5))
    assert not records.differs_from(datapath.run(codes)).any()
