"""The Vivado script, run by tclsh against stand-ins and held against the Verilog."""

import json
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from grainsort.errors import ToolError
from grainsort.hdl.axi import AxiLite, AxiStream
from grainsort.hdl.building import build
from grainsort.hdl.vivado import Pins, line_pins, run_vivado, write_project
from grainsort.spec.boards import board_names, load_board
from grainsort.spec.line.build import LineBuild
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.tools import run_tool
from line.lines import line_model
from programs import model_of, random_mlp, with_gate

pytestmark = pytest.mark.needs("tclsh")

STAND_IN = Path(__file__).with_name("vivado_stand_in.tcl")
# Records the constraints as the stand-in does. A clock must be made before it is used.
READ_CONSTRAINTS = """
set log [open calls.tsv w]
set clocks $argv
proc unknown {args} { puts $::log [join $args \\t]; flush $::log }
proc create_clock {args} { lappend ::clocks [lindex $args 1]; unknown create_clock {*}$args }
proc get_ports {name} { return $name }
proc get_clocks {name} { if {$name ni $::clocks} { error "no clock $name" }; return $name }
source constraints.xdc
"""
# The vendor's cells, as the script configures them: their interfaces, clocks and resets.
VENDOR = {
    "processing_system7": ("M_AXI_GP0 S_AXI_HP0", "M_AXI_GP0_ACLK S_AXI_HP0_ACLK", ""),
    "zynq_ultra_ps_e": ("M_AXI_HPM0_LPD S_AXI_HP0_FPD", "maxihpm0_lpd_aclk saxihp0_fpd_aclk", ""),
    "axi_dma": (
        "S_AXI_LITE M_AXI_MM2S M_AXI_S2MM M_AXIS_MM2S S_AXIS_S2MM",
        "s_axi_lite_aclk m_axi_mm2s_aclk m_axi_s2mm_aclk",
        "axi_resetn",
    ),
    "proc_sys_reset": ("", "slowest_sync_clk", "ext_reset_in"),
}
# The processor blocks, as the boards' own base overlays name and map them.
ZYNQ_7000 = SimpleNamespace(
    clock="clk_fpga_0",
    frequency="PCW_FPGA0_PERIPHERAL_FREQMHZ",
    registers=range(0x4000_0000, 0x8000_0000),
    address_bits="32",
    memory={"ps/S_AXI_HP0/HP0_DDR_LOWOCM": (0, 512 << 20)},
)
ULTRASCALE = SimpleNamespace(
    clock="clk_pl_0",
    frequency="PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ",
    registers=range(0x8000_0000, 0xA000_0000),
    address_bits="64",
    memory={"ps/SAXIGP2/HP0_DDR_LOW": (0, 2 << 30), "ps/SAXIGP2/HP0_DDR_HIGH": (32 << 30,) * 2},
)


@pytest.fixture(params=board_names())
def board(request):
    return load_board(request.param)


@pytest.fixture
def chip(board):
    return ZYNQ_7000 if board.part.startswith("xc7z") else ULTRASCALE


@pytest.fixture
def vivado(tmp_path, monkeypatch):
    program = tmp_path / "bin" / "vivado"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec tclsh "{STAND_IN}" "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    outcome = {"FREQ_HZ": "99999001", "PROGRESS": "100%", "WNS": "0.4", "WHS": "0.02", "SLACK": "1"}
    for name, value in outcome.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(built, tmp_path, vivado):
    return Path(shutil.copytree(built, tmp_path / built.name))


def calls(folder, command):
    rows = [line.split("\t") for line in (folder / "calls.tsv").read_text().splitlines()]
    return [row[1:] for row in rows if row[0] == command]


def settings(folder, cell):
    (words,) = [row[1] for row in calls(folder, "set_property") if row[-1] == cell]
    words = [word.strip("{}") for word in re.findall(r"\{.*?\}|\S+", words)]
    return {key.removeprefix("CONFIG."): v for key, v in zip(words[::2], words[1::2], strict=True)}


