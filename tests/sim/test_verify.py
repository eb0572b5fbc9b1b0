"""`verify` passes on right hardware, and catches planted faults."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring

from grainsort.hdl.design import Design
from grainsort.hdl.export import SHELL_MODULE, axi_design
from grainsort.hdl.shell import Shell
from grainsort.hdl.streams import PROCESSOR, fires
from grainsort.hdl.unrolled import UnrolledProcessor
from grainsort.program import Program
from grainsort.sim.stimulus import stimulus
from grainsort.sim.verification import verify
from programs import model_of, random_mlp, with_gate

DATAPATH = with_gate(random_mlp(5, 2, 3))
NO_REAL = np.empty((0, 5), dtype=np.int64)


@pytest.fixture
def model_path(tmp_path):
    model_of(DATAPATH).save(tmp_path / "model.json")
    return tmp_path / "model.json"


def planted(step, field, place):
    """The Verilog of a program with one integer off by one, under the right model's hash."""
    operations = list(DATAPATH.program.operations)
    values = getattr(operations[step], field).copy()
    values[place] += 1
    operations[step] = replace(operations[step], **{field: values})
    wrong = replace(DATAPATH, program=Program(DATAPATH.program.input_bits, tuple(operations)))
    wrong.__dict__["digest"] = DATAPATH.digest
    design = Design(wrong)
    return {top: design.verilog(top) for top in design.modules}


class DropsABeat(wiring.Component):
    def __init__(self):
        super().__init__(PROCESSOR)

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = inner = UnrolledProcessor(DATAPATH)
        wiring.connect(m, wiring.flipped(self), inner)
        beats = Signal(16)
        m.d.sync += beats.eq(beats + fires(inner.o))
        with m.If(beats == 42):
            m.d.comb += self.o.valid.eq(0)
        return m


def test_built_hardware_passes(cli, model_path, tmp_path):
    cli("build", model_path, "-o", tmp_path / "rtl")
    manifest = json.loads((tmp_path / "rtl/manifest.json").read_text())
    assert manifest["interval_cycles"] == 1 and manifest["latency_cycles"] > 1
    result = cli("verify", model_path, "--rtl", tmp_path / "rtl", "-o", tmp_path / "out", "--json")
    verdict = json.loads(result.stdout)
    assert verdict["vectors"] >= 1000 and verdict["mismatches"] == 0 and not verdict["waveforms"]
    assert verdict["coverage"]["missed"] == [] and len(verdict["coverage"]["functional"]) == 7
    assert len(ElementTree.parse(verdict["junit"]).findall(".//testcase")) == verdict["tests"] > 9


def test_a_wrong_weight_fails_the_command_and_leaves_a_waveform(cli, model_path, tmp_path):
    for top, verilog in planted(0, "weights", (3, 1)).items():
        (tmp_path / f"{top}.v").write_text(verilog)
    arguments = ["--rtl", tmp_path, "--vectors", 60, "-o", tmp_path / "out", "--json"]
    result = cli("verify", model_path, *arguments, fails=True)
    verdict = json.loads(result.stdout)
    assert verdict["vectors"] == 60 and verdict["mismatches"] > 0
    assert "differ from numpy" in result.stderr
    assert [path.stat().st_size > 0 for path in tmp_path.glob("out/*.fst")] == [True, True]
    assert ElementTree.parse(verdict["junit"]).findall(".//failure")


def test_a_wrong_table_entry_is_caught(tmp_path):
    codes = stimulus(DATAPATH, NO_REAL, 600, seed=0)
    verilog = planted(2, "tables", (0, 41))
    assert (
        verify(Design(DATAPATH), model_of(DATAPATH), codes, tmp_path, verilog=verilog).mismatches
        > 0
    )


def test_a_dropped_beat_is_caught(tmp_path):
    verilog = {SHELL_MODULE: axi_design(Shell(DropsABeat())).verilog()}
    codes = stimulus(DATAPATH, NO_REAL, 60, seed=0)
    verdict = verify(Design(DATAPATH), model_of(DATAPATH), codes, tmp_path, verilog=verilog)
    assert verdict.mismatches > 0 and verdict.failures


def test_the_default_vectors_read_nearly_every_table_entry():
    program = random_mlp(15, 10, 2)
    codes = stimulus(with_gate(program), np.empty((0, 15), dtype=np.int64), None, seed=0)
    dense, narrow = program.operations[:2]
    indices = narrow.apply(dense.apply(program.inputs_of(codes)))
    assert min(len(set(column)) for column in indices.T.tolist()) >= 254


def test_a_missing_simulator_names_the_cure(cli, model_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "install Icarus" in cli("verify", model_path, fails=True).stderr
