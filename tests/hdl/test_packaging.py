"""A built folder in other people's tools."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from grainsort.hdl.building import build
from grainsort.hdl.design import Design
from grainsort.runtime.registers import Register
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.registers import LineRegister, Status
from line.lines import line_model
from programs import model_of, random_mlp, with_gate

AWKWARD = ("a\nendmodule", "`define X */ (* é \\", "verilator lint_off")
RICE = replace(model_of(with_gate(random_mlp(5, 2, 3))), classes=AWKWARD)
WHEAT = model_of(with_gate(random_mlp(2, 2, 2, seed=1)))
BOTH = """
module both;
  rice_tb #(0) rice ();
  wheat_tb #(0) wheat ();
  initial #100000 $finish;
endmodule
"""
STAND_IN = """
namespace eval ipx {}
proc unknown {args} { puts [join $args \\t]; lindex $args 1 }
source [lindex $argv 0]
"""


def run(folder, *command, fails=False):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def fusesoc(folder, target, name, fails=False):
    command = [Path(sys.executable).with_name("fusesoc"), "--cores-root", ".", "run"]
    return run(folder, *command, "--target", target, f"grainsort:models:{name}", fails=fails)


def assert_each_port_is_described(path):
    text = path.read_text()
    ports = re.findall(r"^  (?:input|output) .*?(\w+);", text, re.M)
    described = re.findall(r"^//   (?:input|output) +(?:\[\S+ +)?(\w+) +\S", text, re.M)
    assert sorted(ports) == sorted(described) != []


def assert_c_and_tcl_have_the_registers(folder, design, scratch):
    """Returns the value of each macro."""
    header, prefix = folder / f"{design.name}_registers.h", f"{design.name.upper()}_"
    names = re.findall(rf"^#define {prefix}(\w+) ", header.read_text(), re.M)
    prints = "".join(f'printf("%lu\\n", (unsigned long){prefix}{name});' for name in names)
    includes = f'#include <stdio.h>\n#include "{header}"\n#include "{folder}/grainsort_model.h"\n'
    (scratch / "main.c").write_text(f"{includes}int main(void) {{ {prints} }}\n")
    run(scratch, "cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "main.c")
    macros = dict(zip(names, map(int, run(scratch, "./a.out").split()), strict=True))
    assert len(macros) == len(names)

    (scratch / "vivado.tcl").write_text(STAND_IN)
    log = run(scratch, "tclsh", "vivado.tcl", folder / "package_ip.tcl")
    offsets = re.findall(r"^set_property\taddress_offset\t(\w+)\t(\w+)$", log, re.M)
    assert [int(offset, 16) for offset, _ in offsets] == design.registers
    assert [macros[name] for _, name in offsets] == design.registers
    assert re.findall(r"^add_files\t.*\t(.*)", log, re.M) == [f"{design.top}.v"]
    verilog = (folder / f"{design.top}.v").read_text()
    interfaces = re.findall(r"^  \w+ (\w+)_(?:awvalid|tvalid);", verilog, re.M)
    assert sorted(re.findall(r"-busif\t(\w+)", log)) == sorted(interfaces)
    return macros


@pytest.fixture(scope="module")
def rice(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rice")
    RICE.save(folder / "model.json")
    cli("build", folder / "model.json", "-o", folder, "--name", "rice")
    return folder


def test_the_header_names_the_model_and_keeps_users_names_as_text(rice):
    latency = json.loads((rice / "manifest.json").read_text())["latency_cycles"]
    for path in rice / "rice_core.v", rice / "rice_axi.v":
        header = path.read_text(encoding="ascii").partition("\n\nmodule ")[0]
        assert all(line.startswith("//") for line in header.splitlines())
        assert RICE.identity in header and f"{latency} cycles" in header
        quoted = re.findall(r'^//   \d +(".*")', header, re.M)
        assert tuple(map(json.loads, quoted)) == AWKWARD
        assert_each_port_is_described(path)


@pytest.mark.needs("iverilog")
def test_two_models_with_different_names_simulate_in_one_design(rice, tmp_path):
    build(WHEAT, tmp_path, name="wheat")
    (tmp_path / "both.v").write_text(BOTH)
    run(tmp_path, "iverilog", "-sboth", *rice.rglob("*.v"), *tmp_path.rglob("*.v"))
    passed = re.findall("PASS: (.*)", run(tmp_path, "vvp", "a.out"))
    assert sorted(passed) == ["both.rice", "both.wheat"]


@pytest.mark.needs("iverilog", "verilator", "make")
def test_fusesoc_runs_both_targets_and_fails_on_a_fault(rice, tmp_path):
    folder = shutil.copytree(rice, tmp_path / "rice")
    fusesoc(folder, "lint", "rice")
    assert "PASS: rice_tb" in fusesoc(folder, "sim", "rice")
    shutil.rmtree(folder / "build")
    shell = folder / "rice_axi.v"
    shell.write_text(
        re.sub(r"(assign m_axis_tdata =)[^;]*", r"\1 33'h100000000", shell.read_text())
    )
    assert "WIDTH" in fusesoc(folder, "lint", "rice", fails=True)
    assert "word 0 is 000000000" in fusesoc(folder, "sim", "rice", fails=True)


@pytest.mark.needs("iverilog")
def test_one_command_runs_the_regression_of_a_named_folder(cli, rice, tmp_path):
    arguments = ["--rtl", rice, "--vectors", 8, "-o", tmp_path, "--json"]
    verdict = json.loads(cli("verify", rice / "grainsort.model.json", *arguments).stdout)
    assert verdict["modules"] == ["rice_core", "rice_axi"] and not verdict["failures"]


@pytest.mark.needs("cc", "tclsh")
def test_the_c_header_and_the_vivado_ip_have_the_declared_registers(rice, tmp_path):
    macros = assert_c_and_tcl_have_the_registers(rice, Design(RICE.datapath, name="rice"), tmp_path)
    assert macros["SHELL_SCRATCH"] == Register.SCRATCH
    assert macros["BUILT_HASH_HIGH"] << 32 | macros["BUILT_HASH_LOW"] == RICE.datapath.digest


@pytest.mark.long
@pytest.mark.needs("cc", "tclsh", "iverilog", "verilator", "make")
def test_a_line_with_the_engine_and_a_camera_is_packaged(tmp_path):
    model, line, folder = line_model(), LineBuild.of(64, None, (), 4, "grey8"), tmp_path / "built"
    build(model, folder, core="engine", line=line)
    design = Design.of(model.datapath, "engine", line=line)
    for module in design.modules:
        assert_each_port_is_described(folder / f"{module}.v")
    macros = assert_c_and_tcl_have_the_registers(folder, design, tmp_path)
    assert macros["LINE_STATUS"] == LineRegister.STATUS
    assert macros["LINE_STATUS_ARMED_MASK"] == Status.ARMED
    for target in "lint", "lint_axi", "lint_core":
        fusesoc(folder, target, "grainsort")
    assert "PASS: grainsort_tb" in fusesoc(folder, "sim", "grainsort")


@pytest.mark.parametrize("name", ["", "2nd", "a-b", "a__b", "a\n", "é", "a" * 41])
def test_a_name_that_is_no_identifier_is_refused(cli, rice, tmp_path, name):
    result = cli("build", rice / "model.json", "-o", tmp_path / "out", "--name", name, fails=True)
    assert "cannot name a module" in result.stderr and not (tmp_path / "out").exists()
