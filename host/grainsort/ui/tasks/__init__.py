"""The jobs that the page can ask for. Only a job's own process imports its module."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from grainsort.extras import is_installed, not_installed
from grainsort.ui.form import Form
from grainsort.ui.workspace import Item, Json, Workspace

_MODULE_OF_EXTRA = {"train": "sklearn", "hdl": "amaranth", "sim": "cocotb"}


@dataclass(frozen=True)
class Task:
    """`function` in `module` works on an item of `kind`, and needs the install's `extra`."""

    kind: str
    module: str
    function: str
    extra: str | None = None

    def load(self) -> Callable[[Workspace, Item, Form], Json | None]:
        return pkgutil.resolve_name(f"{__name__}.{self.module}:{self.function}")

    def missing_extra(self) -> str | None:
        """Why this install cannot do the task, if it cannot."""
        if self.extra is None or is_installed(module := _MODULE_OF_EXTRA[self.extra]):
            return None
        return not_installed(module)


TASKS = {
    "durum": Task("data", "train", "draw_durum", "train"),
    "preview": Task("data", "train", "preview", "train"),
    "train": Task("data", "train", "run_train", "train"),
    "capture": Task("data", "gather", "run_capture"),
    "explore": Task("data", "gather", "run_explore", "train"),
    "trial": Task("models", "trial", "run_trial"),
    "look": Task("models", "trial", "look"),
    "tray": Task("lots", "grade", "grade_synthetic_tray"),
    "grade": Task("lots", "grade", "grade"),
    "project": Task("models", "hardware", "build_project", "hdl"),
    "resources": Task("models", "hardware", "synthesise", "hdl"),
    "verify": Task("models", "hardware", "run_verify", "sim"),
    "bench": Task("models", "hardware", "run_bench"),
}
