"""GenICam, against Aravis's fake camera. It lives in this process, and no network is touched."""

import json
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from grainsort.errors import ToolError
from grainsort.runtime.line.cameras.camera import locked, survey
from grainsort.runtime.line.cameras.genicam import (
    GenicamCamera,
    decoded,
    frames_between,
    load_aravis,
)
from line.lines import line_model

FAKE = "genicam:Fake_1"


@pytest.fixture
def aravis(missing_tool):
    try:
        aravis = load_aravis()
    except (ImportError, ToolError):
        missing_tool("needs Aravis and the extra genicam")
    for index in range(aravis.get_n_interfaces()):
        aravis.disable_interface(aravis.get_interface_id(index))
    aravis.enable_interface("Fake")
    return aravis


def test_a_camera_gives_timed_colour_frames_at_the_saved_controls(aravis):
    usual = survey(partial(GenicamCamera, FAKE), None)
    dim = survey(partial(GenicamCamera, FAKE), {**usual.controls, "exposure_us": 1000})
    assert usual.rgb.shape == (512, 512, 3) and usual.is_locked and usual.age is not None
    assert usual.controls == {"exposure_us": 10_000, "gain": 0}
    assert dim.controls["exposure_us"] == 1000 and dim.rgb.mean() < usual.rgb.mean() / 2
    assert np.ptp(usual.rgb, axis=2).any()


def test_automatic_gain_is_off_only_while_the_camera_is_locked(aravis, monkeypatch):
    device = aravis.Camera.new("Fake_1")
    device.set_string("GainAuto", "Continuous")
    monkeypatch.setattr(aravis.Camera, "new", lambda name: device)
    with locked(partial(GenicamCamera, FAKE), {"gain": 2}):
        assert (device.get_string("GainAuto"), device.get_gain()) == ("Off", 2)
    assert device.get_string("GainAuto") == "Continuous"


def test_a_frame_that_never_arrives_is_counted(aravis):
    with closing(GenicamCamera(FAKE)) as camera:
        assert camera.read().dropped == 0
        camera._stream.timeout_pop_buffer(10**7)
        assert [camera.read().dropped for _ in range(2)] == [1, 0]


def test_sort_reads_its_blocks_and_names_a_camera_that_is_not_there(aravis, cli, tmp_path):
    line_model().save(model := tmp_path / "model.json")
    command = "sort", model, "--record", tmp_path / "runs.jsonl", "--json", "--source"
    run = cli(*command, FAKE, "--advance", 512, "--kernels", 1, "--threshold", 128)
    result = json.loads(run.stdout)
    assert result["total"] == 1 and result["lines"] % 512 == 0 < result["lines"]
    assert "cannot be opened" in cli(*command, "genicam:absent", fails=True).stderr


def test_frame_numbers_wrap():
    pairs = (7, 8), (7, 10), (65535, 1), (65534, 2), (70_000, 70_002), (0, 0)
    assert [frames_between(*pair) for pair in pairs] == [0, 2, 0, 2, 1, 0]


@pytest.mark.parametrize(
    ("name", "tile"),
    [
        ("BayerRG8", [[0, 1], [1, 2]]),
        ("BayerGR8", [[1, 0], [2, 1]]),
        ("BayerGB8", [[1, 2], [0, 1]]),
        ("BayerBG8", [[2, 1], [1, 0]]),
        ("BGR8", [[2, 1, 0] * 2] * 2),
    ],
)
def test_each_pixel_format_keeps_its_colours(name, tile):
    colour = np.uint8([200, 100, 30])
    assert (decoded(colour[np.tile(tile, (4, 4))].tobytes(), 8, 8, name) == colour).all()
