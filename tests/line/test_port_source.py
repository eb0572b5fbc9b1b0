# amaranth: UnusedElaboratable=no
"""`--source port`: the driver and the commands, on the virtual board with a sensor."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from grainsort.errors import DeviceError, InputError
from grainsort.hdl.design import Design
from grainsort.runtime.line import Job
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.known_answers import known_strip
from grainsort.runtime.line.opening import open_line
from grainsort.runtime.line.port import capture, driver
from grainsort.runtime.line.port.driver import PortDriver
from grainsort.runtime.line.port.line import PortLine
from grainsort.runtime.line.port.options import SECOND, PortOptions
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.references import References
from grainsort.sim.devices import virtual_board
from grainsort.sim.pulse_check import check_pulses
from grainsort.sim.trace import HEALTHY, LINE_START, Trace
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.registers import Fault
from grainsort.vision.pictures import read_picture
from line.lines import ALL, EVERYTHING, idle, line_model, settings_of, spots

VALVES = 64
STRIP = np.pad(known_strip(0), ((2, 0), (0, 0), (0, 0)))
BARE = np.zeros((1, STRIP.shape[1], 3), np.uint8)


@pytest.fixture
def board_showing(simulator):
    def start(rgb, **pace):
        design = Design.of(line_model().datapath, line=LineBuild.of(VALVES, camera="rgb24"))
        board = virtual_board(design, simulator)
        board.show(rgb)
        board.pace(**pace)
        return board

    return start


@pytest.fixture
def as_real(board_showing, monkeypatch):
    """Each time that a command opens the real board, its sensor shows the next of these strips."""

    def show(*strips):
        boards = iter([board_showing(rgb) for rgb in strips])
        monkeypatch.setattr(capture, "PynqBoard", lambda _: next(boards))

    return show


def sorting(board, options, **choices):
    """An armed line whose camera is switched through."""
    port = PortDriver(board, options)
    choices |= {"reject": ALL, "valves": VALVES, "line_rate": SECOND / port.period}
    line = PortLine(settings_of(port.width, EVERYTHING, **choices), port)
    board.watch(port.width)
    line.set_armed(True)
    port.switch(on=True)
    return line


@pytest.mark.long
@pytest.mark.parametrize("change", [0.8, 1.2])
def test_pulses_keep_their_place_while_the_belt_changes_its_speed(board_showing, change):
    """As on the standard chute: 3.5 m/s, 23,900 lines a second, 64 valves and 10 ms of flight."""
    options, counts = PortOptions(line_rate=23_900, encoder=20, speed=3.5), 20 * 3500
    board = board_showing(BARE, triggered=True, counts_per_s=counts)
    with closing(sorting(board, options, delay=10, pulse=1)) as line:
        idle(line, 20_000)
        board.show(np.vstack([STRIP, *[BARE] * 600]))
        times, travel = [0, board.cycles], [0, board.cycles]
        for speed in [*np.linspace(1, change, 8), *[change] * round(24 / change)]:
            board.pace(triggered=True, counts_per_s=speed * counts)
            idle(line, 50_000)
            travel.append(travel[-1] + speed * (board.cycles - times[-1]))
            times.append(board.cycles)
        trace, records, state = board.trace(), line.push(BARE[:0]), line.state()
    assert state.healthy and not state.faults

    expected = TwinLine(line.settings).run(np.vstack([STRIP, BARE]))
    lines_before = records.last_line[0] - expected.last_line[0]
    shifted = replace(records, last_line=records.last_line - lines_before)
    assert len(expected) > 15 and not shifted.differs_from(expected).any()
    starts = trace.rises(LINE_START)[trace.rises(LINE_START) >= times[1]]
    places = {
        k: np.interp(cycles, times, travel).astype(int) for k, cycles in trace.changes.items()
    }
    half_a_mm = round(0.5 / 3500 * SECOND)
    found = check_pulses(
        line.settings,
        expected,
        Trace(places),
        np.interp(starts, times, travel).astype(int),
        slack=half_a_mm - line.settings.timing.tick - 2,
    )
    assert found.pulses > 15 and not found.problems
    print(f"at most {np.abs(found.start_errors).max() / half_a_mm / 2:.3f} mm off")


def test_a_belt_that_stops_shuts_the_valves_and_drops_healthy(board_showing, monkeypatch):
    monkeypatch.setattr("grainsort.runtime.line.port.options._PATIENCE_CYCLES", 20_000)
    board = board_showing(BARE, counts_per_s=70_000)
    with closing(sorting(board, PortOptions(encoder=20, speed=3.5), delay=0.3, pulse=5)) as line:
        board.show(np.vstack([spots((20, 64), (5, 30, 6, 6)), *[BARE] * 2000]))
        idle(line, 50_000)
        (valve,) = board.trace().opened
        assert not len(board.trace().falls(valve)) and line.state().healthy
        board.pace(counts_per_s=0)
        idle(line, 25_000)
        assert len(board.trace().falls(valve)) == len(board.trace().falls(HEALTHY)) == 1
        assert line.state().faults == Fault.ENCODER


def test_the_driver_counts_the_cameras_faults(board_showing):
    board = board_showing(BARE)
    with closing(sorting(board, PortOptions())) as line:
        board.show(np.vstack([BARE] * 2)[:, :40])
        idle(line, 1)
        board.show(np.hstack([BARE] * 2))
        idle(line, 1)
        board.pace(mhz=0)
        idle(line, 1)
        state = line.state()
        line.finish()
    assert state.short_lines > 10 and state.overruns > 5 and state.lost_clocks == 1
    assert state.faults == Fault.SHORT_LINE | Fault.OVERRUN | Fault.LOST_CLOCK
    assert state.armed and not state.healthy


@pytest.mark.parametrize(
    ("width", "pace", "options", "message"),
    [
        (64, {"mhz": 0}, {}, "no pixel clock"),
        (64, {"triggered": True}, {}, "no lines.*give --line-rate"),
        (64, {}, {"frame_valid": "first-row"}, "no lines.*--frame-valid ignore"),
        (64, {}, {"line_rate": 100_000}, "for 100,000 triggers; set it to an external trigger"),
        (2100, {}, {}, "2,100 pixels.*takes 2,048.*--width 2100"),
        (20, {"blanking": 1}, {}, "lines a second, and at this width"),
    ],
)
def test_a_camera_that_cannot_work_is_named(
    board_showing, monkeypatch, width, pace, options, message
):
    monkeypatch.setattr(driver, "FIRST_LINES_SECONDS", 1e-4)
    board = board_showing(np.zeros((1, width, 3), np.uint8), **pace)
    with pytest.raises(DeviceError, match=message):
        PortDriver(board, PortOptions(**options))


def test_a_line_without_the_port_says_how_to_get_one(simulator):
    board = open_line(settings_of(64), "sim", "unrolled", simulator=simulator).board
    with pytest.raises(DeviceError, match="build it again with --line --camera"):
        PortDriver(board, PortOptions())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cpu"}, "no camera port"),
        ({"trigger": True, "device": "pynq"}, "leave out --trigger"),
        ({"arm": True, "device": "pynq"}, "need --delay and --pulse"),
        ({"encoder": 20}, "together with --speed"),
        ({"encoder": 2, "speed": 3}, "too coarse"),
        ({"encoder": float("nan"), "speed": 3}, "too coarse"),
        ({"encoder": 20_000, "speed": 3}, "counts a millimetre, and m/s"),
        ({"encoder": 10, "speed": 3, "line_rate": 20_000}, "1.5 counts for each line"),
        ({"line_rate": 0}, "--line-rate 0"),
        ({"source": "synthetic", "encoder": 20, "speed": 3}, "need --source port"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Job(**{"source": "port", "device": "sim", **options}).prepare(line_model())


def test_a_model_that_shrinks_its_pictures_is_refused():
    model = replace(line_model(), imaging=replace(line_model().imaging, shrink=3))
    with pytest.raises(InputError, match=r"shrinks its pictures 3 times.*--shrink 1"):
        Job(source="Port", device="sim").prepare(model)


@pytest.mark.long
def test_references_and_training_pictures_come_through_the_port(cli, as_real, tmp_path):
    lamp = np.linspace(120, 240, 64).astype(np.uint8)[None, :, None].repeat(3, axis=2)
    as_real(lamp, BARE)
    cli("line", "references", "--dark", "port", "--white", "port", "-o", tmp_path / "flat.json")
    assert np.ptp(References.load(tmp_path / "flat.json").flat_field.correct(lamp)) <= 1

    belt = np.zeros((23, 64, 3), np.uint8)  # blocks end in the middle of some kernels
    belt[2:21, 20:30] = 200, 150, 100
    as_real(belt)
    cli("line", "capture", "--source", "port", "--kernels", 300, "-o", tmp_path / "kernels")
    for path in (tmp_path / "kernels").iterdir():
        rgb = read_picture(path).rgb
        assert rgb[rgb.any(axis=2)].tolist() == [[200, 150, 100]] * 19 * 10


def test_sort_shows_stills_with_their_own_objects(simulator):
    job = Job(source="port", device="sim", simulator=simulator, valves=VALVES, width=128)
    run, _ = job.prepare(line_model())
    views, parts = {}, []

    def watch(chunk, records, snapshot):
        parts.append(records)
        views[snapshot.view_line, len(snapshot.view)] = snapshot
        if len(views) > 2:
            run.stop()

    run.watchers.append(watch)
    run.start().wait()
    last = run.snapshot()
    assert len(Records.joined(parts)) == last.state.judged
    assert not last.state.faults & ~Fault.REJECT_RATE
    for now in list(views.values())[1:]:
        boxes = now.in_view.boxes - [0, now.view_line] * 2
        boxes = boxes[(boxes[:, 1] > 0) & (boxes[:, 3] < len(now.view))]
        covered = np.zeros(now.view.shape[:2], bool)
        for left, top, right, bottom in boxes:
            covered[top:bottom, left:right] = True
        assert len(boxes) and now.view[covered].mean() > 2 * now.view[~covered].mean()


def test_sort_says_that_the_virtual_boards_sensor_is_synthetic(cli, simulator, tmp_path):
    line_model().save(model := tmp_path / "model.json")
    options = "--source", "port", "--device", "sim", "--simulator", simulator, "--valves", VALVES
    options += "--width", 128, "--kernels", 5, "--record", tmp_path / "record.jsonl", "--json"
    found = json.loads(cli("sort", model, *options).stdout)
    assert found["total"] == 5 and "synthetic" in found["source"] and found["overruns"] == 0
