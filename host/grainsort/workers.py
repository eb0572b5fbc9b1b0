"""Where joblib's work goes: to this machine's cores, or to a cluster."""

import os
import threading
import time
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import joblib

# Set by `grainsort.cluster.on_cluster`. Its workers see none of this machine's files.
cluster: ContextVar["joblib.ParallelBackendBase | None"] = ContextVar("cluster", default=None)


def parallel(most_here: int) -> "joblib.Parallel":
    """Yields results in order, from the cluster or else from up to `most_here` processes."""
    import joblib  # slow to load, and small jobs do without it

    workers = min(joblib.cpu_count(), most_here)
    return joblib.Parallel(
        workers,
        backend=cluster.get(),
        return_as="generator",
        initializer=_end_with_parent,
        initargs=(os.getpid(),),
    )


def _end_with_parent(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each one watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()
