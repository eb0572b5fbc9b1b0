import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from grainsort.errors import DeviceError
from grainsort.runtime import Model
from grainsort.runtime.line import Job, opening
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.ui import line_controller
from grainsort.vision.pictures import png_bytes
from grainsort.vision.synthetic import render_belt
from line.stand_in import StandIn
from ui.workbench import opened, until

FAST = {"line_rate": "3000"}


@pytest.fixture(scope="module")
def belt():
    return np.concatenate([chunk.rgb for chunk in render_belt(30, seed=1, width=256, dpi=150)])


def state_of(bench):
    return {key: value for key, value in bench.get("line/state").items() if value}


def armed(bench, model, **form):
    key = bench.post("line/start", model=model, reject=["starchy"], **form)["key"]
    bench.post("line/arm", key=key)
    until(lambda: bench.get("line")["armed"])
    return key


def test_only_kernels_that_meet_an_armed_line_count_as_ejected(bench, model_file):
    key = bench.post("line/start", model=bench.add_model(model_file), reject=["starchy"], **FAST)[
        "key"
    ]
    until(lambda: bench.get("line")["passed_disarmed"])
    assert not any(bench.get("line")["ejected_armed"].values()) and not bench.get("line")["armed"]
    bench.post("line/arm", key=key)
    until(lambda: bench.get("line")["ejected_armed"]["starchy"])
    assert "stop the line" in bench.send("DELETE", f"runs/{key}", 400).json["error"]
    bench.post("line/stop")
    shown = bench.get(f"runs/{key}")
    run, fired = shown["run"], dict(shown["run"]["fired"])
    assert shown["reject"] == ["starchy"] and 0 < fired["starchy"] <= run["counts"]["starchy"]
    assert fired["vitreous"] == 0 and sum(fired.values()) + run["passed_disarmed"] == run["ejected"]
    assert f"{fired['starchy']} starchy" in bench.send("GET", f"runs/{key}/report").text


def test_a_refused_change_leaves_the_armed_line_running(bench, model_file, monkeypatch):
    absent = StandIn(np.zeros((1, 1, 3)))
    monkeypatch.setattr(absent, "isOpened", lambda: False)
    monkeypatch.setattr(cv2, "VideoCapture", absent)
    first = armed(bench, model := bench.add_model(model_file), **FAST)
    for slip, cause in (
        ({"reject": ["oats"]}, "classes are"),
        ({"source": "a.png"}, "not a camera"),
        ({"source": "camera:3"}, "no camera"),
        ({"source": "clip"}, "no picture or video"),
        ({"source": "port"}, "no camera port"),
        ({"dpi": "0"}, "not a usable scale"),
        ({"delay": "soon"}, "--delay: 'soon'"),
        ({"pace": "-1"}, "--pace"),
        ({"device": "sim", "line_rate": "300"}, "every clock cycle"),
        ({"replaces": None}, "running already"),
    ):
        error = bench.post("line/start", 400, **{"model": model, "replaces": first, **slip})[
            "error"
        ]
        assert cause in error
        assert state_of(bench) == {"running": True, "armed": True, "key": first, "problem": error}
    assert [run.name for run in (bench.root / "runs").iterdir()] == [first]

    second = bench.post("line/start", model=model, replaces=first, **FAST)["key"]
    assert state_of(bench) == {"running": True, "key": second} and second != first
    for action in "arm", "sensitivity":
        assert "has ended" in bench.post(f"line/{action}", 400, key=first, sensitivity=0.9)["error"]
    assert bench.get(f"runs/{first}")["run"]["was_armed"]


def test_a_change_on_the_same_camera_is_checked_without_opening_it_twice(
    bench, model_file, belt, monkeypatch
):
    monkeypatch.setattr(cv2, "VideoCapture", camera := StandIn(belt, interval=0.02, end="stand"))
    form = {"source": "camera:0", "advance": "-40", "dpi": "150"}
    first = armed(bench, model := bench.add_model(model_file), **form)
    until(lambda: bench.get("line")["total"])
    events = list(camera.events)
    for slip in {"dpi": "0"}, {"advance": "999"}, {"valves": "0"}:
        bench.post("line/start", 400, model=model, replaces=first, **form | slip)
    assert bench.get("line")["armed"] and camera.events == events
    data = f"data/{bench.post('data', purpose='good')['key']}"
    assert "stop it" in bench.post(f"{data}/job/capture", 400, source="camera:0")["error"]
    assert bench.post("line/start", model=model, replaces=first, **form)["key"] != first
    until(lambda: bench.get("line")["total"])
    assert camera.events == ["open", "close"] * 3 + ["open"]


