"""Cameras through Linux, with a stand-in for the camera."""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from grainsort.errors import InputError
from grainsort.runtime.line import Job, job
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.references import References
from grainsort.runtime.line.sources import frames_of
from grainsort.runtime.line.timing import CYCLES_PER_MS
from grainsort.vision.stream.detection import Detection
from line.lines import line_model, settings_of
from line.stand_in import AUTO_EXPOSURE, AUTO_WB, EXPOSURE, StandIn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="V4L2 is Linux's")
EVERY_CLASS = ("class 0", "class 1", "class 2")
SORT = "sort", "model.json", "--source", "camera:0", "--json"


def belt_of(kernels=20, pitch=80):
    rgb = np.full((320 + kernels * pitch, 96, 3), 10, np.uint8)
    for k in range(kernels):
        centre, axes = (20 + k * 23 % 56, 200 + k * pitch), (6 + k % 3, 12 + k % 5)
        cv2.ellipse(rgb, centre, axes, 0, 0, 360, (200, 170, 120), -1)
    return rgb


@pytest.fixture
def camera(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", stand_in := StandIn(belt_of()))
    line_model().save("model.json")
    yield stand_in
    stand_in.released.set()


@pytest.fixture
def board(monkeypatch, camera):
    """The twin in a real board's place. It notes when each chunk is due, and its first line."""
    dues = []

    class Board(TwinLine):
        def push_at(self, rgb, due):
            dues.append((self.state().lines, due))
            return self.push(rgb)

    def open_line(settings, *arguments, **options):
        camera.events.append("program")
        return Board(settings)

    monkeypatch.setattr(job, "open_line", open_line)
    return dues


@pytest.mark.parametrize(("end", "fault"), [("vanish", "camera_lost"), ("stall", "camera_stalled")])
def test_a_camera_that_vanishes_or_stalls_is_a_named_fault_and_loses_no_count(
    cli, camera, end, fault
):
    camera.end = end
    run = cli(*SORT, fails=True)
    result, record = json.loads(run.stdout), Path("grainsort-runs.jsonl").read_text().splitlines()
    assert (result["total"], result["faults"], result["healthy"]) == (20, [fault], False)
    assert "cable" in run.stderr and json.loads(record[-1])["faults"] == [fault]


@pytest.mark.parametrize("advance", [(), ("--advance", -40)])
@pytest.mark.parametrize(("dropped", "lost", "total"), [(1, 0, 20), (7, 160, 18)])
def test_dropped_frames_are_counted_with_the_lines_that_no_frame_showed(
    cli, camera, advance, dropped, lost, total
):
    camera.dropped = range(21, 21 + dropped)
    run = cli(*SORT, *advance, fails=True)
    result = json.loads(run.stdout)
    assert (result["dropped_frames"], result["lost_lines"]) == (dropped, lost)
    assert result["total"] == total and 0 <= len(camera.belt) - result["lines"] <= camera.advance
    assert ("unseen" in run.stderr) == bool(lost)


def test_a_camera_whose_frames_never_overlap_is_a_named_fault(cli, camera):
    camera.belt = np.random.default_rng(0).integers(0, 2, (4000, 96, 1), np.uint8) * np.uint8(
        [200] * 3
    )
    camera.rows = camera.advance = 32
    run = cli(*SORT, fails=True)
    assert json.loads(run.stdout)["faults"] == ["camera_motion"] and "--advance 32" in run.stderr


def test_a_belt_that_stands_keeps_the_line_obeying(camera):
    camera.belt, camera.end = camera.belt[:160], "stand"
    run, deadline = Job(source="camera:0").prepare(line_model())[0].start(), time.monotonic() + 60
    while not run.snapshot().state.armed:
        assert not run.wait(0.01) and time.monotonic() < deadline
    run.stop()
    assert run.wait(60) and camera.events[-1] == "close"


def test_the_camera_is_off_while_the_board_is_programmed(camera, board):
    run, _ = Job(source="camera:0", device="pynq", kernels=3).prepare(line_model())
    assert camera.events == ["open", "close", "program"]
    assert run.start().wait(60) and camera.events[3:] == ["open", "close"]


def test_references_keep_the_exposure_that_suits_the_white_card(cli, camera):
    belt, camera.belt, camera.end = camera.belt, np.full((160, 96, 3), 240, np.uint8), "stand"
    Image.new("RGB", (96, 8)).save("dark.png")
    cli("line", "references", "--dark", "dark.png", "--white", "camera:0", "-o", "flat.json")
    controls = References.load(Path("flat.json")).controls
    assert controls == {"exposure": 50, "gain": 8}
    assert (camera.values[AUTO_EXPOSURE], camera.values[AUTO_WB]) == (3, 1)

    camera.belt, camera.values[EXPOSURE] = belt, 77
    frames = frames_of("camera:0", controls)
    assert next(frames).max() == 5 and (camera.values[AUTO_EXPOSURE], camera.values[AUTO_WB]) == (
        1,
        0,
    )
    frames.close()
    assert not cli(
        "line", "capture", *SORT[2:4], "--references", "flat.json", "--kernels", 2, "-o", "k"
    ).stderr
    assert {np.max(Image.open(path)) for path in Path("k").iterdir()} == {200}
    assert "--references" in cli(*SORT, "--kernels", 1).stderr

    camera.obeys, camera.values[EXPOSURE] = False, 77
    assert "exposure of 50" in cli(*SORT, "--references", "flat.json", fails=True).stderr
    assert "cannot be locked" in cli(*SORT, "--kernels", 1).stderr


def test_references_with_no_controls_fit_a_model_that_shrinks_its_pictures(camera):
    Path("flat.json").write_text(json.dumps({"dark": [[0] * 3] * 96, "gain": [[256] * 3] * 96}))
    model = replace(line_model(), imaging=replace(line_model().imaging, shrink=2))
    run, _ = Job(source="camera:0", references=Path("flat.json"), kernels=5).prepare(model)
    assert run.start().wait(60) and (run.source.width, run.snapshot().total) == (48, 5)


ARMED = Job(source="camera:0", device="pynq", arm=True, pulse=2, delay=2000, advance=-40)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"unsynchronised": True, "delay": 8}, "every pulse would miss"),
        ({"unsynchronised": True, "advance": None}, "--advance ROWS"),
        ({"trigger": True}, "an edge for each line"),
        ({"trigger": True, "advance": 160, "delay": 8}, "every pulse would miss"),
    ],
)
def test_a_set_up_that_cannot_hit_is_not_armed(camera, board, options, words):
    with pytest.raises(InputError, match=words):
        replace(ARMED, **options).prepare(line_model())
    assert "program" not in camera.events
    run, _ = replace(ARMED, arm=False, **options).prepare(line_model())
    with pytest.raises(InputError, match=words):
        run.arm()


