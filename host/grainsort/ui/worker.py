"""The process of one job: a request on standard input, and events on standard output."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from grainsort import progress
from grainsort.errors import GrainsortError
from grainsort.extras import as_user_errors
from grainsort.ui.form import Form
from grainsort.ui.tasks import TASKS
from grainsort.ui.workspace import Item, Workspace

_SECONDS_APART = 0.1


class Events:
    """Takes standard output for itself, so that nothing a library prints is read as an event."""

    def __init__(self) -> None:
        self._pipe = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)
        self._told = 0.0

    def send(self, **event: Any) -> None:
        self._pipe.write(json.dumps(event) + "\n")

    def advance(self, title: str, done: int, total: int) -> None:
        if done in (0, total) or time.monotonic() - self._told > _SECONDS_APART:
            self._told = time.monotonic()
            self.send(title=title, done=done, total=total)


def _end_with_the_server() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)


def main() -> None:
    request, events = json.loads(sys.stdin.readline()), Events()
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    os.nice(5)  # the line comes first
    progress.listener.set(events.advance)
    workspace, item = Workspace(Path(request["root"])), Item(Path(request["item"]))
    try:
        with as_user_errors():
            result = TASKS[request["task"]].load()(workspace, item, Form(request["form"]))
    except GrainsortError as error:
        events.send(state="failed", error=str(error))
    else:
        events.send(state="done", result=result)


if __name__ == "__main__":
    main()
