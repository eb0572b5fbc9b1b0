"""The cocotb tests that `verify` runs on the bare unrolled core."""

from collections.abc import Sequence
from typing import Any

import cocotb
import numpy as np

from grainsort.sim.benches import CoreBench, Scoreboard
from grainsort.sim.benches.core import Traffic
from grainsort.sim.benches.events import PortEvents, resumes, waits
from grainsort.sim.benches.regression import Regression, report_wrong

JOB = Regression.load()
PROGRAM = JOB.datapath.program
INPUTS = PROGRAM.inputs_of(JOB.codes)
SCORES = PROGRAM.scores(INPUTS)
SCOREBOARD = Scoreboard(np.column_stack([SCORES.argmax(axis=1), SCORES]))
GAP, REFUSED, STALLED = "a gap between kernels", "a kernel refused", "a result stalled"
RESET = "a reset with kernels in flight"
EVENTS = PortEvents(GAP, REFUSED, STALLED, RESET)


async def checked(bench: CoreBench, vectors: Sequence[int], **pace: Any) -> Traffic:
    traffic = await bench.stream(INPUTS[list(vectors)], **pace)
    try:
        SCOREBOARD.check(vectors, traffic.outputs)
    finally:
        report_wrong(SCOREBOARD.wrong)
    return traffic


@cocotb.test()
async def a_kernel_every_clock_at_the_stated_latency(dut: Any) -> None:
    bench = CoreBench(dut, PROGRAM)
    await bench.reset()
    traffic = await checked(bench, JOB.part(0, 2))
    assert (np.diff(traffic.taken_at) == 1).all(), "the core refused a kernel"
    latencies = set(np.subtract(traffic.given_at, traffic.taken_at).tolist())
    assert latencies == {JOB.latency}, f"the latency is {latencies}, not {JOB.latency}"


@cocotb.test()
async def gaps_and_back_pressure(dut: Any) -> None:
    bench = CoreBench(dut, PROGRAM)
    await bench.reset()
    inlet, outlet = (dut.in_valid, dut.in_ready), (dut.out_valid, dut.out_ready)
    EVENTS.watch(dut.clk, {GAP: resumes(*inlet), REFUSED: waits(*inlet), STALLED: waits(*outlet)})
    await checked(bench, JOB.part(1, 2), gaps=0.2, stalls=0.4)


@cocotb.test()
async def reset_with_kernels_in_flight(dut: Any) -> None:
    bench = CoreBench(dut, PROGRAM)
    await bench.reset()
    traffic = await bench.stream(INPUTS[-30:], stalls=0.3, drain=False)
    EVENTS.note(RESET, len(traffic.taken_at) > len(traffic.given_at))
    await bench.reset()
    await checked(bench, JOB.part(0, 1)[:20])
