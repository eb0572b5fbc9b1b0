"""The cocotb tests that `verify` runs on a line: pixels in, records and valve pulses out."""

from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, First, ReadOnly, RisingEdge, Timer, with_timeout

from grainsort.runtime import Model
from grainsort.runtime.bitstream import MODEL
from grainsort.runtime.line.devices import State, TwinLine
from grainsort.runtime.line.known_answers import known_settings, known_strip
from grainsort.runtime.line.records import Records, unpack, words_of
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.registers import Register
from grainsort.sim.benches import ShellBench
from grainsort.sim.benches.regression import Regression, report_wrong
from grainsort.sim.benches.shell import PERIOD_NS
from grainsort.sim.pulse_check import check_pulses
from grainsort.sim.trace import Trace, TraceRecorder
from grainsort.spec.line import bar
from grainsort.spec.line.registers import (
    LINE_IDENTITY,
    LINE_VERSION,
    TIMELINE_TICKS,
    Command,
    Status,
)
from grainsort.spec.line.registers import LineRegister as Line

JOB = Regression.load()
assert JOB.line
BUILD = JOB.line
SETTINGS = known_settings(Model.load(MODEL), BUILD, cocotb.RANDOM_SEED)
STRIP = known_strip(cocotb.RANDOM_SEED)
TWIN = TwinLine(SETTINGS)
EXPECTED = TWIN.run(STRIP)
TIMING = SETTINGS.timing
WRONG: set[int] = set()
_POLL_CYCLES = 200


async def idle(cycles: int) -> None:
    await Timer(cycles * PERIOD_NS, "ns")


async def until(bench: ShellBench, flag: Status, is_set: bool) -> None:
    for _ in range(0, 2 * TIMELINE_TICKS, _POLL_CYCLES):
        if bool(await bench.read(Line.STATUS) & flag) == is_set:
            return
        await idle(_POLL_CYCLES)
    raise AssertionError(f"{flag.name} never became {int(is_set)}")


async def watch_valves(dut: Any, changes: list[tuple[float, int]]) -> None:
    """Notes the time in cycles, and the pins of the valves or their bar, at each change."""
    ports = [getattr(dut, name) for name in (bar.PINS if BUILD.bar else ["valves"])]
    while True:
        await First(*(port.value_change for port in ports))
        await ReadOnly()
        pins = sum(int(port.value) << bit for bit, port in enumerate(ports))
        changes.append((get_sim_time("ns") / PERIOD_NS, pins))


async def set_up(dut: Any, settings: Settings) -> ShellBench:
    bench = ShellBench(dut)
    dut.trigger.value = 0
    await bench.reset()
    await bench.write_all([*JOB.writes, (Register.CONTROL, 1), *settings.writes()])
    await bench.expect({Register.IDENTITY: LINE_IDENTITY, Register.VERSION: LINE_VERSION})
    await bench.expect(
        {Line.VALVES: BUILD.valves, Line.BAR: BUILD.bar, Line.MAX_WIDTH: BUILD.width}
    )
    await until(bench, Status.READY, True)
    await bench.write(Line.HEARTBEAT, (1 << Line.HEARTBEAT.bits) - 1)
    return bench


async def sort_strip(dut: Any, *, armed: bool, gaps: float, stalls: float) -> Trace:
    """Checks the records and the counters, and returns the valves' cycles from the first pixel."""
    bench, changes = await set_up(dut, SETTINGS), list[tuple[float, int]]()
    cocotb.start_soon(watch_valves(dut, changes))
    await bench.write(Line.COMMAND, Command.ARM if armed else Command.DISARM)
    bench.pace(gaps, stalls)
    red, green, blue = STRIP.reshape(-1, 3).astype(np.int64).T
    bench.source.send_nowait((green | blue << 8 | red << 16).tolist())
    await RisingEdge(dut.s_axis_tvalid)
    start = get_sim_time("ns") / PERIOD_NS + 1
    await with_timeout(bench.source.wait(), 4 * len(STRIP) * TIMING.period * PERIOD_NS, "ns")
    await end_strip(bench, EXPECTED, TWIN.state(), TIMING.last_shut)
    assert dut.healthy.value == armed, f"`healthy` is {dut.healthy.value}"
    return trace_of(changes, start)


async def end_strip(bench: ShellBench, expected: Records, state: State, cycles: int) -> None:
    """Checks the records, and after so many `cycles` the counters."""
    await bench.write(Line.COMMAND, Command.FLUSH)
    await ClockCycles(bench.dut.aclk, 10)
    await until(bench, Status.BUSY, False)
    await bench.write(Line.COMMAND, Command.CLOSE_PACKET)
    check_records(await bench.receive(words_of(SETTINGS.model), 1), expected)
    await bench.expect_silence()
    await idle(cycles)
    counts = {Line.LINES: state.lines, Line.SPECKS: state.specks, Line.JUDGED: state.judged}
    await bench.expect({**counts, Line.EJECTED: state.ejected, Line.FAULTS: 0})


def trace_of(changes: list[tuple[float, int]], start: float = 0) -> Trace:
    recorder, (cycles, pins) = TraceRecorder(BUILD), np.reshape(changes, (-1, 2)).T
    recorder.add(np.rint(cycles - start).astype(np.int64), pins.astype(np.int64))
    return recorder.trace()


def check_records(packet: list[list[int]], expected: Records) -> None:
    words = np.array(packet[:-1], np.uint32).reshape(-1, words_of(SETTINGS.model))
    wrong = unpack(words, SETTINGS.model, 0).differs_from(expected)
    WRONG.update((len(JOB.codes) + np.flatnonzero(wrong)).tolist())
    report_wrong(WRONG)
    assert not wrong.any(), f"{wrong.sum()} of {len(wrong)} records differ from numpy"
    assert packet[-1] == [len(expected)], "the packet's last word does not count its records"


@cocotb.test()
async def records_and_valve_pulses_equal_the_twin(dut: Any) -> None:
    trace = await sort_strip(dut, armed=True, gaps=0, stalls=0)
    line_starts = TIMING.period * np.arange(len(STRIP), dtype=np.int64)
    problems = check_pulses(SETTINGS, EXPECTED, trace, line_starts).problems
    assert not problems, "; ".join(problems)


@cocotb.test()
async def with_gaps_and_back_pressure_and_disarmed(dut: Any) -> None:
    trace = await sort_strip(dut, armed=False, gaps=0.2, stalls=0.5)
    assert not trace.opened, "a valve opened while the line was disarmed"
