"""Installs grainsort beside pynq and the versions of the board, and runs under_pynq.py there."""

import json
import shutil
from pathlib import Path

import pytest

from board.image import IMAGES, BoardImage
from board.zynq import open_library
from grainsort.hdl.design import Design
from grainsort.runtime import Model
from grainsort.runtime.bitstream import MODEL
from grainsort.runtime.selftest import EXAMPLE
from grainsort.sim.compiled import compile_design
from grainsort.spec.boards import board_names, load_board


@pytest.mark.long
@pytest.mark.parametrize("pynq", ["3.0.1", "3.1.2", "4.0.0"])
def test_under_the_real_pynq_package(tmp_path, pynq):
    """As each board that has an image of that release."""
    image, datapath = BoardImage(tmp_path, pynq[0]), Model.load(EXAMPLE / MODEL).datapath
    numpy = IMAGES[pynq[0]][1][0]
    image.run(f"python3 -m pip install --no-compile {numpy} pynq=={pynq} amaranth~=0.5.10 .")
    shutil.copy(Path(__file__).with_name("under_pynq.py"), tmp_path)
    boards = [
        board
        for board in map(load_board, board_names())
        if any(name[:3] == pynq[:3] for name in board.processor.pynq_images)
    ]
    assert boards
    for board in boards:
        job = {"board": board.name, "example": EXAMPLE, "pynq": pynq}
        for core in "unrolled", "engine":
            job[core] = compile_design(Design.of(datapath, core, board=board.name))
        if board.xray_device:
            job["open"] = open_library(datapath)
        (tmp_path / "job.json").write_text(json.dumps(job, default=str))
        print(board.title, image.run("cd ..; python3 -m pytest -q -s --tb=short under_pynq.py"))
