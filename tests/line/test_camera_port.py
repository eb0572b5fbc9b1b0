"""The camera port alone. test_camera_pins.py has it in the whole line."""

import numpy as np
import pytest

from benches.camera_port import PortBench
from grainsort.sim.sensor import as_received, pin_words
from grainsort.spec.line.camera import LOST_CLOCK_CYCLES, CameraMode
from grainsort.spec.line.camera import CameraRegister as Camera
from grainsort.spec.line.registers import Fault, LineRegister

WIDTH = 24
RGB = np.random.default_rng(0).integers(0, 256, (6, WIDTH, 3), dtype=np.uint8)
LINES = RGB.tolist()


async def start(bench, mode=CameraMode.IN_FRAME, width=WIDTH, patience=10**6):
    await bench.write({LineRegister.WIDTH: width, Camera.PATIENCE: patience})
    await bench.write({Camera.CAMERA_MODE: CameraMode.ON | mode})


def test_the_formats_are_those_of_the_manual():
    rgb = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [130, 70, 9]]], np.uint8)
    assert pin_words(rgb, "rgb24")[0, :3].tolist() == [0xFF, 0xFF00, 0xFF0000]
    assert pin_words(rgb, "rgb565")[0, :6].tolist() == [0xF8, 0, 0x07, 0xE0, 0, 0x1F]
    assert as_received(rgb, "rgb565")[0].tolist() == [*rgb[0, :3].tolist(), [132, 69, 8]]


@pytest.mark.parametrize("mhz", [20, 51.3, 85])
@pytest.mark.parametrize("pixel_format", ["rgb24", "rgb565", "grey8"])
def test_every_pixel_crosses_and_the_lines_are_measured(pixel_format, mhz):
    async def test(bench):
        await start(bench)
        await bench.send(RGB[:3])
        await bench.blank(20)
        clocks = pin_words(RGB, pixel_format).shape[1] + 8
        assert await bench.read(Camera.CAMERA_WIDTH) == WIDTH
        assert await bench.read(Camera.CAMERA_PERIOD) == pytest.approx(clocks * 100 / mhz, abs=1)
        assert not bench.faults

    assert PortBench(test, pixel_format, mhz).lines == as_received(RGB[:3], pixel_format).tolist()


def test_one_clock_of_blanking_is_enough_from_48_pixels():
    wide = np.tile(RGB, (3, 2, 1))

    async def test(bench):
        await start(bench, width=48)
        await bench.send(wide, blanking=1)
        await bench.blank(30)
        assert not bench.faults

    assert PortBench(test).lines == wide.tolist()


def test_it_switches_on_and_off_between_lines():
    async def test(bench):
        words = pin_words(RGB, "rgb24")
        await bench.put(words[0, :16])
        await start(bench)
        await bench.blank(8)
        await bench.send(RGB[1:2])
        await bench.put(words[2, :16])
        bench.mhz = 0
        await bench.write({Camera.CAMERA_MODE: 0})
        bench.mhz = 85
        await bench.put([*words[2, 16:], None])
        await bench.send(RGB[3:4], blanking=30)
        assert not bench.faults

    assert PortBench(test).lines == LINES[1:3]


@pytest.mark.parametrize(
    ("mode", "taken"),
    [(0, range(6)), (CameraMode.IN_FRAME, [2, 3, 5]), (CameraMode.FIRST_ROW, [0, 2, 4, 5])],
)
def test_frame_valid_chooses_lines(mode, taken):
    async def test(bench):
        await start(bench, mode)
        for line, level in enumerate([0, 0, 1, 1, 0, 1]):
            bench.ctx.set(bench.dut.camera_frame_valid, level)
            await bench.send(RGB[line : line + 1])
        await bench.blank(20)

    assert PortBench(test).lines == [LINES[k] for k in taken]


def test_a_short_line_is_filled_and_a_long_one_is_cut():
    async def test(bench):
        await start(bench)
        await bench.send(RGB[:1, :10], blanking=30)
        assert bench.faults == Fault.SHORT_LINE
        await bench.send(np.hstack([RGB[1:2], RGB[2:3]]))
        await bench.send(RGB[3:4], blanking=30)
        assert bench.faults == Fault.SHORT_LINE | Fault.OVERRUN
        assert await bench.read(Camera.OVERRUNS) == 1

    assert PortBench(test).lines == [LINES[0][:10] + [None] * 14, LINES[1], LINES[3]]


