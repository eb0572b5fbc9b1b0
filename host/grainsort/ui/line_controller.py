"""The workbench's one line. It belongs to the server, so it runs on when the page is closed."""

import threading
from dataclasses import dataclass, replace

from grainsort.commands.sort import SortOptions, prepare_run, report_run
from grainsort.errors import GrainsortError, InputError
from grainsort.runtime import Model
from grainsort.runtime.line import Run
from grainsort.runtime.line.opening import line_device
from grainsort.runtime.line.settings import settings_for
from grainsort.runtime.line.sources import SYNTHETIC, is_camera
from grainsort.ui.form import Form
from grainsort.ui.workspace import Item, Workspace

REFERENCES = "references.json"
_SYNTHETIC_LINE_RATE = 300.0  # slow enough for the eye to follow
_STOP_SECONDS = 15.0


@dataclass(frozen=True)
class ActiveRun:
    """A run, its place in the workspace, and the thread that writes its report."""

    item: Item
    run: Run
    reporter: threading.Thread


class LineController:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._starting, self._cancelled = threading.Lock(), threading.Event()
        self.current: ActiveRun | None = None

    @property
    def starting(self) -> bool:
        return self._starting.locked()

    @property
    def running(self) -> bool:
        return self.current is not None and self.current.reporter.is_alive()

    def start(self, form: Form) -> None:
        """Start, disarmed. A running line is stopped only if the new settings are valid."""
        if not self._starting.acquire(blocking=False):
            raise InputError("the line is starting already; wait for it")
        try:
            self._cancelled.clear()
            chosen = self._workspace.item("models", form.text("model") or "")
            item = self._workspace.new("runs")
            options = self._options(form, chosen, item)
            if self.current and self.running:
                model = Model.load(chosen.model_file)
                settings_for(model, self.current.run.source.width, options.job())
                self._end()
            run, _ = prepare_run(options)
            if self._cancelled.is_set():
                run.stop()
            item.describe(
                chosen.about["name"],
                synthetic=options.source.lower() == SYNTHETIC,
                source=run.source.name,
                device=run.line.description,
                real=line_device(options.device) == "pynq",
                colours=chosen.about["colours"],
                form=form.fields,
            )
            arguments = item, options, run.start()
            reporter = threading.Thread(target=_report_when_done, args=arguments, daemon=True)
            reporter.start()
            self.current = ActiveRun(item, run, reporter)
        finally:
            self._starting.release()

    def arm(self, key: str | None) -> None:
        """`key` names the run that the person was looking at."""
        if not (current := self.current) or not self.running or current.item.key != key:
            raise InputError("that run has ended; look at the line again before you arm it")
        current.run.arm()

    def disarm(self) -> None:
        if self.current:
            self.current.run.disarm()

    def stop(self) -> None:
        self._cancelled.set()
        self._end()

    def _end(self) -> None:
        if current := self.current:
            current.run.stop()
            current.reporter.join(_STOP_SECONDS)
            if current.reporter.is_alive():
                current.run.disarm()
                raise InputError("the line has not stopped yet; check that its camera answers")

    def _options(self, form: Form, model: Item, item: Item) -> SortOptions:
        source = form.text("source") or SYNTHETIC
        is_synthetic = source.lower() == SYNTHETIC
        if not is_synthetic and not is_camera(source):
            raise InputError(f"{source}: is not a camera; give camera:N or {SYNTHETIC}")
        references = self._workspace.root / REFERENCES
        options = form.options(
            SortOptions,
            "device reject keep confidence valves line_rate delay pulse dpi model_dpi trigger "
            "unsynchronised",
            model_file=model.model_file,
            source=source,
            references=references if references.exists() and not is_synthetic else None,
            kernels=0,
            arm=False,
            paced=is_synthetic,
            record=item.folder / "record.jsonl",
            report=item.folder / "report.html",
        )
        if is_synthetic and options.line_rate is None:
            return replace(options, line_rate=_SYNTHETIC_LINE_RATE)
        return options


def _report_when_done(item: Item, options: SortOptions, run: Run) -> None:
    error: str | None = "the line failed; the workbench's terminal says why"
    try:
        run.wait()
        error = None
    except GrainsortError as failure:
        error = str(failure)
    finally:
        last = report_run(options, run).value
        item.write("run", {**last.as_json(), "was_armed": run.was_armed, "error": error})
