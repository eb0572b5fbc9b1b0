"""The workbench's one line. It belongs to the server, so it runs on when the page is closed."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grainsort.commands.sort import SortOptions, prepare_run, report_run
from grainsort.errors import GrainsortError, InputError
from grainsort.runtime import Model
from grainsort.runtime.line import Run
from grainsort.runtime.line.opening import line_device
from grainsort.runtime.line.port.options import PORT, is_port
from grainsort.runtime.line.settings import check_model, classes_named, settings_for
from grainsort.runtime.line.sources import SYNTHETIC, is_camera
from grainsort.runtime.plant.control import PlantControl
from grainsort.ui.form import Form
from grainsort.ui.workspace import Item, Json, Workspace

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
    def __init__(
        self, workspace: Workspace, plant: PlantControl, products: Sequence[tuple[str, str]]
    ) -> None:
        """Each of the `products` is the name of a model in the workspace, and what to eject."""
        self._workspace, self._plant = workspace, plant
        self._products = [self._product(name, reject) for name, reject in products]
        plant.change_product = lambda number: threading.Thread(
            target=self._change_product, args=(number,), daemon=True
        ).start()
        self._starting, self._cancelled = threading.Lock(), threading.Event()
        self.current: ActiveRun | None = None

    @property
    def starting(self) -> bool:
        return self._starting.locked()

    @property
    def running(self) -> bool:
        return self.current is not None and self.current.reporter.is_alive()

    def start(self, form: Form, product: int = 0) -> None:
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
                synthetic=SYNTHETIC in run.source.name,
                source=run.source.name,
                device=run.line.description,
                real=line_device(options.device) == "pynq",
                colours=chosen.about["colours"],
                form=form.fields,
            )
            arguments = item, options, run.start()
            reporter = threading.Thread(target=_report_when_done, args=arguments, daemon=True)
            reporter.start()
            self._plant.attach(run, product)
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

    def _product(self, name: str, reject: str) -> Json:
        """The fields of the page's form that choose it."""
        models = [about for about in self._workspace.listed("models") if about["name"] == name]
        if len(models) != 1:
            raise InputError(
                f"--product {name}: the workspace has {len(models)} models of this name; "
                "give the name of exactly one"
            )
        model = Model.load(self._workspace.item("models", models[0]["key"]).model_file)
        check_model(model)
        classes_named(model, reject)
        return {"model": models[0]["key"], "reject": reject.split(",")}

    def _change_product(self, number: int) -> None:
        """Disarm first: if the change fails, the new product must not meet the old model's air."""
        assert self.current
        self.disarm()
        try:
            fields = {**self.current.item.about["form"], **self._products[number - 1]}
            self.start(Form(fields), number)
        except GrainsortError as error:
            logging.getLogger(__name__).error("The product was not changed: %s", error)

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
        if not is_synthetic and not is_camera(source) and not is_port(source):
            raise InputError(f"{source}: is not a camera; give camera:N, {PORT} or {SYNTHETIC}")
        is_simulated = is_synthetic or (is_port(source) and form.text("device") == "sim")
        references = self._workspace.root / REFERENCES
        options = form.options(
            SortOptions,
            "device reject keep confidence valves line_rate delay pulse dpi model_dpi trigger "
            "unsynchronised advance frame_valid encoder speed",
            model_file=model.model_file,
            source=source,
            references=references if references.exists() and not is_simulated else None,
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
