"""The cocotb tests that `verify` runs on either core in its AXI shell."""

import random
from collections.abc import Sequence
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles

from grainsort.runtime.registers import IDENTITY, Register
from grainsort.runtime.words import pack_kernels, pack_records, record_words
from grainsort.sim.benches import Scoreboard, ShellBench
from grainsort.sim.benches.events import PortEvents, resumes, waits
from grainsort.sim.benches.regression import Regression, report_wrong
from grainsort.spec.records import kernel_words
from grainsort.spec.registers import ADDRESS_BITS, VERSION

JOB = Regression.load()
PROGRAM = JOB.datapath.program
RESULTS = JOB.datapath.run(JOB.codes)
SCOREBOARD = Scoreboard(pack_records(RESULTS).astype(np.int64))
RECORD = record_words(PROGRAM.n_classes)
PACES = [(0, 0), (0.3, 0), (0, 0.5), (0.3, 0.3)]
FEW = JOB.part(0, 1)[:5]
GAP, REFUSED, STALLED = "a gap between words", "a word refused", "a record stalled"
RESETS = {True: "a hard reset with kernels in flight", False: "a soft reset with kernels in flight"}
EVENTS = PortEvents(GAP, REFUSED, STALLED, *RESETS.values())


async def started(dut: Any) -> ShellBench:
    bench = ShellBench(dut)
    await bench.reset()
    await bench.write_all(JOB.writes)
    return bench


async def check_packets(bench: ShellBench, vectors: Sequence[int]) -> None:
    """Send the vectors back to back in packets of random size; each must come back as one."""
    packets, rest = [], list(vectors)
    while rest:
        size = random.choice([1, 2, 7, 30])
        packets.append(rest[:size])
        bench.send(JOB.codes[rest[:size]])
        del rest[:size]
    problems = []
    for packet in packets:
        records = await bench.receive(RECORD, len(packet))
        try:
            SCOREBOARD.check(packet, records)
        except AssertionError as problem:
            problems.append(problem)
        if not records:
            break
    report_wrong(SCOREBOARD.wrong)
    if problems:
        raise problems[0]
    await bench.expect_silence()


@cocotb.test()
@cocotb.parametrize((("gaps", "stalls"), PACES))
async def records_equal_numpy(dut: Any, gaps: float, stalls: float) -> None:
    bench = await started(dut)
    bench.pace(gaps, stalls)
    inlet, outlet = (dut.s_axis_tvalid, dut.s_axis_tready), (dut.m_axis_tvalid, dut.m_axis_tready)
    if gaps:
        EVENTS.watch(dut.aclk, {GAP: resumes(*inlet)})
    if stalls:
        EVENTS.watch(dut.aclk, {REFUSED: waits(*inlet), STALLED: waits(*outlet)})
    vectors = list(JOB.part(PACES.index((gaps, stalls)), len(PACES)))
    await check_packets(bench, vectors)
    counters = {
        Register.KERNELS_IN: len(vectors),
        Register.KERNELS_OUT: len(vectors),
        Register.UNKNOWN: RESULTS.unknown[vectors].sum(),
        Register.SATURATED: RESULTS.saturated[vectors].sum(),
        Register.FRAMING_ERRORS: 0,
    }
    await bench.expect(counters)


@cocotb.test()
async def registers_name_the_model_and_every_address_answers(dut: Any) -> None:
    bench = await started(dut)
    await bench.write(Register.SCRATCH, 0xA5C3_0FF0)
    await bench.write(Register.IDENTITY, 0)
    facts = {
        Register.IDENTITY: IDENTITY,
        Register.VERSION: VERSION,
        Register.CORE: JOB.core.value,
        Register.HASH_LOW: JOB.datapath.digest % 2**32,
        Register.HASH_HIGH: JOB.datapath.digest >> 32,
        Register.FEATURES: PROGRAM.n_inputs,
        Register.CLASSES: PROGRAM.n_classes,
        Register.SCRATCH: 0xA5C3_0FF0,
    }
    await bench.expect(facts)
    bench.pace(0, 1)  # the registers must answer while the streams are blocked
    bench.send(JOB.codes[:50])
    words = range(0, 1 << ADDRESS_BITS, 4)
    for address in [*words[:32], words[-1], *random.sample(words, 30)]:
        reading = cocotb.start_soon(bench.read(address))
        await bench.write(address, random.getrandbits(32))
        await reading


@cocotb.test()
@cocotb.parametrize(hard=[True, False])
async def reset_in_mid_packet(dut: Any, hard: bool) -> None:
    bench = await started(dut)
    bench.pace(0, 1)
    bench.send(np.repeat(JOB.codes[-1:], 100, axis=0))
    await ClockCycles(dut.aclk, 60 + kernel_words(PROGRAM.n_inputs))
    taken, given = await bench.read(Register.KERNELS_IN), await bench.read(Register.KERNELS_OUT)
    EVENTS.note(RESETS[hard], taken > given)
    if hard:
        await bench.reset()
        await bench.write_all(JOB.writes)
    else:  # as the driver does it: first the DMA, then the shell
        bench.source.assert_reset()
        await bench.write(Register.CONTROL, 1)
        bench.sink.assert_reset()
    await bench.expect_silence()
    await check_packets(bench, FEW)
    await bench.expect({Register.KERNELS_IN: len(FEW), Register.KERNELS_OUT: len(FEW)})


@cocotb.test(skip=kernel_words(PROGRAM.n_inputs) == 1)
async def a_packet_cut_short_is_counted_and_the_next_is_right(dut: Any) -> None:
    bench = await started(dut)
    bench.source.send_nowait(pack_kernels(JOB.codes[:1])[0, :-1].tolist())
    assert len(await bench.receive(RECORD, 1)) == 1, "the short packet got no answer"
    await check_packets(bench, FEW)
    await bench.expect({Register.FRAMING_ERRORS: 1})