def test_a_camera_that_is_too_fast_overruns_and_no_pixel_lands_in_a_wrong_column():
    async def test(bench):
        await start(bench)
        await bench.send(np.tile(RGB[:1], (20, 1, 1)), blanking=1)
        bench.mhz = 50
        await bench.blank(100)
        assert Fault.OVERRUN in bench.faults
        count = await bench.read(Camera.OVERRUNS)
        await bench.send(RGB[1:2], blanking=30)
        assert 0 < count <= await bench.read(Camera.OVERRUNS) <= count + 1

    *hurried, last = PortBench(test, mhz=170).lines
    assert last == LINES[1] and any(None in line for line in hurried)
    for line in hurried:
        assert line == LINES[0][: (kept := WIDTH - line.count(None))] + [None] * (WIDTH - kept)


def test_a_lost_clock_is_counted_once_and_ends_its_line():
    async def test(bench):
        await start(bench)
        await bench.put(pin_words(RGB, "rgb24")[0, :12])
        bench.mhz = 0
        await bench.ctx.tick().repeat(LOST_CLOCK_CYCLES + 50)
        assert bench.faults == Fault.LOST_CLOCK | Fault.SHORT_LINE
        assert not await bench.read(Camera.CAMERA_CLOCK)
        bench.mhz = 30
        await bench.put([1, 2, 3, None])
        await bench.send(RGB[1:2], blanking=20)
        assert [await bench.read(r) for r in (Camera.CAMERA_CLOCK, Camera.LOST_CLOCKS)] == [1, 1]

    cut, whole = PortBench(test).lines
    assert cut[:6] == LINES[0][:6] and cut[-1] is None and whole == LINES[1]


def test_a_running_clock_without_lines_is_a_fault_but_only_while_the_port_is_on():
    async def test(bench):
        await bench.blank(100)
        await start(bench, patience=60)
        await bench.send(RGB)
        assert not bench.faults
        await bench.blank(60)
        assert bench.faults == Fault.NO_LINES

    PortBench(test)


def test_a_capture_has_whole_lines_and_their_number():
    async def test(bench):
        await start(bench)
        await bench.send(RGB[:2], blanking=20)
        await bench.write({Camera.CAPTURE: 3})
        await bench.send(RGB[2:], blanking=20)
        await bench.write({Camera.CAPTURE: 3})
        await bench.blank(8)
        await bench.write({Camera.CAPTURE: 0})
        await bench.blank(16)

    whole, ended = PortBench(test).captured
    assert whole == [*pin_words(RGB[2:5], "rgb24").ravel(), 2] and len(ended) == 1


def test_a_host_that_takes_no_capture_costs_no_pixel():
    long = np.tile(RGB, (5, 1, 1))

    async def test(bench):
        await start(bench)
        bench.ctx.set(bench.dut.m_axis_capture.tready, 0)
        await bench.write({Camera.CAPTURE: len(long)})
        await bench.send(long, blanking=5)
        bench.ctx.set(bench.dut.m_axis_capture.tready, 1)
        await bench.blank(460)
        assert not bench.faults

    bench = PortBench(test)
    ((*words, first_line),) = bench.captured
    assert bench.lines == long.tolist() and first_line == 0 and 500 < len(words) < 520
    assert words == pin_words(long, "rgb24").ravel()[: len(words)].tolist()


def test_without_an_encoder_the_trigger_follows_the_clock():
    async def test(bench):
        await bench.write({Camera.TRIGGER_RATE: 2**32 // 25})
        await bench.ctx.tick().repeat(250)

    assert PortBench(test).triggers == 10


def test_ticks_and_triggers_follow_the_belt_forwards_only():
    async def test(bench):
        await bench.write({Camera.PATIENCE: 300, Camera.CAMERA_MODE: CameraMode.ENCODER})
        await bench.write({Camera.TRIGGER_RATE: 2**32 // 8, Camera.TICK_RATE: 2**32 // 10 + 1})
        bench.steps = 0
        for edges in 50, -20, 1, -1, 20, 30:
            await bench.turn(edges)
        await bench.ctx.tick().repeat(50)
        assert await bench.read(Camera.ENCODER_COUNTS) == 80 and not bench.faults
        await bench.ctx.tick().repeat(300)
        assert bench.faults == Fault.ENCODER

    bench = PortBench(test, mhz=5)
    assert (bench.triggers, bench.steps) == (10, 8)


def test_a_belt_that_outruns_the_timeline_is_a_fault():
    async def test(bench):
        await bench.write({Camera.PATIENCE: 1000, Camera.CAMERA_MODE: CameraMode.ENCODER})
        await bench.write({Camera.TICK_RATE: 2**32 - 1})
        await bench.turn(10, cycles=33)
        assert not bench.faults
        await bench.turn(20)
        assert bench.faults == Fault.ENCODER

    PortBench(test, mhz=5)
