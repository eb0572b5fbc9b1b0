"""The cocotb test that `verify` adds for the camera port: a sensor's pins in, valve pins out."""

from dataclasses import replace
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer

from grainsort.arrays import Bools, Floats, Ints, Words
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.port.options import SECOND, PortOptions, tick_rate
from grainsort.runtime.line.timing import Timing
from grainsort.sim.benches import ShellBench
from grainsort.sim.benches import line_regression as line
from grainsort.sim.benches.shell import PERIOD_NS
from grainsort.sim.pulse_check import check_pulses
from grainsort.sim.sensor import as_received, pin_words
from grainsort.sim.trace import Trace
from grainsort.spec.line.camera import FORMAT_CODES, LOST_CLOCK_CYCLES, CameraMode
from grainsort.spec.line.camera import CameraRegister as Camera
from grainsort.spec.line.registers import MIN_TICK, Command, Fault
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.line.seams import LINES_BEHIND
from grainsort.spec.registers import Core

assert line.BUILD.camera
# The other tests cover the spot tables, which take long to load, and the delay of a slow engine.
_SPARE_CYCLES = 20_000 * (line.JOB.core == Core.UNROLLED)
TIMING = replace(line.TIMING, delay=line.TIMING.delay - _SPARE_CYCLES)
SETTINGS = replace(
    line.SETTINGS, timing=TIMING, detection=replace(line.SETTINGS.detection, spots=None)
)
# It passes twice: timed by the clock, then by the encoder. The bare lines end its objects.
STRIP = np.pad(line.STRIP, ((0, LINES_BEHIND + 4), (0, 0), (0, 0)))
WORDS = pin_words(STRIP, line.BUILD.camera)
TWIN = TwinLine(SETTINGS)
EXPECTED = TWIN.run(as_received(np.vstack([STRIP, STRIP]), line.BUILD.camera))
_CLOCKS_MHZ = 85.0, 20.0, 47.3, 66.7  # each sends a quarter of the strip
_BLANKING = 8
_CROSSING_CYCLES = 40  # from a line's first pixel on the pins to its stamp, at 20 MHz
# Lines of 0.146 mm, as on the standard chute, but 14 times as fast, so that the test is short.
_LINE_MM, _LINE_CYCLES, _COUNTS_PER_MM = 0.146, 300, 25.0
_SPEEDS = 1.1, 0.88  # of the usual one: before the first line, and from the last line on


def _now() -> float:
    return get_sim_time("ns") / PERIOD_NS


class Sensor:
    """Changes its pins as its clock falls. `starts` has the time of each line, in cycles."""

    def __init__(self, dut: Any) -> None:
        self._dut, self.starts = dut, list[float]()
        dut.camera_line_valid.value, dut.camera_frame_valid.value = 0, 1
        self._start(_CLOCKS_MHZ[0])

    def _start(self, mhz: float) -> None:
        self.clock = Clock(self._dut.camera_pclk, 2 * round(0.5e6 / mhz), unit="ps")
        self.clock.start(start_high=False)

    def change_clock(self, mhz: float) -> None:
        self.clock.stop()
        self._start(mhz)

    async def send(self, words: Words) -> None:
        dut = self._dut
        await FallingEdge(dut.camera_pclk)
        self.starts.append(_now())
        for word in words.tolist():
            dut.camera_line_valid.value, dut.camera_data.value = 1, word
            await FallingEdge(dut.camera_pclk)
        dut.camera_line_valid.value = 0
        await ClockCycles(dut.camera_pclk, _BLANKING, FallingEdge)


class Belt:
    """Turns the encoder at a `speed` that is a share of the usual one."""

    def __init__(self, dut: Any, count_cycles: float) -> None:
        self._dut, self._count_cycles, self._edges = dut, count_cycles, list[float]()
        self.speed = _SPEEDS[0]

    async def run(self) -> None:
        while True:
            edges = len(self._edges)
            self._dut.encoder_a.value, self._dut.encoder_b.value = (
                edges + 1 >> 1 & 1,
                edges >> 1 & 1,
            )
            self._edges.append(_now())
            await Timer(round(self._count_cycles / self.speed * PERIOD_NS), "ns")

    def travel(self, cycles: Floats | Ints | list[float]) -> Ints:
        """How far it had come at these times, in cycles at the usual speed."""
        counts = np.interp(cycles, self._edges, np.arange(len(self._edges)))
        return np.rint(counts * self._count_cycles).astype(np.int64)


async def _switch_on(bench: ShellBench, options: PortOptions) -> list[tuple[float, int]]:
    """Returns the changes of the valves' pins from now on."""
    registers, changes = (
        options.port_registers(_LINE_CYCLES, by_encoder=True),
        list[tuple[float, int]](),
    )
    registers[Camera.CAMERA_MODE] |= CameraMode.ON
    await bench.write_all(registers.items())
    cocotb.start_soon(line.watch_valves(bench.dut, changes))
    return changes


def _check(timing: Timing, rows: Bools, trace: Trace, starts: Ints, slack: int) -> Ints:
    found = check_pulses(replace(SETTINGS, timing=timing), EXPECTED[rows], trace, starts, slack)
    assert found.pulses and not found.problems, "; ".join(found.problems) or "no pulse was due"
    return found.start_errors


