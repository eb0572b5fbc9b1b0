import json
import re
from pathlib import Path

import numpy as np
import pytest

from benches.patterns import hard_masks, painted, stacked
from grainsort.bench.line import line_timings
from grainsort.bench.line_baselines import in_c, in_opencv
from grainsort.bench.rows import PIXELS
from grainsort.hdl.vivado import line_pins
from grainsort.spec.boards import load_board
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.camera import CameraRegister
from grainsort.spec.line.registers import LineRegister
from grainsort.spec.registers import register_table
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import measure_picture
from grainsort.vision.pictures import Picture
from grainsort.vision.stream.detection import Detection
from grainsort.vision.synthetic import render_belt
from line.lines import line_model


def test_the_docs_show_the_register_map():
    page = Path(__file__).parents[2] / "docs/guides/line-wiring.md"
    assert register_table(LineRegister) in page.read_text()
    assert register_table(CameraRegister) in page.with_name("camera-port.md").read_text()


def test_the_docs_show_the_camera_ports_pins():
    page = (Path(__file__).parents[2] / "docs/guides/camera-port.md").read_text()
    cells = re.findall(r"^\| `[^|]+\|[^|]+\| ([A-Z]\d[^|]*) \|$", page, re.M)
    pins = line_pins(load_board(), LineBuild(camera="rgb24"))[3:]
    pins.sort(key=lambda pin: pin.port != "camera_data")
    assert ", ".join(cells).split(", ") == [place for pin in pins for place in pin.places]


def test_the_project_constrains_every_pin_of_the_verilog(cli, tmp_path):
    line_model().save(tmp_path / "model.json")
    cli("build", tmp_path / "model.json", "-o", tmp_path, "--line")
    verilog, pins = (
        (tmp_path / name).read_text() for name in ("grainsort_line.v", "constraints.xdc")
    )
    assert dict(re.findall(r"PACKAGE_PIN (\w+) .*PULLDOWN true.*\{(.*)\}", pins)) == {
        **{pin: f"valves[{k}]" for k, pin in enumerate(["W14", "Y14", "V16", "W16"])},
        **{"Y18": "healthy", "Y19": "trigger"},
    }
    for port in "output [3:0] valves;", "output healthy;", "input trigger;":
        assert port in verilog
    assert "set top grainsort_line" in (tmp_path / "settings.tcl").read_text()
    assert json.loads((tmp_path / "manifest.json").read_text())["line"]["trigger"] == ["Y19"]
    twice = "--line", "--valve-pin", "W14", "--valve-pin", "w14"
    assert (
        "each once"
        in cli("build", tmp_path / "model.json", "-o", tmp_path, *twice, fails=True).stderr
    )


def test_the_rivals_do_the_same_work_as_the_line():
    belt = np.vstack([chunk.rgb for chunk in render_belt(20, width=128, coverage=0.3, gap=2)])
    hard = painted(stacked(list(hard_masks(20, 128).values())))
    detection = Detection(smallest=1)
    for measure, rgb, tolerance in (in_c(), hard, 0.01), (in_opencv, belt, 0.02):
        imaging = Imaging(("stream", "histogram"), detection=detection)
        expected, found = measure_picture(Picture(rgb), imaging).features, measure(rgb, detection)
        assert found.sum(axis=0)[:7] == pytest.approx(expected.sum(axis=0)[:7], rel=tolerance)
        detection = Detection()


def test_bench_runs_every_method_on_one_strip():
    rows = line_timings(line_model(), "sim", "unrolled", seconds=0.01).rows
    assert [(row.platform, row.basis) for row in rows] == [
        *[("cpu", "measured")] * 2,
        ("fpga", "simulated"),
    ]
    assert {(row.span, row.batch) for row in rows} == {(PIXELS, 200)}
