# amaranth: UnusedElaboratable=no
"""Under cocotb: a sensor drives the top module's pins, and the valves' pins fire."""

import re

import numpy as np
import pytest

from grainsort.hdl.design import Design
from grainsort.runtime.bitstream import MODEL
from grainsort.sim.benches.regression import Regression
from grainsort.sim.cocotb_run import LOG, failures, run_cocotb
from grainsort.spec.line.build import LineBuild
from line.lines import line_model

BENCH = "grainsort.sim.benches.camera_regression"


@pytest.mark.long
@pytest.mark.needs("iverilog")
def test_pixels_in_and_valves_out(simulator, tmp_path):
    """Each format takes minutes. test_camera_port.py has them all, and `verify` takes any."""
    model, build = line_model(), LineBuild(width=64, camera="rgb565")
    design = Design.of(model.datapath, line=build)
    (source := tmp_path / "line.v").write_text(design.verilog(design.top))
    Regression(model.datapath, design.core, np.zeros((1, 1), np.int64), 0, (), build).save(tmp_path)
    model.save(tmp_path / MODEL)
    tool = "verilator" if simulator == "verilator" else "icarus"
    results = run_cocotb([source], design.top, BENCH, tmp_path, simulator=tool)
    assert (failures(results), len(results.findall(".//testcase"))) == ([], 1)
    (worst,) = re.findall(r"at most ([\d.]+) mm off", (tmp_path / LOG).read_text())
    assert float(worst) < 0.5
