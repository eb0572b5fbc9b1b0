"""--scheduler, against a Dask cluster of two worker processes on loopback."""

import os
import signal
import socket
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from dask import config
from distributed import Client, LocalCluster, SchedulerPlugin

from grainsort import cluster
from grainsort.vision.synthetic import write_training_folder


class Witness(SchedulerPlugin):
    """Counts the tasks that each worker finished."""

    def __init__(self):
        self.finished = Counter()

    def transition(self, key, start, finish, *_, worker=None, **details):
        if (start, finish) == ("processing", "memory"):
            self.finished[worker] += 1


class Killer(SchedulerPlugin):
    """Kills the first worker that is given a task. `pids` are those of our own workers."""

    def __init__(self, scheduler, pids):
        self.scheduler, self.pids, self.victim = scheduler, pids, None

    def transition(self, key, start, finish, *_, **details):
        if finish == "processing" and not self.victim:
            self.victim = self.scheduler.tasks[key].processing_on.address
            os.kill(self.pids[self.victim], signal.SIGKILL)


@contextmanager
def local_cluster(workers, **settings):
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=workers, host="127.0.0.1", **quiet, **settings) as made:
        yield made


@pytest.fixture(scope="module")
def dask():
    with local_cluster(2, threads_per_worker=2) as made:
        yield made


@pytest.fixture
def witness(dask):
    dask.scheduler.add_plugin(plugin := Witness(), name="witness")
    yield plugin
    dask.scheduler.remove_plugin("witness")


@pytest.fixture
def scans(dask, tmp_path, monkeypatch):
    """Relative to a working folder that the workers, already started, do not have."""
    monkeypatch.chdir(tmp_path)
    write_training_folder(Path("scans"), scans=2, count=12)
    return Path("scans")


def test_each_command_gives_the_same_bytes_and_its_work_goes_there(cli, dask, witness, scans):
    for tasks, *command in [
        (4, "measure", scans),
        (4 + 3 + 5, "train", scans, "--recipe", "seeds", "-o", "model.json"),
        (4, "classify", "model.json", scans, "--device", "float"),
        (4, "evaluate", "model.json", scans, "--device", "float"),
    ]:
        witness.finished.clear()
        here = cli(*command).stdout, [path.read_bytes() for path in Path().glob("*.json")]
        assert not witness.finished
        there = cli(*command, "--scheduler", dask.scheduler_address).stdout
        assert (there, [path.read_bytes() for path in Path().glob("*.json")]) == here
        assert witness.finished.total() >= tasks


@pytest.mark.long
@pytest.mark.parametrize("command", [("compare", "--json"), ("train", "--optimise", "area")])
def test_comparing_and_the_area_search(cli, dask, witness, seeds_table, tmp_path, command):
    command = (*command, seeds_table, *("-o", tmp_path / "m.json") * (command[0] == "train"))
    assert cli(*command, "--scheduler", dask.scheduler_address).stdout == cli(*command).stdout
    assert witness.finished.total() >= 6


def test_a_damaged_picture_keeps_its_name(cli, dask, scans):
    picture = next(scans.rglob("*.png"))
    picture.write_bytes(picture.read_bytes()[:5000])
    result = cli("measure", scans, "--scheduler", dask.scheduler_address, fails=True)
    assert f"Error: {picture}: the picture is cut off" in result.stderr


def test_the_same_model_when_a_worker_is_killed(
    cli, dask, witness, seeds_table, seeds_model, tmp_path
):
    with Client(dask, set_as_default=False) as client:
        killer = Killer(dask.scheduler, client.run(os.getpid))
    dask.scheduler.add_plugin(killer, name="killer")
    command = "train", seeds_table, "--recipe", "seeds", "-o", tmp_path / "m.json"
    cli(*command, "--scheduler", dask.scheduler_address)
    assert (tmp_path / "m.json").read_bytes() == seeds_model.read_bytes()
    assert killer.victim not in (None, *witness.finished)
    assert witness.finished.total() == 6


@pytest.fixture
def refusal(cli, seeds_table, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)

    def refusal(address):
        command = "train", seeds_table, "-o", tmp_path / "m.json", "--scheduler", address
        lines = cli(*command, fails=True).stderr.splitlines()
        assert not (tmp_path / "m.json").exists()
        return next(line for line in lines if line.startswith("Error: "))

    return refusal


def test_no_scheduler_is_one_error(refusal):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        assert "no Dask scheduler answers" in refusal(address)
        ours.listen()  # now it takes the call, and says nothing
        assert "no Dask scheduler answers" in refusal(address)
    for address in ("", "127.0.0.1:port", "127.0.0.1:99999"):
        assert "is not a scheduler's address" in refusal(address)


def test_no_worker_is_one_error(refusal):
    with local_cluster(0) as empty:
        assert "no worker answers" in refusal(empty.scheduler_address)


# A closing scheduler sends its workers away first, so either loss may be the one that is named.
@pytest.mark.parametrize(
    ("lost", "cause"), [("workers", "no worker has"), ("scheduler", "restart the cluster")]
)
def test_a_cluster_that_goes_away_is_one_error(refusal, monkeypatch, lost, cause):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 2)
    check = cluster._Backend.check_workers
    hasty = config.set({"distributed.comm.timeouts.connect": "2s"})  # or tidying up takes 30 s
    with hasty, local_cluster(1, processes=False, protocol="tcp://") as doomed:

        def check_then_lose(backend):
            check(backend)
            doomed.sync((doomed.workers[0] if lost == "workers" else doomed.scheduler).close)

        monkeypatch.setattr(cluster._Backend, "check_workers", check_then_lose)
        assert cause in refusal(doomed.scheduler_address)