def verilog_ports(folder):
    (top,) = [row[3] for row in calls(folder, "create_bd_cell") if row[1] == "module"]
    assert ["-norecurse", f"{top}.v"] in calls(folder, "add_files")
    text = (folder / f"{top}.v").read_text()
    assert re.findall(r"^module (\w+)", text, re.MULTILINE) == [top]
    found = re.findall(r"^  (input|output) (?:\[(\d+):0\] )?(\w+);", text, re.MULTILINE)
    return {name: (direction, int(top or 0) + 1) for direction, top, name in found}


def ends_of_cells(folder):
    """Every interface, clock input and reset input in the block design."""
    ends = set(), set(), set()
    for _, form, _, kind, cell in calls(folder, "create_bd_cell"):
        if form == "module":
            buses = {name.rpartition("_")[0] for name in verilog_ports(folder) if "_axi" in name}
            names = buses, ["aclk"], ["aresetn"]
        elif "axi_interconnect" in kind:
            count = settings(folder, cell)
            sides = [f"{s}{k:02}_" for s in "SM" for k in range(int(count[f"NUM_{s}I"]))]
            inputs = [[side + pin for side in ["", *sides]] for pin in ("ACLK", "ARESETN")]
            names = [f"{side}AXI" for side in sides], *inputs
        else:
            names = [text.split() for text in VENDOR[kind.split(":")[2]]]
            if "axi_dma" in kind and settings(folder, cell).get("c_include_mm2s") == "0":
                names = [[name for name in group if "mm2s" not in name.lower()] for group in names]
        for found, group in zip(ends, names, strict=True):
            found.update(f"{cell}/{name}" for name in group)
    return ends


def check_connections(project):
    """Returns the pins of the top module that leave the chip."""
    interfaces, clocks, resets = ends_of_cells(project)
    links, nets = calls(project, "connect_bd_intf_net"), calls(project, "connect_bd_net")
    pins = {row[-1] for row in calls(project, "create_bd_port")}
    assert sorted(net for net in nets if net[0] in pins) == sorted([p, f"sorter/{p}"] for p in pins)
    nets = [net for net in nets if net[0] not in pins]
    assert sorted(end for link in links for end in link) == sorted(interfaces)
    for master, slave in links:
        assert "/m" in master.lower() and "/s" in slave.lower()
        assert ("axis" in master.lower()) == ("axis" in slave.lower())
    assert ["dma/M_AXIS_MM2S", "sorter/s_axis"] in links
    assert sorted(sink for _, sink in nets) == sorted(clocks | resets)
    assert {source for source, sink in nets if sink in clocks} in (
        {"ps/FCLK_CLK0"},
        {"ps/pl_clk0"},
    )
    assert all(re.search("(resetn0?|RESET0_N)$", source) for source, sink in nets if sink in resets)
    return pins


def test_every_interface_clock_and_reset_is_connected_once(project, board):
    write_project(project, board)
    run_vivado(project)
    assert f"-part\t{board.part}" in (project / "calls.tsv").read_text()
    assert all(row[3].endswith(":3.10") for row in calls(project, "create_bd_cell") if "ip" in row)
    assert f"{board.title}. Not yet run" in (project / "settings.tcl").read_text()
    assert not check_connections(project)


@pytest.fixture(scope="module")
def camera_line(cli, tmp_path_factory):
    line_model().save((folder := tmp_path_factory.mktemp("line")) / "model.json")
    options = "--line", "--camera", "rgb24", "--valves", 8, "--width", 64, "--board", "aup-zu3"
    cli("build", folder / "model.json", "-o", folder, *options)
    return folder


