"""The sorting line as the host sees it. docs/guides/line.md describes it.

`Job(source="synthetic", reject=("starchy",)).prepare(model)` gives a `Run` to `start`. Then, from
any thread: `snapshot`, `arm`, `disarm`, `stop` and `wait`.
"""

from grainsort.runtime.line.job import Job
from grainsort.runtime.line.run import Run
from grainsort.runtime.line.settings import check_model
from grainsort.runtime.line.snapshot import Snapshot

__all__ = ["Job", "Run", "Snapshot", "check_model"]
