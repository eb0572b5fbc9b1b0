"""A board is one folder."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from grainsort.errors import DeviceError, InputError
from grainsort.hdl.design import Design
from grainsort.hdl.vivado import line_pins
from grainsort.runtime.bitstream import identify
from grainsort.runtime.devices import NumpyDevice
from grainsort.runtime.driver import Accelerator
from grainsort.sim.devices import virtual_board
from grainsort.spec import boards
from grainsort.spec.boards import board_names, load_board
from grainsort.spec.line.build import LineBuild
from line.lines import line_model

MADE_UP = """
based_on = "../families/zynq-7000.toml"
title = "Made-up board"
part = "xc7z010clg225-2"
capacity = { luts = 17_600, flip_flops = 35_200, dsps = 80, block_rams = 60 }
addresses = { shell = 0x5000_0000, dma = 0x5001_0000, memory_bytes = 0x4000_0000 }

[processor]
mhz = 766
pll_mhz = 1200
device_tree = "made,up"
pynq_images = ["3.1.1"]

[pins]
io_standard = "LVCMOS18"
valves = ["A1", "A2"]
healthy = "B1"
trigger = "B2"
pulled_up_at_boot = ["A3"]
headers = { left = ["A1", "A2", "A3"], right = ["B1", "B2"] }
"""


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    folder = shutil.copytree(boards.BOARDS_FOLDER, tmp_path / "boards")
    (folder / "made-up").mkdir()
    (folder / "made-up/board.toml").write_text(MADE_UP)
    monkeypatch.setattr(boards, "BOARDS_FOLDER", folder)
    return folder / "made-up/board.toml"


@pytest.mark.parametrize("name", board_names())
def test_a_shipped_board_agrees_with_itself(name):
    board = load_board(name)
    pins = [pin for header in board.pins.headers.values() for pin in header]
    assert len(pins) == len(set(pins)) and set(board.pins.pulled_up_at_boot) <= set(pins)
    opening = {*board.pins.valves, board.pins.bar[-1], board.pins.healthy}
    assert not opening & set(board.pins.pulled_up_at_boot)
    assert not set(board.pins.valves) & set(board.pins.bar)
    camera = "rgb24" if board.pins.camera else None
    for valves in (None, 64):
        line_pins(board, LineBuild.of(valves, board_pins=len(board.pins.valves), camera=camera))


def test_a_board_changes_only_what_it_names_of_its_base():
    z1, z2 = load_board("pynq-z1"), load_board("pynq-z2")
    assert (z1.part, z1.addresses, z1.pins.valves) == (z2.part, z2.addresses, z2.pins.valves)
    assert z1.pins.camera.clock == z2.pins.camera.clock != z1.pins.camera.line_valid == "U5"
    with pytest.raises(InputError, match="no header of the PYNQ-Z1"):
        line_pins(z1, LineBuild.of(valve_pins=("F19",)))


def test_buffers_above_4_gb_need_both_halves_of_their_address(model):
    design, rows = Design.of(model.datapath, board="kv260"), np.random.default_rng(0).random((9, 3))
    with Accelerator(model, board := virtual_board(design)) as device:
        assert board.allocate(1).address > 1 << 32
        assert not device.run(rows).differs_from(NumpyDevice(model).run(rows)).any()
    narrow = virtual_board(design)
    narrow.addresses = replace(narrow.addresses, high_memory=None)
    with pytest.raises(DeviceError, match="a bad address"), Accelerator(model, narrow) as device:
        device.run(rows)


def test_a_new_folder_is_a_new_board(cli, made_up, tmp_path):
    line_model().save(tmp_path / "model.json")
    output = tmp_path / "line"
    options = "--line", "--board", "Made-Up", "--valve-pin", "a3", "--valve-pin", "A2"
    result = cli("build", tmp_path / "model.json", "-o", output, *options)
    assert "pulls A3 high after every boot" in result.stderr and "A2" not in result.stderr
    project = "".join(
        (output / name).read_text()
        for name in ("build.tcl", "processor.tcl", "settings.tcl", "constraints.xdc")
    )
    for fact in "xc7z010clg225-2", "766", "0x50000000", "0x50010000", "A2 IOSTANDARD LVCMOS18":
        assert fact in project
    for fact in "xc7z020", "650", "43C0", "4040", "0x20000000", "W14", "Y18", "LVCMOS33":
        assert fact not in project
    assert "output [1:0] valves;" in (output / "grainsort_line.v").read_text()
    assert json.loads((output / "manifest.json").read_text())["board"] == "made-up"
    for name in "grainsort.bit", "grainsort.hwh":
        (output / name).touch()
    assert identify(output / "grainsort.bit").board.addresses.shell == 0x5000_0000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--toolchain", "open"], "do not know the xc7z010clg225-2"),
        (["--dsps", "81"], "has 80 DSPs"),
        (["--line", "--valve-pin", "W14"], "no header of the Made-up board"),
        (["--line", "--valves", "3"], "names no pins for a valve bar"),
        (["--line", "--valves", "3", "--valve-pin", "A1"], "once for each of the 3 valves"),
        (["--line", "--valve-pin", "B1"], "used twice, by valves and healthy"),
        (["--width", "4096"], "--width needs --line"),
        (["--camera", "grey8"], "--camera needs --line"),
        (["--line", "--camera", "grey8"], "has no camera port"),
        (["--part", "xc7a35tcpg236-1"], "leave out --board"),
    ],
)
def test_what_a_board_lacks_is_refused(cli, made_up, tmp_path, options, message):
    line_model().save(model := tmp_path / "model.json")
    result = cli("build", model, "-o", tmp_path / "out", "--board", "made-up", *options, fails=True)
    assert message in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("bar", "message"),
    [
        ('"A1", "A2", "A3", "B1"', "pin B1: is used twice, by bar_enable and healthy"),
        ('"A1", "A2", "A3", "Z9"', "pin Z9: no header"),
        ('"A1", "A2", "B1", "A3"', "pin A3 is high after every boot"),
    ],
)
def test_a_bar_on_unfit_pins_is_refused(cli, made_up, tmp_path, bar, message):
    made_up.write_text(f"{MADE_UP}bar = [{bar}]")
    line_model().save(model := tmp_path / "model.json")
    options = "--board", "made-up", "--line", "--valves", 8
    assert message in cli("build", model, "-o", tmp_path / "out", *options, fails=True).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("", "", ["--valve-pin", "f19"], "F19: is used twice, by valves and camera_data"),
        ("", "", ["--valve-pin", "U18"], "used twice, by valves and encoder_a"),
        ('"U17", "P18",\n]', '"U17", "V17",\n]', ["--valves", 8], "by bar_data and camera_data"),
        ('"U17", "P18",\n]', "]", [], "has 22 data pins for a camera, and rgb24 needs 24"),
        ('clock = "Y7"', 'clock = "N17"', [], "N17 cannot take the camera's clock"),
    ],
)
def test_a_camera_on_unfit_pins_is_refused(cli, made_up, tmp_path, old, new, options, message):
    made_up.write_text((made_up.parents[1] / "pynq-z2/board.toml").read_text().replace(old, new))
    line_model().save(model := tmp_path / "model.json")
    options = "--board", "made-up", "--line", "--camera", "rgb24", *options
    assert message in cli("build", model, "-o", tmp_path / "out", *options, fails=True).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("part =", "chip =", "part"),
        ("17_600", '"many"', "capacity.luts"),
        ("[pins]", "[pins", "line 14"),
        ("families/zynq-7000", "families/absent", "absent.toml"),
        ("../families/zynq-7000.toml", "board.toml", "circle"),
    ],
)
def test_a_mistake_in_the_file_is_named(made_up, old, new, cause):
    made_up.write_text(MADE_UP.replace(old, new))
    with pytest.raises(InputError, match=f"board.toml: .*{cause}"):
        load_board("made-up")
