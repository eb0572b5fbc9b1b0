"""Installs grainsort beside pynq and the versions of the board, and runs under_pynq.py there."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from board.zynq import open_library
from grainsort.runtime import Model
from grainsort.runtime.bitstream import MODEL
from grainsort.runtime.selftest import EXAMPLE
from grainsort.sim.board import library_for
from grainsort.tools import cache_folder, run_tool

ROOT = Path(__file__).parents[2]
IMAGE = ["numpy==1.21.5", "opencv-python-headless==4.5.4.60", "pillow==9.0.1", "pynq==3.1.2"]
IMAGE += ["pynqmetadata==0.1.9", "pycparser<3", "pytest", "amaranth~=0.5.10"]


def board_python():
    folder = cache_folder("pynq-python")
    python = str(folder / "bin" / "python")
    if not (folder / "complete").exists():
        found = [*Path.home().glob(".pyenv/versions/3.10*/bin/python"), shutil.which("python3.10")]
        if not found[0]:
            pytest.skip("needs python3.10, on the PATH or from pyenv")
        run_tool([str(found[0]), "-m", "venv", "."], folder)
        run_tool([python, "-m", "pip", "install", "--no-compile", *IMAGE], folder)
        (folder / "complete").touch()
    run_tool([python, "-m", "pip", "install", "--no-compile", str(ROOT)], folder)
    return python


@pytest.mark.long
def test_under_the_real_pynq_package(tmp_path):
    python, datapath = board_python(), Model.load(EXAMPLE / MODEL).datapath
    job = {core: library_for(datapath, core) for core in ("unrolled", "engine")}
    job |= {"open": open_library(datapath), "example": EXAMPLE}
    (tmp_path / "job.json").write_text(json.dumps(job, default=str))
    shutil.copy(Path(__file__).with_name("under_pynq.py"), tmp_path)
    command = [python, "-m", "pytest", "-q", "-s", "--tb=short", "under_pynq.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
