"""The examples, the notebook and the systemd unit, run as their users run them."""

import configparser
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from grainsort import training
from grainsort.runtime import Model, open_device
from grainsort.vision.synthetic import write_training_folder

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "boards" / "pynq-z2" / "grainsort.service"


def example(name, *arguments):
    environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
    command = [sys.executable, ROOT / "docs" / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)


def test_a_core_in_ones_own_design(seeds, seeds_model, seeds_table):
    result = example("own_design.py", seeds_model, seeds_table)
    assert result.returncode == 0, result.stderr
    with open_device(model := Model.load(seeds_model), "cpu") as device:
        counts = Counter(model.classes[k] for k in device.run(seeds.features).best)
    assert result.stdout.splitlines() == [f"{name}: {counts[name]}" for name in model.classes]


@pytest.mark.needs("iverilog")
def test_ones_own_bench_passes_and_notices_another_model(cli, seeds_model, tmp_path):
    cli("build", seeds_model, "-o", tmp_path, "--core", "unrolled")
    result = example("own_bench.py", tmp_path)
    assert (result.returncode, result.stdout.count("TESTS=1 PASS=1")) == (0, 2), result.stdout

    content = json.loads(seeds_model.read_text())
    content["datapath"]["program"]["operations"][-1]["bias"][0] += 1
    (tmp_path / "grainsort.model.json").write_text(json.dumps(content))
    result = example("own_bench.py", tmp_path)
    assert result.returncode == 2
    assert "differ from numpy" in result.stdout


def test_the_notebook_runs_on_the_virtual_board(tmp_path):
    notebook = nbformat.read(UNIT.with_suffix(".ipynb"), as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert text.startswith("sim")
    assert re.search(r"^0 of 80 records differ", text, re.MULTILINE), text
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert "synthetic-tray.png" in (tmp_path / "lot-report.html").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_unit():
    result = subprocess.run(["systemd-analyze", "verify", UNIT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert UNIT.name not in result.stderr


def test_the_units_stop_signal_ends_its_command_cleanly(tmp_path):
    write_training_folder(tmp_path / "scans", scans=2, count=15)
    options = training.Options(features=("stream",), hidden=())
    model = training.train(training.load(tmp_path / "scans", options), options).model
    model.save(tmp_path / "line.json")
    (tmp_path / ".bash_profile").write_text(f"PATH={shlex.quote(str(Path(sys.executable).parent))}")
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    arguments = "line.json --source synthetic --reject starchy --kernels 0 -o rows.csv --json"
    line = unit["Service"]["ExecStart"].replace("$SORT_ARGUMENTS", arguments).replace("$$", "$")
    home, rows = {"HOME": str(tmp_path)}, tmp_path / "rows.csv"
    with subprocess.Popen(shlex.split(line), cwd=tmp_path, env=home, stdout=subprocess.PIPE) as run:
        try:
            deadline = time.monotonic() + 120
            while not (rows.exists() and len(rows.read_text().splitlines()) > 1):
                assert run.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            run.send_signal(signal.Signals[unit["Service"]["KillSignal"]])
            output, _ = run.communicate(timeout=int(unit["Service"]["TimeoutStopSec"]))
        finally:
            run.kill()
    assert run.returncode == 0
    assert json.loads(output)["total"] > 0
    assert (tmp_path / "grainsort-runs.jsonl").read_text()