def test_the_state_is_true_during_a_slow_change_and_stop_ends_both(bench, model_file, monkeypatch):
    first = armed(bench, model := bench.add_model(model_file), **FAST)
    prepare, ready = line_controller.prepare_run, threading.Event()
    monkeypatch.setattr(
        line_controller, "prepare_run", lambda *given: ready.wait(60) and prepare(*given)
    )
    with ThreadPoolExecutor(1) as other_tab:
        change = other_tab.submit(bench.post, "line/start", model=model, replaces=first)
        until(lambda: state_of(bench).get("step") == "Opening")
        lines = bench.get("line")["lines"]
        until(lambda: bench.get("line")["lines"] > lines)
        assert bench.get("line")["armed"]
        bench.post("line/stop")
        assert state_of(bench) == {"starting": True, "step": "Opening", "key": first}
        ready.set()
        change.result()
    assert state_of(bench) == {"key": first} and len(bench.get("workspace")["runs"]) == 1


def test_an_uploaded_picture_is_paced_and_keeps_its_own_name(bench, model_file, belt):
    clip = bench.upload("clips", {"belt.png": png_bytes(belt)}, "belt.png").removeprefix("clips/")
    form = {"model": bench.add_model(model_file), "source": "clip", "clip": clip}
    assert bench.post("line/start", 400, **form)["error"].startswith("belt.png: ")
    key = bench.post("line/start", **form, dpi="150", pace=len(belt))["key"]
    until(lambda: not bench.get("line")["running"])
    shown = bench.get(f"runs/{key}")
    assert (shown["source"], shown["run"]["total"]) == ("belt.png", 30)
    assert shown["run"]["seconds"] >= 1  # a floor that no machine's speed can break


def test_the_sensitivity_turns_while_the_line_runs_and_a_model_keeps_its_own(bench, model_file):
    model = bench.add_model(model_file)
    bench.send("PUT", f"models/{model}/setting", 400, json={"sensitivity": 0.02})
    bench.send("PUT", f"models/{model}/setting", json={"sensitivity": 0.9})
    key = bench.post("line/start", model=model, **FAST)["key"]
    line = bench.app.extensions["controller"].current.run.line
    margin = line.settings.rules.margin
    assert bench.get("line")["sensitivity"] == 0.9 and margin > 0
    bench.post("line/sensitivity", key=key, sensitivity=0.99)
    until(lambda: line.settings.rules.margin > margin)
    assert bench.get("line")["sensitivity"] == 0.99


@pytest.mark.long
def test_the_virtual_board_obeys_with_the_default_settings(bench, model_file):
    key = armed(bench, bench.add_model(model_file), device="sim")
    until(lambda: bench.get("line")["ejected_armed"]["starchy"])
    assert not bench.post("line/stop")["running"]
    assert bench.get(f"runs/{key}")["run"]["error"] is None


@pytest.mark.long
def test_a_change_on_a_board_is_checked_against_its_bitstream(model_file, monkeypatch):
    model = Model.load(model_file)
    other = Model.load(Path(__file__).parents[1] / "released/stored/line-bright.json")
    board = opening.open_line(settings_for(model, 295, LineOptions()), "sim", "unrolled").board
    monkeypatch.setattr(opening, "PynqBoard", lambda bitstream: board)
    running, _ = Job(device="pynq").prepare(model)
    Job(device="pynq", reject=("starchy",)).check(model, running)
    with pytest.raises(DeviceError, match="has 4 valves"):
        Job(device="pynq", valves=2).check(model, running)
    with pytest.raises(DeviceError, match="holds model"):
        Job(device="pynq").check(other, running)
    running.line.close()


def test_closing_the_workbench_shuts_the_valves_and_files_the_run(tmp_path, model_file):
    with opened(tmp_path) as bench:
        key = bench.post("line/start", model=bench.add_model(model_file), **FAST)["key"]
        bench.post("line/arm", key=key)
        until(lambda: bench.get("line")["armed"] and bench.get("line")["total"])
    assert not bench.get("line/state")["armed"]
    with opened(tmp_path) as bench:
        assert not bench.get("line/state")["running"]
        record = bench.send("GET", f"runs/{key}/download/record.jsonl").text.splitlines()
        assert json.loads(record[-1])["total"] == bench.get(f"runs/{key}")["run"]["total"] > 0
        assert "Lot report" in bench.send("GET", f"runs/{key}/report").text
