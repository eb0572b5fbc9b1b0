# amaranth: UnusedElaboratable=no
"""A line's build: its manifest, and `verify` and `selftest` on it."""

import json
import re
import shutil

import pytest

from grainsort.hdl.design import Design
from grainsort.hdl.unrolled import Target, UnrolledCore
from grainsort.sim import devices
from grainsort.spec.line import bar
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.registers import LineRegister
from line.lines import line_model


@pytest.fixture(scope="module")
def built(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    line_model().save(folder / "model.json")
    cli("build", folder / "model.json", "-o", folder, "--line")
    return folder


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built, tmp_path / "build")


def verified(cli, folder, fails=False):
    arguments = "--rtl", folder, "--vectors", 8, "-o", folder / "out", "--json"
    return cli("verify", folder / "model.json", *arguments, fails=fails)


def test_the_manifest_describes_the_design_that_is_built(built):
    manifest, datapath = json.loads((built / "manifest.json").read_text()), line_model().datapath
    latencies = [UnrolledCore(datapath.program, Target(mhz)).latency for mhz in (100, 150)]
    assert latencies[0] < latencies[1] == manifest["latency_cycles"]
    assert Design.from_manifest(manifest, datapath) == Design.of(datapath, line=LineBuild())
    registers = (built / "registers.md").read_text()
    assert "`VALVE_SPAN`" in registers and "`FEED_ODD`" not in registers


@pytest.mark.needs("iverilog")
def test_verify_runs_the_lines_own_verilog(cli, copy):
    assert json.loads(verified(cli, copy).stdout)["modules"][-1] == "grainsort_line"
    assert "valve_pulses_equal_the_twin" in (copy / "out/results.xml").read_text()


@pytest.mark.needs("iverilog")
def test_verify_refuses_a_line_that_is_garbage_or_missing(cli, copy):
    (copy / "grainsort_line.v").write_text("garbage")
    assert "could not run grainsort_line.v" in verified(cli, copy, fails=True).stderr
    (copy / "grainsort_line.v").unlink()
    assert "grainsort_line.v: cannot be read" in verified(cli, copy, fails=True).stderr
    (copy / "manifest.json").write_text("[]")
    assert "manifest.json: is damaged" in verified(cli, copy, fails=True).stderr


@pytest.mark.needs("iverilog")
@pytest.mark.long
def test_verify_catches_valves_in_the_wrong_order(cli, copy):
    path = copy / "grainsort_line.v"
    verilog, wiring = (
        path.read_text(),
        "wire [3:0] swapped; assign valves = {swapped[0], swapped[3:1]};",
    )
    assert verilog.count("assign valves = ") == 1
    path.write_text(verilog.replace("assign valves = ", f"{wiring} assign swapped = "))
    assert "missed a pulse" in verified(cli, copy, fails=True).stderr


@pytest.mark.parametrize("wrong", [False, True])
def test_selftest_knows_a_line_and_opens_no_valve(cli, built, simulator, monkeypatch, wrong):
    board = devices.virtual_board(Design.of(line_model().datapath, line=LineBuild()), simulator)
    board.watch(64)
    write, close, shell = board.write, board.close, board.addresses.shell
    lost = shell + LineRegister.INPUT_OFFSET if wrong else None
    board.write = lambda address, value: address == lost or write(address, value)
    board.close = lambda: None
    monkeypatch.setattr(devices, "open_board", lambda *_, **__: board)
    result = cli("selftest", built / "model.json", "--device", "sim", fails=wrong)
    assert "GRSL (a line)" in result.stdout
    assert ("differ from numpy" if wrong else "records of the line equal") in result.stdout
    assert board.read(shell + LineRegister.JUDGED) > 15
    assert not board.trace().opened
    close()


def test_verify_refuses_a_build_of_the_first_register_map(cli, copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    del manifest["line"]["version"], manifest["line"]["build"]
    (copy / "manifest.json").write_text(json.dumps(manifest))
    assert "build --line` again" in verified(cli, copy, fails=True).stderr


@pytest.fixture(scope="module")
def built_with_bar(cli, tmp_path_factory):
    """Its second chip has spare outputs, and its width is no power of two."""
    folder = tmp_path_factory.mktemp("bar")
    line_model().save(folder / "model.json")
    cli("build", folder / "model.json", "-o", folder, "--line", "--valves", 11, "--width", 100)
    return folder


def test_a_bar_is_in_the_manifest_the_verilog_and_the_constraints(built_with_bar):
    manifest, verilog, constraints = (
        (built_with_bar / name).read_text()
        for name in ("manifest.json", "grainsort_line.v", "constraints.xdc")
    )
    design = Design.from_manifest(manifest := json.loads(manifest), line_model().datapath)
    assert design.line == LineBuild(11, bar=True, width=100) and "valves" not in manifest["line"]
    for port, pin in zip(bar.PINS, ("V17", "V18", "T16", "R17"), strict=True):
        assert manifest["line"][port] == [pin] and f"output {port};" in verilog
        assert re.search(rf"PACKAGE_PIN {pin} .*PULLDOWN true.*\{{{port}\}}", constraints)


@pytest.mark.needs("iverilog")
@pytest.mark.long
def test_verify_decodes_a_bar(cli, built_with_bar):
    assert json.loads(verified(cli, built_with_bar).stdout)["failures"] == []
