"""The generated RTL on the virtual board."""

from dataclasses import replace

import numpy as np
import pytest

from benches.patterns import hard_masks, painted, stacked
from grainsort.errors import DeviceError
from grainsort.program import Flag
from grainsort.runtime.line.commissioning import fire, firing_settings
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.line.records import Records
from grainsort.runtime.registers import Register
from grainsort.sim.devices import open_board
from grainsort.sim.trace import HEALTHY, LINE_START, VERDICT
from grainsort.spec.line.registers import QUEUE_OBJECTS, Fault, LineRegister
from grainsort.spec.line.seams import LINES_BEHIND
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.pixels import FlatField
from grainsort.vision.synthetic import render_belt
from line.lines import (
    ALL,
    EVERYTHING,
    idle,
    line_model,
    places_of,
    run_strip,
    same_as_twin,
    scipy_places,
    settings_of,
    spots,
)
from programs import with_gate


@pytest.mark.parametrize("width", [33, 64])
def test_hard_patterns_equal_scipy_and_the_twin(opened, width):
    mask = stacked(list(hard_masks(20, width, seed=width).values()))
    line = opened(settings_of(width, EVERYTHING, delay=0.3))
    assert places_of(same_as_twin(line, painted(mask))) == scipy_places(mask)


def test_full_width_with_the_most_live_objects_and_the_deepest_stack(opened):
    y, x = np.indices((6, 2048))
    stripes = (x % 2 == 0) & (y <= x // 2 % 6)
    depth = np.minimum(np.minimum(x, 2047 - x), 5 - y)
    mask = stacked([stripes, (depth % 2 == 0)[::-1], (x + y) % 2 == 0, (x % 2 == 0) | (y == 5)])
    line = opened(settings_of(2048, EVERYTHING, line_rate=16_000, delay=1))
    assert places_of(same_as_twin(line, painted(mask))) == scipy_places(mask)


@pytest.mark.long
def test_five_hundred_nested_arches_and_wide_noise(opened):
    y, x = np.indices((1030, 2048))
    arches = np.minimum(np.minimum(x, 2047 - x), y) % 2 == 0
    mask = stacked([arches, *(np.random.default_rng(1).random((40, 2048)) < p for p in (0.5, 0.6))])
    line = opened(settings_of(2048, EVERYTHING, keep=("clump", "border", "unknown")))
    expected = [[*place[:3], min(place[3], 1023), place[4]] for place in scipy_places(mask)]
    assert places_of(run_strip(line, painted(mask))) == expected


@pytest.mark.parametrize("core", ["unrolled", pytest.param("engine", marks=pytest.mark.long)])
def test_belt_with_flat_field_limits_and_rules_equals_the_twin(opened, core):
    rng = np.random.default_rng(0)
    flat = FlatField(rng.integers(0, 30, (256, 3)), rng.integers(200, 400, (256, 3)))
    rgb = np.vstack([chunk.rgb for chunk in render_belt(40, width=256, coverage=0.3, lines=32)])
    limits = Detection(ColourTable.of_threshold(40), smallest=20, largest=520, longest=40)
    options = {"reject": ("class 1",), "keep": ("border",), "confidence": 0.999, "delay": 0.3}
    records = same_as_twin(opened(settings_of(256, limits, flat, **options), core), rgb[20:-40])
    assert records.has(Flag.CLUMP).any() and records.has(Flag.BORDER).any()
    assert records.eject.any() and not records.eject.all()


def test_the_largest_objects_are_exact_and_larger_ones_are_clumps(opened):
    mask = np.zeros((520, 516), bool)
    mask[2:513, 2:513] = True
    mask[33:482, 33:482] = False  # a frame of the longest side, with nearly the most pixels
    mask[40:300, 40:300] = True
    rgb = 255 - painted(mask) // np.where(mask, 255, 1).astype(np.uint8)[..., None]
    rgb[mask] = np.random.default_rng(0).choice([0, 200], (mask.sum(), 1))
    settings = settings_of(
        516, Detection(ColourTable.of_threshold(205, dark_objects=True)), keep=("clump", "unknown")
    )
    records = same_as_twin(opened(settings), rgb)
    assert records.has(Flag.CLUMP).tolist() == [True, False]
    assert records.area.tolist() == [65535, 511**2 - 449**2]


def test_overload_is_counted_and_then_forgotten_without_stalling_the_camera(opened):
    burst = np.indices((8, 1024)).prod(axis=0) % 2 == 1
    calm = np.zeros((40, 1024), bool)
    calm[30:36, 100:110] = calm[31:38, 500:504] = True
    mask = stacked([burst, calm])
    line = opened(settings_of(1024, EVERYTHING, delay=0.5))
    places, expected = places_of(run_strip(line, painted(mask))), scipy_places(mask)
    state = line.state()
    assert state.dropped == len(expected) - len(places) > 0 and len(places) > QUEUE_OBJECTS
    assert {*map(tuple, places)} < {*map(tuple, expected)} and places[-2:] == expected[-2:]
    assert state.faults & Fault.DROPPED and not state.healthy
    assert set(np.diff(line.board.trace().rises(LINE_START))) == {1024 + 8}


def test_eight_kernels_that_end_together_are_judged_within_seven_lines_and_5_us(opened):
    line = opened(settings_of(2048, EVERYTHING))
    run_strip(line, spots((12, 2048), *((1, 2031 + 2 * k, 3, 1) for k in range(8))))
    trace = line.board.trace()
    end_of_last_line = trace.rises(LINE_START)[3] + 2048
    assert len(verdicts := trace.rises(VERDICT)) == 8
    assert verdicts[-1] - end_of_last_line <= (1 + LINES_BEHIND) * 2056 + 500


@pytest.mark.parametrize("delay", [0.1, pytest.param(25, marks=pytest.mark.long)])
def test_pulses_follow_the_kernels_own_lines_in_any_order(opened, delay):
    # The long kernel ends last, yet its middle passes first.
    rgb = spots((50, 64), (2, 3, 40, 3), (28, 8, 3, 3), (10, 20, 5, 5), (33, 55, 4, 4))
    settings = settings_of(64, EVERYTHING, reject=ALL, delay=delay, pulse=0.002)
    line = opened(settings)
    run_strip(line, rgb)
    trace = line.board.trace()
    due = trace.rises(LINE_START) + settings.timing.delay
    for valve, middles in enumerate([[21, 29], [12], [], [34]]):
        assert len(trace.rises(valve)) == len(middles)
        assert (np.abs(trace.rises(valve) - due[middles]) <= settings.timing.tick).all()
        assert (np.abs(trace.falls(valve) - trace.rises(valve) - 200) <= settings.timing.tick).all()
    assert settings.timing.tick < 100


def test_overlapping_pulses_merge_and_on_time_is_capped(opened):
    rgb = spots(
        (200, 64), *((top, 4, 2, 2) for top in range(2, 190, 4)), (2, 20, 2, 2), (6, 20, 2, 2)
    )
    line = opened(settings_of(64, EVERYTHING, reject=ALL, delay=0.05, pulse=0.01, max_open=0.04))
    run_strip(line, rgb)
    trace = line.board.trace()
    assert len(trace.rises(1)) == 1 and trace.falls(1) - trace.rises(1) > 1200
    assert (trace.falls(0) - trace.rises(0)).max() == 4000
    assert line.state().capped >= 2 and line.state().faults == Fault.CAPPED


def test_a_late_verdict_is_counted_and_fires_nothing(opened):
    line = opened(settings_of(64, EVERYTHING, reject=ALL, delay=0.01, pulse=0.002))
    records = run_strip(line, spots((50, 64), (2, 3, 40, 3), (5, 40, 2, 2)))
    assert records.late.tolist() == [False, True]
    trace, state = line.board.trace(), line.state()
    assert (len(trace.rises(0)), len(trace.rises(2))) == (0, 1)
    assert (state.late, state.ejected, state.faults) == (1, 1, Fault.LATE)
    assert len(trace.falls(HEALTHY)) == 1


def test_a_clump_gets_every_valve_that_it_reaches_three_times(opened):
    line = opened(settings_of(64, Detection(largest=100), delay=0.05, pulse=0.002))
    run_strip(line, spots((50, 64), (2, 10, 40, 25)))
    assert [len(line.board.trace().rises(valve)) for valve in range(4)] == [3, 3, 3, 0]


@pytest.mark.parametrize("mishap", ["never armed", "disarmed", "heartbeat", "soft reset", "reset"])
def test_valves_stay_shut(opened, mishap):
    settings = settings_of(64, EVERYTHING, reject=ALL, delay=0.1, pulse=0.01)
    line = opened(settings, armed=mishap != "never armed")
    line.push(spots((8 + LINES_BEHIND, 64), (2, 3, 2, 2)))
    idle(line, 3000)
    assert line.state().ejected == 1
    match mishap:
        case "disarmed":
            line.set_armed(False)
        case "heartbeat":
            line.shell[LineRegister.HEARTBEAT] = 100
            idle(line, 200)
            line.shell[LineRegister.HEARTBEAT] = 10**6
            assert line.state().faults == Fault.HEARTBEAT
        case "soft reset":
            line.shell[Register.CONTROL] = 1
            line.set_armed(True)  # the booked pulse must not outlive the reset
        case "reset":
            line.board.call("reset")
    idle(line, 50_000 if mishap == "soft reset" else 12_000)
    assert not line.board.trace().opened
    assert line.state().healthy == (mishap == "soft reset")


def test_the_trigger_pin_times_pixels_that_come_later(opened):
    settings = settings_of(64, EVERYTHING, reject=ALL, delay=0.5, pulse=0.002, trigger=True)
    line, edges = opened(settings), []
    for _ in range(8):
        edges.append(line.board.cycles)
        for level in True, False:
            line.board.set_trigger(level)
            idle(line, 1)
    records = run_strip(line, spots((16, 64), (2, 3, 3, 3), (11, 3, 3, 3)))
    assert records.late.tolist() == [False, True]  # the second one's lines had no trigger
    (start,) = line.board.trace().rises(0)
    assert abs(start - edges[3] - settings.timing.delay) <= settings.timing.tick


def test_dirt_that_never_ends_drops_healthy_and_is_one_clump(opened):
    line = opened(settings_of(8, EVERYTHING, delay=0.3))
    records = same_as_twin(line, spots((2200, 8), (5, 2, 2190, 1), (1500, 5, 3, 2)))
    assert records.height.tolist() == [3, 1023] and records.has(Flag.CLUMP).tolist() == [0, 1]
    assert line.state().faults == Fault.BLOCKED


def test_a_short_line_is_filled_up_and_counted(opened):
    line = opened(settings_of(64, EVERYTHING, delay=0.1))
    line._dma.send.start(line.board.allocate(10), 10)
    idle(line, 500)
    records = run_strip(line, spots((8, 64), (2, 30, 2, 2)))
    assert places_of(records) == [[4, 30, 31, 2, 4]]
    assert line.state().short_lines == 1 and line.state().faults == Fault.SHORT_LINE


def test_a_host_that_falls_behind_loses_records_but_no_verdict(opened):
    dots = np.indices((300, 64)).prod(axis=0) % 2 == 1
    line = opened(settings_of(64, EVERYTHING, line_rate=180_000, delay=0.1))
    records = [line.push(painted(dots))]
    idle(line, 170_000)
    records, state = Records.joined([*records, line.finish()]), line.state()
    assert state.judged == dots.sum() == len(records) + state.unreported
    assert state.faults & Fault.UNREPORTED
    assert set(records.area) == {1}


@pytest.mark.long
def test_a_disarmed_line_with_the_engine_reports_no_fault(opened):
    assert not opened(settings_of(64), "engine", armed=False).state().faults


def test_one_valve_can_be_test_fired(opened):
    line = opened(firing_settings(line_model(), 3, 4, pulse=0.05))
    assert fire(line).ejected == 1
    assert [len(line.board.trace().rises(valve)) for valve in range(4)] == [0, 0, 1, 0]


def test_a_bitstream_of_another_model_is_refused(simulator):
    settings = settings_of(64)
    other = replace(settings.model, datapath=with_gate(settings.model.datapath.program))
    board = open_board(settings.model.datapath, "unrolled", simulator, line=settings.build)
    with pytest.raises(DeviceError, match="build --line"):
        FabricLine(replace(settings, model=other), board)
