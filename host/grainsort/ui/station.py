"""The workbench's one line. It belongs to the server, so it runs on when the page is closed."""

import threading
from dataclasses import dataclass

from grainsort.errors import GrainsortError, InputError
from grainsort.files import write_whole
from grainsort.lot.running import lot_of
from grainsort.report.lot import lot_page
from grainsort.runtime import Model
from grainsort.runtime.line import Job, Run
from grainsort.runtime.line.opening import line_device
from grainsort.runtime.line.settings import settings_for
from grainsort.runtime.line.sources import SYNTHETIC, is_camera
from grainsort.ui.form import Form
from grainsort.ui.workspace import Item, Workspace

REFERENCES = "references.json"
_SYNTHETIC_LINE_RATE = 300.0  # slow enough for the eye to follow
_STOP_SECONDS = 15.0


@dataclass(frozen=True)
class Shift:
    """A run, its place in the workspace, and the thread that files its report."""

    item: Item
    run: Run
    clerk: threading.Thread


class Station:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._starting, self._called_off = threading.Lock(), threading.Event()
        self.shift: Shift | None = None

    @property
    def starting(self) -> bool:
        return self._starting.locked()

    @property
    def running(self) -> bool:
        return self.shift is not None and self.shift.clerk.is_alive()

    def start(self, form: Form) -> None:
        """Start, disarmed. A running line gives way only to a model and settings that are sound."""
        if not self._starting.acquire(blocking=False):
            raise InputError("the line is starting already; wait for it")
        try:
            self._called_off.clear()
            chosen = self._workspace.item("models", form.text("model") or "")
            model, item = Model.load(chosen.model_file), self._workspace.new("runs")
            job = self._job(form, item)
            if self.shift and self.running:
                settings_for(model, self.shift.run.source.width, job)
                self._end()
            run, _ = job.prepare(model)
            if self._called_off.is_set():
                run.stop()
            item.describe(
                chosen.about["name"],
                synthetic=job.source.lower() == SYNTHETIC,
                source=run.source.name,
                device=run.line.description,
                real=line_device(job.device) == "pynq",
                colours=chosen.about["colours"],
                form=form.fields,
            )
            clerk = threading.Thread(target=_file_report, args=(item, run.start()), daemon=True)
            clerk.start()
            self.shift = Shift(item, run, clerk)
        finally:
            self._starting.release()

    def arm(self, key: str | None) -> None:
        """`key` names the run that the person was looking at."""
        if not (shift := self.shift) or not self.running or shift.item.key != key:
            raise InputError("that run has ended; look at the line again before you arm it")
        shift.run.arm()

    def disarm(self) -> None:
        if self.shift:
            self.shift.run.disarm()

    def stop(self) -> None:
        self._called_off.set()
        self._end()

    def _end(self) -> None:
        if shift := self.shift:
            shift.run.stop()
            shift.clerk.join(_STOP_SECONDS)
            if shift.clerk.is_alive():
                shift.run.disarm()
                raise InputError("the line has not stopped yet; check that its camera answers")

    def _job(self, form: Form, item: Item) -> Job:
        source = form.text("source") or SYNTHETIC
        is_synthetic = source.lower() == SYNTHETIC
        if not is_synthetic and not is_camera(source):
            raise InputError(f"{source}: is no camera; give camera:N or {SYNTHETIC}")
        references = self._workspace.root / REFERENCES
        confidence, valves = form.number("confidence"), form.count("valves")
        rate = form.number("line_rate")
        return Job(
            source=source,
            device=form.text("device"),
            reject=form.texts("reject"),
            keep=form.texts("keep"),
            confidence=Job.confidence if confidence is None else confidence,
            valves=Job.valves if valves is None else valves,
            line_rate=_SYNTHETIC_LINE_RATE if rate is None and is_synthetic else rate,
            delay=form.number("delay"),
            pulse=form.number("pulse"),
            dpi=form.number("dpi"),
            trigger=form.ticked("trigger"),
            unsynchronised=form.ticked("unsynchronised"),
            references=references if references.exists() and not is_synthetic else None,
            arm=False,
            paced=is_synthetic,
            record=item.folder / "record.jsonl",
        )


def _file_report(item: Item, run: Run) -> None:
    error: str | None = "the line failed; the workbench's terminal says why"
    try:
        run.wait()
        error = None
    except GrainsortError as failure:
        error = str(failure)
    finally:
        last = run.snapshot()
        write_whole(item.folder / "report.html", lot_page(lot_of(last), run.source.name))
        item.write("run", {**last.as_json(), "was_armed": run.was_armed, "error": error})
