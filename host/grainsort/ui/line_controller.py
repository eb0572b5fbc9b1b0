"""The workbench's one line. It belongs to the server, so it runs on when the page is closed."""

import logging
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from grainsort import progress
from grainsort.commands.common import load_model
from grainsort.commands.sort import SortOptions, prepare_run, report_run
from grainsort.errors import GrainsortError, InputError
from grainsort.extras import as_user_errors
from grainsort.runtime import Model
from grainsort.runtime.line import Run
from grainsort.runtime.line.opening import line_device
from grainsort.runtime.line.settings import check_model, classes_named
from grainsort.runtime.line.sources import SYNTHETIC, is_camera
from grainsort.runtime.plant.control import PlantControl
from grainsort.sim.chute.running import RunningSeparation
from grainsort.ui.form import Form
from grainsort.ui.line_options import Choice, chosen_source, set_pace, sort_options
from grainsort.ui.workspace import Item, Json, Workspace

_STOP_SECONDS = 15.0


class _StoppedError(Exception):
    """Stop was pressed while the line was starting."""


@dataclass(frozen=True)
class ActiveRun:
    """A run and its place in the workspace. `filed` is set once it has ended and has its report."""

    item: Item
    run: Run
    options: SortOptions
    choice: Choice
    separation: RunningSeparation | None
    filed: threading.Event

    def figures(self) -> Json:
        """What the page shows of both a live run and a past one."""
        now, sensitivity = self.run.snapshot(), self.run.sensitivity
        separation = self.separation and self.separation.under(self.run.asked_rules)
        return {
            **now.as_json(),
            "fired": list(now.named_fired.items()),
            "sensitivity": sensitivity,
            "separation": separation and separation.as_json(),
        }