async def _sort_by_the_clock(bench: ShellBench, sensor: Sensor) -> None:
    changes = await _switch_on(bench, PortOptions())
    await bench.write_all([(Line.LINE_PERIOD, 0), (Line.COMMAND, Command.ARM)])
    for mhz, part in zip(_CLOCKS_MHZ, np.array_split(WORDS, len(_CLOCKS_MHZ)), strict=True):
        sensor.change_clock(mhz)
        for words in part:
            await sensor.send(words)
    await line.idle(TIMING.last_shut)
    rows, starts = EXPECTED.last_line < len(STRIP), np.rint(sensor.starts).astype(np.int64)
    errors = _check(TIMING, rows, line.trace_of(changes), starts, _CROSSING_CYCLES)
    cocotb.log.info(f"{len(errors)} pulses, {errors.min()} to {errors.max()} cycles late")


async def _sort_by_the_encoder(bench: ShellBench, sensor: Sensor) -> None:
    speed, dut = _LINE_MM / _LINE_CYCLES * SECOND / 1000, bench.dut
    options = PortOptions(line_rate=SECOND / _LINE_CYCLES, encoder=_COUNTS_PER_MM, speed=speed)
    timing = replace(TIMING, count=options.count_cycles)
    await bench.write_all([(Line.DELAY, timing.delay_ticks), (Line.PULSE, timing.pulse_ticks)])
    changes = await _switch_on(bench, options)
    await bench.write_all([(Line.TICK, timing.tick_steps), (Camera.TICK_RATE, tick_rate(timing))])
    sensor.change_clock(_CLOCKS_MHZ[0])
    belt = Belt(dut, timing.count)
    cocotb.start_soon(belt.run())
    await line.idle(TIMING.tick // TIMING.step * timing.tick)  # the last tick by the clock ends
    for words, belt.speed in zip(WORDS, np.linspace(*_SPEEDS, len(WORDS)).tolist(), strict=True):
        await RisingEdge(dut.line_trigger)
        await sensor.send(words)
    await line.idle(_CROSSING_CYCLES)
    await line.end_strip(bench, EXPECTED, TWIN.state(), round(TIMING.last_shut / _SPEEDS[1]))

    starts, trace = belt.travel(sensor.starts), line.trace_of(changes)
    uneven = np.abs(np.diff(starts[len(STRIP) :]) - _LINE_CYCLES).max()
    assert uneven <= timing.count, "the triggers do not follow the belt"
    travelled = Trace({valve: belt.travel(cycles) for valve, cycles in trace.changes.items()})
    slack = round(timing.count) + max(timing.step, MIN_TICK) + _CROSSING_CYCLES
    errors = _check(timing, EXPECTED.last_line >= len(STRIP), travelled, starts, slack)
    worst = np.abs(errors).max() * _LINE_MM / _LINE_CYCLES
    cocotb.log.info(f"{len(errors)} pulses by the encoder, at most {worst:.3f} mm off")


async def _expect_fault(bench: ShellBench, fault: Fault, counter: int) -> None:
    await line.idle(2 * len(WORDS[0]) + _CROSSING_CYCLES)
    assert not bench.dut.healthy.value, f"`healthy` stayed high after {fault.name}"
    assert await bench.read(Line.FAULTS) & fault and await bench.read(counter) == 1, fault.name
    await bench.write(Line.COMMAND, Command.ARM)


async def _provoke_faults(bench: ShellBench, sensor: Sensor) -> None:
    blank = np.zeros_like(WORDS[0])
    for words, fault, counter in (
        (blank[: len(blank) // 2], Fault.SHORT_LINE, Line.SHORT_LINES),
        (np.tile(blank, 2), Fault.OVERRUN, Camera.OVERRUNS),
    ):
        await sensor.send(blank)
        assert bench.dut.healthy.value, f"`healthy` is low before {fault.name}"
        await sensor.send(words)
        await _expect_fault(bench, fault, counter)
    await sensor.send(blank)
    assert bench.dut.healthy.value, "`healthy` is low before the clock is lost"
    sensor.clock.stop()
    await line.idle(LOST_CLOCK_CYCLES)
    await _expect_fault(bench, Fault.LOST_CLOCK, Camera.LOST_CLOCKS)


@cocotb.test(timeout_time=20, timeout_unit="ms")
async def a_sensor_on_its_own_clock_fires_the_valves_as_the_twin_says(dut: Any) -> None:
    """Its three parts share one set-up, which takes longer than they do."""
    dut.encoder_a.value = dut.encoder_b.value = 0
    dut.m_axis_capture_tready.value = 1
    bench = await line.set_up(dut, SETTINGS)
    await bench.expect({Camera.CAMERA_FORMAT: FORMAT_CODES[line.BUILD.camera]})
    dut.s_axis_tdata.value = 0
    sensor = Sensor(dut)
    await ClockCycles(dut.camera_pclk, _CROSSING_CYCLES)
    await _sort_by_the_clock(bench, sensor)
    await _sort_by_the_encoder(bench, sensor)
    await _provoke_faults(bench, sensor)
