"""The dense layer that takes several cycles, against the operation."""

import numpy as np
from amaranth import Module, Signal
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from grainsort.hdl.unrolled import arithmetic
from grainsort.hdl.unrolled.pipeline import Pipeline
from grainsort.hdl.unrolled.serial import serial_dense
from grainsort.hdl.unrolled.word import Word, ones
from grainsort.program import Dense
from programs import ints

WEIGHTS = st.sampled_from([0, 1, -1, 2, -4, 8]) | st.integers(-100, 100)


@st.composite
def layers(draw):
    """A width of 0 stands for an input that is always 3."""
    widths = draw(st.lists(st.integers(0, 7), min_size=1, max_size=10))
    weights = draw(st.tuples(*[st.tuples(WEIGHTS, WEIGHTS)] * len(widths)))
    return widths, Dense(ints(weights), ints(draw(st.tuples(*[st.integers(-5000, 5000)] * 2))))


@settings(max_examples=14, deadline=None, derandomize=True)
@given(layers(), st.sampled_from([2, 4]), st.integers(0, 99))
def test_each_sum_is_exact_with_and_without_pauses(layer, cycles, seed):
    (widths, operation), rng = layer, np.random.default_rng(seed)
    m, start, inputs = Module(), Signal(), [Signal(width) for width in widths]
    words = [Word(x, 0, ones(len(x))) if len(x) else Word.constant(3) for x in inputs]
    pipe = Pipeline(m, 135, dsps=0)
    sums = [
        arithmetic.plain(pipe, each) for each in serial_dense(pipe, words, operation, start, cycles)
    ]
    low, high = ints([(word.low, word.high) for word in words]).T
    extremes = [np.where(sign * operation.weights[:, 0] > 0, high, low) for sign in (1, -1)]
    vectors, starts, seen = ints([*extremes, *rng.integers(low, high + 1, (6, len(low)))]), [], []

    async def drive(context):
        for k, vector in enumerate(vectors.tolist()):
            starts.append(len(seen))
            for cycle in range(cycles + [0, 0, 1, 3][k % 4] + 20 * (k == len(vectors) - 1)):
                context.set(start, cycle == 0)
                for x, value in zip(inputs, vector, strict=True):
                    context.set(x, (value if cycle < cycles else ~value) & ones(len(x)))
                seen.append([context.get(arithmetic.signed(word)) for word in sums])
                await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(drive)
    simulator.run()
    found = [[seen[cycle + word.stage][k] for k, word in enumerate(sums)] for cycle in starts]
    assert found == operation.apply(vectors).tolist()
