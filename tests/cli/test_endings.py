"""Output that cannot be written, and commands that are killed."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import pytest

STORED = Path(__file__).parents[1] / "released" / "stored"
MAIN = "from grainsort.cli.main import main; main()"
CLASSIFY = ("classify", STORED / "mlp.json", STORED / "synthetic-table.csv")
# `train` and `classify` get their workers from `parallel`. Here the work lasts until the kill.
BUSY = """
import os, pathlib, time, joblib
from grainsort.cli.main import main
from grainsort.files import staged_folder
from grainsort.workers import parallel

def work(number):
    pathlib.Path(f"worker-{number}").touch()
    time.sleep(600)

@main.command()
def busy():
    with staged_folder(pathlib.Path("output")):
        list(parallel(2)(joblib.delayed(work)(number) for number in range(2)))

main.get_command = lambda *_: busy
main(["busy"])
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and /proc")


def run(arguments, stdout):
    command = [sys.executable, "-c", MAIN, *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("arguments", [CLASSIFY, (*CLASSIFY, "--json"), ("--version",)])
def test_a_full_disk_gives_one_message(arguments):
    with Path("/dev/full").open("w") as full:
        result = run(arguments, full)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1 and "No space left" in message


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    result = run(CLASSIFY, writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (1, "")


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core gets no workers")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_command_leaves_no_workers(tmp_path, number):
    with subprocess.Popen([sys.executable, "-c", BUSY], cwd=tmp_path) as command:
        try:
            until(lambda: len(list(tmp_path.glob("worker-*"))) == 2)
            lists = Path(f"/proc/{command.pid}/task").glob("*/children")
            children = [pid for path in lists for pid in path.read_text().split()]
        finally:
            command.send_signal(number)
    assert len(children) >= 2 and command.returncode
    until(lambda: not any(map(is_running, children)))
    assert number == signal.SIGKILL or not list(tmp_path.glob(".grainsort-*"))
