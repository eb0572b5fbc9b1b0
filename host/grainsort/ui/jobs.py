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
from contextlib import suppress
from pathlib import Path

from grainsort.errors import InputError
from grainsort.ui.curves import CURVES, latest_curves
from grainsort.ui.workspace import Item, Json, Workspace

MAX_RUNNING = 4
_GRACE_SECONDS = 2.0


class TaskProcess:
    """`state` is "running", then "done", "failed" or "cancelled"."""

    def __init__(self, workspace: Workspace, item: Item, task: str, form: Json) -> None:
        self._status: Json = {"task": task, "state": "running", "title": "Starting", "total": 0}
        self._cancelled = False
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

    def cancel(self) -> None:
        """Returns when the processes are gone. SIGTERM comes first, so that joblib can clean up."""
        self._cancelled = True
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
            ending = {"state": "cancelled"}
        self._status = {**self._status, **ending}


_NO_RESULT = "the job ended without a result; see the workbench's terminal, or free some memory"


class Jobs:
    """Each item has one job at a time; its last is remembered."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._jobs: dict[Item, TaskProcess] = {}

    def start(self, item: Item, task: str, form: Json) -> Json:
        with self._lock:
            self.refuse_if_busy(item)
            if len(self.busy()) >= MAX_RUNNING:
                raise InputError(f"{MAX_RUNNING} jobs are running; wait for one, or cancel it")
            job = self._jobs[item] = TaskProcess(self._workspace, item, task, form)
        return job.status()

    def busy(self) -> list[Item]:
        return [item for item, job in list(self._jobs.items()) if job.running]

    def is_running(self, task: str) -> bool:
        return any(self._jobs[item].status()["task"] == task for item in self.busy())

    def refuse_if_busy(self, item: Item) -> None:
        if item in self.busy():
            raise InputError(f"{item.about['name']}: has a job running; wait for it, or cancel it")

    def status(self, item: Item) -> Json | None:
        return self._jobs[item].status() if item in self._jobs else None

    def cancel(self, item: Item) -> None:
        if item in self.busy():
            self._jobs[item].cancel()

    def close(self) -> None:
        for item in self.busy():
            self.cancel(item)
