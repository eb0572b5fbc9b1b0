"""The jobs that the page can ask for. Only a job's own process imports its module."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from grainsort import progress
from grainsort.extras import not_installed
from grainsort.ui.form import Form
from grainsort.ui.workspace import Item, Json, Workspace

_MODULE_OF_EXTRA = {"train": "sklearn", "hdl": "amaranth", "sim": "cocotb"}


@dataclass(frozen=True)
class Task:
    """`function` in `module` works on an item of `shelf`, and needs the install's `extra`."""

    shelf: str
    module: str
    function: str
    extra: str | None = None

    def load(self) -> Callable[[Workspace, Item, Form], Json | None]:
        return getattr(importlib.import_module(f"{__name__}.{self.module}"), self.function)

    def lacking(self) -> str | None:
        """Why this install cannot do the task, if it cannot."""
        if self.extra is None or find_spec(module := _MODULE_OF_EXTRA[self.extra]):
            return None
        return not_installed(module)


TASKS = {
    "durum": Task("data", "learning", "draw_durum", "train"),
    "preview": Task("data", "learning", "preview", "train"),
    "train": Task("data", "learning", "train", "train"),
    "tray": Task("lots", "grading", "grade_synthetic_tray"),
    "grade": Task("lots", "grading", "grade"),
    "project": Task("models", "hardware", "project", "hdl"),
    "resources": Task("models", "hardware", "resources", "hdl"),
    "verify": Task("models", "checking", "verify", "sim"),
    "bench": Task("models", "racing", "bench"),
}


def announce(title: str) -> None:
    """Name a step whose length is not known."""
    if tell := progress.listener.get():
        tell(title, 0, 0)
