"""Long work, each job in a process group of its own.

So a cancelled job stops at once, with any simulator or synthesis that it started, and no job
can slow the line or crash the server.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from grainsort.errors import InputError
from grainsort.ui.curves import CURVES, latest_curves
from grainsort.ui.tasks import TASKS
from grainsort.ui.workspace import Item, Json, Workspace

MAX_RUNNING = 4
_GRACE_SECONDS = 2.0


class TaskProcess:
    """`state` is "running", then "done", "failed" or "cancelled". `ended` hears of that first."""

    def __init__(
        self, workspace: Workspace, item: Item, task: str, form: Json, ended: Callable[[Json], None]
    ) -> None:
        self._status: Json = {"task": task, "state": "running", "title": "Starting", "total": 0}
        self._ended, self._cancelled = ended, dict[str, str]()
        self._scratch = tempfile.TemporaryDirectory(
            dir=workspace.scratch, ignore_cleanup_errors=True
        )
        self._process = subprocess.Popen(
            [sys.executable, "-m", "grainsort.ui.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._scratch.name,
            env={**os.environ, "TMPDIR": self._scratch.name},
            start_new_session=True,
        )
        request = {
            "root": str(workspace.root),
            "item": str(item.folder),
            "task": task,
            "form": form,
        }
        self._follower = threading.Thread(target=self._follow, args=(request,), daemon=True)
        self._follower.start()

    @property
    def running(self) -> bool:
        return self._status["state"] == "running"

    def status(self) -> Json:
        return {"curves": self._curves(), **self._status}

    def cancel(self, ending: Json) -> None:
        """Returns when the processes are gone. SIGTERM comes first, so that joblib can clean up."""
        self._cancelled = ending
        for number in signal.SIGTERM, signal.SIGKILL:
            if self._process.returncode is None:
                self._signal(number)
            self._follower.join(_GRACE_SECONDS)

    def _curves(self) -> list[list[float]]:
        return latest_curves(Path(self._scratch.name) / CURVES)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def _follow(self, request: Json) -> None:
        ending = {"state": "failed", "error": _NO_RESULT}
        with self._scratch, suppress(BrokenPipeError), self._process as process:
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            for line in process.stdout:
                event = json.loads(line) if line.endswith(b"\n") else {}
                if "state" in event:
                    ending = event
                else:
                    self._status = {**self._status, **event}
            self._signal(signal.SIGTERM)  # whatever a worker that crashed left running
            self._status = self.status()  # with the curves, before their file goes
        if self._cancelled and ending["state"] != "done":
            ending = self._cancelled
        try:
            self._ended({"task": request["task"], **ending})
        finally:
            self._status = {**self._status, **ending}


_NO_RESULT = "the job ended without a result; see the workbench's terminal, or free some memory"
_INTERRUPTED = {"state": "failed", "error": "the workbench ended during this job; start it again"}


class Jobs:
    """Each item has one job at a time. Its records keep each task's form, and the last ending."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.RLock()
        self._jobs: dict[Item, TaskProcess] = {}
        self._closed = False

    def start(self, item: Item, task: str, form: Json) -> Json:
        if message := TASKS[task].missing_extra():
            raise InputError(message)
        with self.idle(item):
            item.write("forms", {**(item.read("forms") or {}), task: form})
            if self._closed or len(self.busy()) >= MAX_RUNNING:
                raise InputError(f"{MAX_RUNNING} jobs are running; wait for one, or cancel it")
            item.write("job", {"task": task, **_INTERRUPTED})  # unless it ends otherwise
            ended = partial(self._ended, item)
            job = self._jobs[item] = TaskProcess(self._workspace, item, task, form, ended)
        return job.status()

    def start_or_fail(self, item: Item, task: str, form: Json) -> None:
        """For a job that follows other work: a refusal shows as its failure."""
        try:
            self.start(item, task, form)
        except InputError as error:
            item.write("job", {"task": task, "state": "failed", "error": str(error)})

    @contextmanager
    def idle(self, item: Item) -> Iterator[None]:
        """No job starts within the block."""
        with self._lock:
            if item in self.busy():
                name = item.about["name"]
                raise InputError(f"{name}: has a job running; wait for it, or cancel it")
            yield

    def busy(self) -> list[Item]:
        return [item for item, job in list(self._jobs.items()) if job.running]

    def is_running(self, task: str) -> bool:
        return any(job.running and job.status()["task"] == task for job in [*self._jobs.values()])

    def status(self, item: Item) -> Json | None:
        return job.status() if (job := self._jobs.get(item)) else item.read("job")

    def forget(self, item: Item) -> None:
        """After a change, the way in which its last job ended is no longer true of it."""
        self._jobs.pop(item, None)
        item.forget("job")

    def cancel(self, item: Item) -> None:
        if item in self.busy():
            self._jobs[item].cancel({"state": "cancelled"})

    def close(self) -> None:
        self._closed = True
        for item in self.busy():
            self._jobs[item].cancel(_INTERRUPTED)

    def _ended(self, item: Item, status: Json) -> None:
        """A result's `then` is a job for the model that it made."""
        item.write("job", status)
        if then := (result := status.get("result") or {}).get("then"):
            self.start_or_fail(self._workspace.item("models", result["model"]), **then)
