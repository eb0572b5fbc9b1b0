"""`selftest`, and the checks that come before a bitstream is loaded."""

import json
import os
import re
import shutil
from itertools import islice
from types import SimpleNamespace

import pytest

from benches.addresses import SHELL_BASE
from board.zynq import open_library
from grainsort.errors import DeviceError
from grainsort.runtime import pynq_board
from grainsort.runtime.bitstream import find_bitstream, identify
from grainsort.runtime.registers import Register
from grainsort.runtime.selftest import EXAMPLE, SelfTest
from grainsort.sim import board, devices


@pytest.fixture(scope="module")
def library(model):
    return open_library(model.datapath)


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINSORT_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(EXAMPLE, tmp_path / "example")


def test_a_sound_board_passes(cli, model_path, library, monkeypatch):
    monkeypatch.setattr(devices, "open_board", lambda *_, **__: board.VirtualBoard(library))
    report = json.loads(cli("selftest", model_path, "--device", "sim", "--json").stdout)
    assert (report["passed"], report["basis"]) == (True, "simulated")
    assert "1,000 records" in report["checks"][-1]["detail"]


@pytest.mark.parametrize(
    ("register", "check"),
    [
        (Register.IDENTITY, "identity"),
        (Register.SCRATCH, "registers"),
        (Register.TAKE_ODD, "known answers"),
    ],
)
def test_a_stuck_bit_is_found(cli, model_path, library, monkeypatch, register, check):
    class Stuck(board.VirtualBoard):
        def read(self, address):
            return super().read(address) | (address == SHELL_BASE + register) << 7

    monkeypatch.setattr(devices, "open_board", lambda *_, **__: Stuck(library))
    result = cli("selftest", model_path, "--device", "sim", fails=True)
    assert f"FAILED  {check}" in result.stdout


@pytest.mark.parametrize(
    ("fault", "check", "cure"),
    [
        ({"zynq": False}, "board", "--device sim"),
        ({"user": 1000}, "root", "sudo -i"),
        ({"xrt": ""}, "environment", "sudo -i"),
        ({"pynq": "2.7.0"}, "image", "3.0.1 or 3.1.1"),
        ({}, "bitstream", "grainsort build"),
    ],
)
def test_each_failure_names_its_cure(cli, monkeypatch, tmp_path, fault, check, cure):
    state = {"zynq": True, "user": 0, "xrt": "/usr", "pynq": "3.0.1"} | fault
    monkeypatch.setattr(pynq_board, "on_board", lambda: state["zynq"])
    monkeypatch.setattr(
        pynq_board, "import_pynq", lambda: SimpleNamespace(__version__=state["pynq"])
    )
    monkeypatch.setattr(os, "geteuid", lambda: state["user"])
    monkeypatch.setenv("XILINX_XRT", state["xrt"])
    last = cli("selftest", "--bitstream", tmp_path, fails=True).stdout.splitlines()[-1]
    assert last.startswith(f"FAILED  {check}") and cure in last


@pytest.mark.parametrize(
    ("chip", "name", "version", "outcome"),
    [
        ("xlnx,zynqmp", "KV260", "3.0.1", "for the PYNQ-Z2, .* --board kv260`"),
        ("xlnx,zynqmp", "", "4.0.0", "--board aup-zu3 or kv260`"),
        ("xlnx,zynq-7000", "Pynq-Z1", "4.0.0", "write the PYNQ-Z1 image 3.0.1 or 3.1.1 to"),
        ("xlnx,zynq-7000", "Pynq-Z1", "3.1.1", "from the open tools"),
    ],
)
def test_the_image_and_the_bitstream_must_suit_the_board(
    example, monkeypatch, chip, name, version, outcome
):
    (tree := example / "compatible").write_text(f"some,board\0{chip}\0")
    monkeypatch.setattr(pynq_board, "_DEVICE_TREE", tree)
    monkeypatch.setattr(pynq_board, "import_pynq", lambda: SimpleNamespace(__version__=version))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setenv("XILINX_XRT", "/usr")
    monkeypatch.setenv("BOARD", name)
    *_, last = islice(SelfTest(bitstream=example).run(), 5)
    assert re.search(outcome, last.detail) and last.passed == ("open tools" in outcome)


def test_the_example_is_taken_as_shipped(example):
    found = identify(find_bitstream(example))
    listed = json.loads((example / "manifest.json").read_text())["bitstream"]
    assert (found.has_handoff, found.clock_mhz) == (False, listed["clock_mhz"])
    assert found.path.suffix == ".bit" and found.path.stat().st_size > 4_000_000


@pytest.mark.parametrize("manifest", [None, "", "[]", '{"bitstream": {"sha256": "0"}}'])
def test_a_bitstream_that_no_manifest_lists_is_refused(example, manifest):
    (example / "manifest.json").unlink()
    if manifest is not None:
        (example / "manifest.json").write_text(manifest)
    with pytest.raises(DeviceError, match="copy the whole folder"):
        identify(find_bitstream(example))


def test_a_cut_off_bitstream_is_refused(example):
    path = find_bitstream(example)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(DeviceError, match="copy it again"):
        identify(path)