@pytest.mark.parametrize("board", [b for b in map(load_board, board_names()) if b.pins.camera])
def test_a_line_with_the_camera_port_is_connected_and_constrained(
    camera_line, tmp_path, vivado, board, chip
):
    shutil.copytree(camera_line, tmp_path, dirs_exist_ok=True)
    places = line_pins(board, LineBuild.of(8, camera="rgb24"))
    write_project(tmp_path, board, top="grainsort_line", pins=places)
    run_vivado(tmp_path)
    pins, ports = check_connections(tmp_path), verilog_ports(tmp_path)
    assert {name for name in ports if "_axi" not in name} - pins == {"aclk", "aresetn", "verdict"}
    windows = {(row[5], row[6]): int(row[1], 16) for row in calls(tmp_path, "assign_bd_address")}
    assert windows["ps/Data", "capture/S_AXI_LITE/Reg"] == board.addresses.capture_dma
    assert {memory for space, memory in windows if "capture/" in space} == set(chip.memory)
    assert settings(tmp_path, "capture")["c_addr_width"] == chip.address_bits

    (tmp_path / "read.tcl").write_text(READ_CONSTRAINTS)
    run_tool(["tclsh", "read.tcl", chip.clock], tmp_path)
    bits = {
        f"{pin}[{bit}]" if ports[pin][1] > 1 else pin
        for pin in pins
        for bit in range(ports[pin][1])
    }
    sampled = {bit for bit in bits if bit.startswith("camera_")} - {"camera_pclk"}
    assert {row[-1] for row in calls(tmp_path, "set_property") if "PACKAGE_PIN" in row[1]} == bits
    assert {row[-1] for row in calls(tmp_path, "set_false_path")} == bits - sampled - {
        "camera_pclk"
    }
    delays = {(row[2], row[-1]) for row in calls(tmp_path, "set_input_delay")}
    assert delays == {(side, bit) for side in ("-min", "-max") for bit in sampled}
    assert calls(tmp_path, "create_clock") == [
        ["-name", "camera_pclk", "-period", "11.765", "camera_pclk"]
    ]
    crossings = {(row[3], row[5]) for row in calls(tmp_path, "set_max_delay")}
    assert crossings == {("camera_pclk", chip.clock), (chip.clock, "camera_pclk")}
    # Two stages each: both of the FIFO's pointers, the sign of the clock, and the encoder's pins.
    assert (tmp_path / "grainsort_line.v").read_text().count('ASYNC_REG = "TRUE"') == 10