class LineController:
    """`step` says what a start or a change is doing, and `problem` why the last one failed."""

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
        self._switching = threading.Lock()  # no Stop falls between the last check and the start
        self._ending: ActiveRun | None = None
        self.current: ActiveRun | None = None
        self.step: str | None = None
        self.problem: str | None = None

    @property
    def starting(self) -> bool:
        return self._starting.locked()

    @property
    def live(self) -> ActiveRun | None:
        return current if (current := self.current) and not current.filed.is_set() else None

    def state(self) -> Json:
        starting, current = self.starting, self.current
        running = current is not None and not current.filed.is_set()
        return {
            "starting": starting,
            "step": self.step if starting else None,
            "running": running,
            "stopping": running and current is self._ending,
            "armed": current is not None and current.run.snapshot().state.armed,
            "key": current and current.item.key,
            "problem": self.problem,
        }

    def start(self, form: Form, product: int = 0) -> None:
        """Start, disarmed. A running line ends only if the form `replaces` it, and is sound."""
        if not self._starting.acquire(blocking=False):
            raise InputError("the line is starting already; wait for it")
        item, choice = self._workspace.new("runs"), Choice(SYNTHETIC)
        listening = progress.listener.set(self._advance)
        try:
            self._cancelled.clear()
            self.step, self.problem = "Checking the settings", None
            if (live := self.live) and live.item.key != form.text("replaces"):
                raise InputError("the line is running already; look at it, then change or stop it")
            choice = chosen_source(self._workspace, form)
            with suppress(_StoppedError), as_user_errors():
                self._begin(self._prepare(form, choice, item), form, product)
        except GrainsortError as error:
            self.problem = choice.plain(str(error))
            raise InputError(self.problem) from error
        finally:
            if not item.read("about"):
                shutil.rmtree(item.folder, ignore_errors=True)
            progress.listener.reset(listening)
            self._starting.release()

    def arm(self, key: str | None) -> None:
        self._named(key).run.arm()

    def set_sensitivity(self, key: str | None, value: float) -> None:
        self._named(key).run.set_sensitivity(value)

    def disarm(self) -> None:
        if self.current:
            self.current.run.disarm()

    def stop(self) -> None:
        with self._switching:
            self._cancelled.set()
        self.problem = None
        self._end()

    def _named(self, key: str | None) -> ActiveRun:
        """`key` names the run that the person was looking at."""
        if not (live := self.live) or live.item.key != key or live is self._ending:
            raise InputError("that run has ended; look at the line again")
        return live

    def _advance(self, title: str, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise _StoppedError
        self.step = f"{title}: {done:,} of {total:,}" if total else title

    def _prepare(self, form: Form, choice: Choice, item: Item) -> ActiveRun:
        """The old run goes on meanwhile, unless it holds the board or the camera that is needed."""
        options = sort_options(self._workspace, form, choice, item)
        model, job = load_model(options.model_file, options.model_dpi), options.job()
        if (live := self.live) and _compete(live.options, options):
            job.check(model, live.run)
            self._advance("Ending the last run", 0, 0)
            self._end()
        feed = job.read_feed(model)
        self._advance("Building the virtual board" if job.device == "sim" else "Opening", 0, 0)
        run, _ = prepare_run(options, feed)
        warnings = [choice.plain(text) for text in run.source.warnings]
        run.source = replace(run.source, name=choice.plain(run.source.name), warnings=warnings)
        separation = RunningSeparation(run.line, feed.defect_classes) if feed else None
        run.watchers += [separation] if separation else []
        return ActiveRun(item, run, options, choice, separation, threading.Event())

    def _begin(self, new: ActiveRun, form: Form, product: int) -> None:
        try:
            set_pace(new.run, new.options, new.choice, form)
            about = self._about(new, form)
            self._advance("Ending the last run", 0, 0)
            self._end()
            with self._switching:
                self._advance("Starting", 0, 0)
                new.item.describe(**about)
                new.run.start()
                threading.Thread(target=_file_when_done, args=(new,), daemon=True).start()
                self._plant.attach(new.run, product)
                self.current = new
        except BaseException:
            new.run.line.close()
            raise

    def _about(self, new: ActiveRun, form: Form) -> Json:
        model, settings = (
            self._workspace.item("models", form.text("model") or ""),
            new.run.line.settings,
        )
        source = new.choice.item.about if new.choice.item else {}
        return {
            "name": model.about["name"],
            "synthetic": source.get("synthetic", SYNTHETIC in new.run.source.name),
            "source": new.run.source.name,
            "device": new.run.line.description,
            "real": line_device(new.options.device) == "pynq",
            "colours": model.about["colours"],
            "good_loss": settings.model.good and settings.model.good.loss,
            "paced": not new.choice.is_live,
            "spoilt": new.options.spoil,
            "reject": [settings.model.classes[index] for index in settings.rules.reject],
            "form": form.fields,
        }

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
        return {"model": models[0]["key"], "reject": reject.split(","), "sensitivity": None}

    def _change_product(self, number: int) -> None:
        """Disarm first: if the change fails, the new product must not meet the old model's air."""
        assert self.current
        self.disarm()
        try:
            fields = {**self.current.item.about["form"], **self._products[number - 1]}
            self.start(Form({**fields, "replaces": self.current.item.key}), number)
        except GrainsortError as error:
            logging.getLogger(__name__).error("The product was not changed: %s", error)

    def _end(self) -> None:
        if live := self.live:
            self._ending = live
            if live.options.device == "sim":  # or it would simulate the wait for its last pulse
                live.run.disarm()
            live.run.stop()
            if not live.filed.wait(_STOP_SECONDS):
                live.run.disarm()
                raise InputError("the line has not stopped yet; check that its camera answers")


def _compete(old: SortOptions, new: SortOptions) -> bool:
    """Whether they need the same FPGA or the same camera."""
    on_the_board = line_device(old.device) == line_device(new.device) == "pynq"
    return on_the_board or (is_camera(new.source) and new.source == old.source)


def _file_when_done(ending: ActiveRun) -> None:
    error: str | None = "the line failed; the workbench's terminal says why"
    try:
        ending.run.wait()
        error = None
    except GrainsortError as failure:
        error = ending.choice.plain(str(failure))
    finally:
        try:
            report_run(ending.options, ending.run)
            facts = {"was_armed": ending.run.was_armed, "error": error}
            ending.item.write("run", {**ending.figures(), **facts})
        finally:
            ending.filed.set()