def test_each_row_is_due_a_fixed_time_after_its_capture(camera, board):
    camera.dropped = range(9, 16)
    run, _ = replace(ARMED, unsynchronised=True, kernels=10).prepare(line_model())
    assert run.start().wait(60)
    lines, dues = np.transpose(board)
    passed = camera.start + (lines - camera.rows) / camera.advance * camera.interval
    pulses = dues + run.line.settings.timing.delay / CYCLES_PER_MS / 1000
    assert len(lines) > 10 and pulses - passed == pytest.approx(2, abs=1e-4)


def test_each_block_keeps_its_edges_though_some_never_come(camera, board):
    camera.advance, camera.dropped, camera.interval = 160, range(3, 5), 0.05
    run, _ = replace(ARMED, trigger=True, advance=160, kernels=10).prepare(line_model())
    assert run.start().wait(60)
    last = run.snapshot()
    ends = last.recent.last_line - 160  # the first block, which OpenCV throws away
    assert last.losses == (2, 320) and (camera.belt[ends, :, 0].max(axis=1) == 200).all()


def test_rows_on_time_hit_and_overdue_rows_are_late_and_fire_nothing(opened):
    options = {"reject": EVERY_CLASS, "line_rate": 200_000, "delay": 0.5, "pulse": 0.1}
    line = opened(settings_of(64, Detection(smallest=4, longest=12), **options))
    rgb = np.zeros((40, 64, 3), np.uint8)
    rgb[8:13, 4:9] = 200
    start, records = line.board.now() + 0.0002, []
    dues = start + 0.00025 * np.arange(6)
    for k, due in enumerate(dues):
        while k == 2 and line.board.now() < due + 0.0001:  # Linux holds the program up
            line.board.pause()
        records.append(line.push_at(rgb, due))
    records = Records.joined([*records, line.finish()])
    assert records.late.tolist() == [False, False, True, True, False, False]
    assert line.state().late == 2 and not line.state().healthy
    pulses = np.array(line.board.trace().rises(0)) / CYCLES_PER_MS
    assert pulses == pytest.approx(1000 * dues[~records.late] + 10 / 200 + 0.5, abs=0.02)