def test_ports_addresses_and_settings_match_the_verilog_and_the_driver(project, board, chip):
    write_project(project, board)
    run_vivado(project)
    expected = {"aclk": ("input", 1), "aresetn": ("input", 1)}
    for bus, signature in {"s_axi": AxiLite, "s_axis": AxiStream, "m_axis": AxiStream}.items():
        for name, member in signature.members.items():
            inward = (member.flow.name == "Out") == bus.startswith("s")
            expected[f"{bus}_{name}"] = ("input" if inward else "output", member.shape)
    ports = verilog_ports(project)
    assert ports == expected
    windows = {
        (row[5], row[6]): (int(row[1], 16), int(row[3], 16))
        for row in calls(project, "assign_bd_address")
    }
    shell_base, dma_base = board.addresses.shell, board.addresses.dma
    assert shell_base in chip.registers and dma_base in chip.registers
    assert windows == {
        ("ps/Data", "sorter/s_axi/reg0"): (shell_base, 1 << ports["s_axi_araddr"][1]),
        ("ps/Data", "dma/S_AXI_LITE/Reg"): (dma_base, 1 << 16),
        **{("dma/Data_MM2S", memory): span for memory, span in chip.memory.items()},
        **{("dma/Data_S2MM", memory): span for memory, span in chip.memory.items()},
    }
    dma = settings(project, "dma")
    assert (dma["c_include_sg"], dma["c_sg_length_width"]) == ("0", "26")
    assert int(dma["c_m_axis_mm2s_tdata_width"]) == ports["s_axis_tdata"][1]
    assert int(settings(project, "ps")[chip.frequency]) == CLOCK_MHZ
    assert dma["c_addr_width"] == chip.address_bits


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("WNS", "-0.01", "setup slack"),
        ("WHS", "-0.2", "hold slack"),
        ("WNS", "none", "setup slack"),
        ("FREQ_HZ", "96968727", "in place of 100 MHz"),
        ("PROGRESS", "40%", "implementation failed"),
    ],
)
def test_a_failed_run_leaves_no_bitstream(project, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(ToolError, match=message):
        run_vivado(project)
    assert not list(project.glob("grainsort.bit"))


def test_pins_become_ports_and_constraints(tmp_path, vivado):
    pins = [Pins("valves", "O", ("W14", "Y14")), Pins("trigger", "I", ("V12",))]
    write_project(tmp_path, load_board(), top="grainsort_other", pins=pins)
    run_vivado(tmp_path)
    assert calls(tmp_path, "create_bd_port") == [
        ["-dir", "O", "-from", "1", "-to", "0", "valves"],
        ["-dir", "I", "trigger"],
    ]
    assert ["valves", "sorter/valves"] in calls(tmp_path, "connect_bd_net")
    placed = re.findall(r"PIN (\w+) IOS.*\{(.*)\}\]", (tmp_path / "constraints.xdc").read_text())
    assert placed == [("W14", "valves[0]"), ("Y14", "valves[1]"), ("V12", "trigger")]


def test_build_runs_vivado_where_it_is_found(cli, model_path, tmp_path, vivado):
    result = cli("build", model_path, "-o", tmp_path / "out", "--toolchain", "vivado")
    assert "not yet run on a board" in result.stdout
    assert {"grainsort.bit", "grainsort.hwh"} <= {p.name for p in (tmp_path / "out").iterdir()}


def test_the_bare_core_is_built_for_any_part(cli, model_path, tmp_path, vivado, monkeypatch):
    options = "--part", "xc7a35tcpg236-1", "--clock", 250, "--dsps", 500, "--toolchain", "vivado"
    result = cli("build", model_path, "-o", (out := tmp_path / "out"), *options)
    assert "bare core for the xc7a35tcpg236-1 (not yet run" in result.stdout
    assert calls(out, "read_verilog") == [["grainsort_core.v"]]
    assert calls(out, "synth_design")[0][:4] == ["-top", "grainsort_core", "-part", options[1]]
    assert "-period 4.000 [get_ports clk]" in (out / "constraints.xdc").read_text()
    assert re.search(r"input (wire )?clk\b", (out / "grainsort_core.v").read_text())
    assert "board" not in json.loads((out / "manifest.json").read_text())
    monkeypatch.setenv("SLACK", "-0.3")
    with pytest.raises(ToolError, match="timing failed"):
        run_vivado(out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["xc7a35t; exec rm"], "is no chip's name"),
        ([""], "is no chip's name"),
        (["xc7a35tcpg236-1", "--toolchain", "open"], "only for a board"),
    ],
)
def test_what_a_part_cannot_do_is_refused(cli, model_path, tmp_path, options, message):
    result = cli("build", model_path, "-o", tmp_path / "out", "--part", *options, fails=True)
    assert message in result.stderr and not (tmp_path / "out").exists()


def test_a_faster_clock_deepens_the_pipeline(cli, built, model_path, tmp_path):
    fast = json.loads(cli("build", model_path, "-o", tmp_path, "--clock", 250, "--json").stdout)
    usual = json.loads((built / "manifest.json").read_text())
    assert fast["latency_cycles"] > usual["latency_cycles"]


def test_another_board_is_refused_and_nothing_is_written(cli, model_path, tmp_path):
    result = cli("build", model_path, "-o", tmp_path / "out", "--board", "zed", fails=True)
    assert "kv260, pynq-z1, pynq-z2" in result.output and not (tmp_path / "out").exists()


def test_the_engine_is_the_same_for_every_model(cli, model, tmp_path):
    model_of(with_gate(random_mlp(100, 51, 3))).save(tmp_path / "large.json")
    small, large = tmp_path / "small", tmp_path / "large"
    build(model, small, core="engine")
    assert "engine core, which suits" in cli("build", tmp_path / "large.json", "-o", large).stdout
    for name in ("grainsort_core.v", "grainsort_axi.v"):
        assert (small / name).read_text() == (large / name).read_text()
    bare = (small / "grainsort_core.v").read_text()
    assert all(text in bare for text in ("module grainsort_core(", "input clk;", "input rst;"))
    first, second = (json.loads((f / "manifest.json").read_text()) for f in (small, large))
    assert first["latency_cycles"] < second["latency_cycles"]
