"""Installs grainsort beside pynq and the versions of the board, and runs under_pynq.py there."""

import json
import shutil
from pathlib import Path

import pytest

from board.image import BoardImage
from board.zynq import open_library
from grainsort.runtime import Model
from grainsort.runtime.bitstream import MODEL
from grainsort.runtime.selftest import EXAMPLE
from grainsort.sim.board import library_for


@pytest.mark.long
@pytest.mark.parametrize("pynq", ["3.0.1", "3.1.2"])
def test_under_the_real_pynq_package(tmp_path, pynq):
    image, datapath = BoardImage(tmp_path), Model.load(EXAMPLE / MODEL).datapath
    image.run(f"python3 -m pip install --no-compile numpy==1.21.5 pynq=={pynq} amaranth~=0.5.10 .")
    job = {core: library_for(datapath, core) for core in ("unrolled", "engine")}
    job |= {"open": open_library(datapath), "example": EXAMPLE, "pynq": pynq}
    (tmp_path / "job.json").write_text(json.dumps(job, default=str))
    shutil.copy(Path(__file__).with_name("under_pynq.py"), tmp_path)
    print(image.run("cd ..; python3 -m pytest -q -s --tb=short under_pynq.py"))
