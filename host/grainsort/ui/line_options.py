"""From the page's form to the options of `sort`."""

from dataclasses import dataclass, replace
from pathlib import Path

from grainsort.commands.sort import SortOptions
from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.runtime.line import Run
from grainsort.runtime.line.opening import line_device
from grainsort.runtime.line.port.options import PORT, is_port
from grainsort.runtime.line.sources import SYNTHETIC, is_camera
from grainsort.runtime.line.timing import CYCLES_PER_MS
from grainsort.ui.data_sets import DataSet
from grainsort.ui.form import Form
from grainsort.ui.workspace import Item, Json, Workspace

CHUTE, CLIP = "chute", "clip"
REFERENCES = "references.json"
_FIELDS = (
    "device reject keep valves line_rate delay pulse max_open dpi model_dpi trigger "
    "unsynchronised advance frame_valid encoder speed"
)
_WIDTHS_A_SECOND, _LEAST_PACE = 0.25, 200.0  # slow enough for the eye to follow
_STEPS_A_SECOND = 4
_REAL_LINE_RATE = 300.0  # for pixels that no camera times
# The virtual board simulates every cycle, also between lines, and obeys only between steps.
_SIMULATED_STEP_CYCLES, _SIMULATED_PERIOD, _SIMULATED_DELAY_MS = 50_000, 10_000, 20


def is_live(source: str) -> bool:
    return is_camera(source) or is_port(source)


@dataclass(frozen=True)
class Choice:
    """A source as the commands take it. `item` holds it, if it is in the workspace."""

    source: str
    item: Item | None = None

    @property
    def is_live(self) -> bool:
        return is_live(self.source)

    def plain(self, text: str) -> str:
        """With the name that the page shows in place of a path in the workspace."""
        if not self.item:
            return text
        text = text.replace(self.source, self.item.about["name"])
        return text.replace(f"{self.item.files}/", "")


def chosen_source(workspace: Workspace, form: Form) -> Choice:
    """The page names no path: only a camera, or something in the workspace."""
    source = form.text("source") or SYNTHETIC
    if source == CHUTE:
        data = DataSet(workspace.item("data", form.text("data") or ""))
        return Choice(str(data.root), data.item)
    if source == CLIP:
        clip = workspace.item("clips", form.text("clip") or "")
        return Choice(str(clip.files / clip.about["file"]), clip)
    if source.lower() == SYNTHETIC:
        return Choice(SYNTHETIC)
    if not is_live(source):
        raise InputError(f"{source}: is not a camera; give camera:N, {PORT} or {SYNTHETIC}")
    return Choice(source)


def references_for(workspace: Workspace, choice: Choice, device: str | None) -> Path | None:
    is_real = choice.is_live and not (is_port(choice.source) and device == "sim")
    return path if is_real and (path := workspace.root / REFERENCES).exists() else None


def sensitivity_of(model: Item, form: Form) -> Json:
    """As an option: the form's, or else the one that was chosen for this model."""
    value = form.number("sensitivity") or (model.read("setting") or {}).get("sensitivity")
    if value is None:
        return {}
    return {"good_loss" if Model.load(model.model_file).good else "confidence": value}


def needs_spoiling(model: Model, data: DataSet) -> bool:
    """Good product alone has no defects to find, so it gets synthetic ones."""
    return bool(model.good) and len(data.classes(keep=False)) == 1


def sort_options(workspace: Workspace, form: Form, choice: Choice, run: Item) -> SortOptions:
    model = workspace.item("models", form.text("model") or "")
    is_chute, most = form.text("source") == CHUTE, form.number("most_ejected")
    if most is not None and not 0 < most <= 100:
        raise InputError("--most-ejected: give a percentage above 0, up to 100")
    if (pace := form.number("pace")) is not None and pace < 1:
        raise InputError("--pace: give 1 or more")
    options = form.options(
        SortOptions,
        _FIELDS + " coverage defects" * is_chute,
        model_file=model.model_file,
        source=choice.source,
        references=references_for(workspace, choice, form.text("device")),
        kernels=0,
        arm=False,
        record=run.folder / "record.jsonl",
        report=run.folder / "report.html",
        **sensitivity_of(model, form),
        **({} if most is None else {"reject_band": (0.0, most / 100)}),
    )
    if is_chute and choice.item:
        spoil = needs_spoiling(Model.load(model.model_file), DataSet(choice.item))
        options = replace(options, spoil=spoil)
    if options.device == "sim":
        _check_simulated(options)
    elif line_device(options.device) == "pynq" and not choice.is_live and not is_chute:
        options = replace(options, line_rate=options.line_rate or _REAL_LINE_RATE)
    return options


def set_pace(run: Run, options: SortOptions, choice: Choice, form: Form) -> None:
    """A camera sets its own pace. All else goes slowly enough to be watched."""
    if choice.is_live:
        return
    period, width = run.line.settings.timing.period, run.source.width
    pace = form.number("pace") or options.line_rate or max(_LEAST_PACE, _WIDTHS_A_SECOND * width)
    lines = pace / _STEPS_A_SECOND
    if options.device == "sim":
        lines = min(lines, _SIMULATED_STEP_CYCLES / period)
    run.pace(pace, max(1, round(lines)))


def _check_simulated(options: SortOptions) -> None:
    slowest = 1000 * CYCLES_PER_MS // _SIMULATED_PERIOD
    if options.line_rate is not None and options.line_rate < slowest:
        raise InputError(
            f"--line-rate: the virtual board simulates every clock cycle, and would take hours at "
            f"this rate; give {slowest:,} or more, or leave it empty"
        )
    if max(options.delay or 0, options.pulse or 0) > _SIMULATED_DELAY_MS:
        raise InputError(
            "the virtual board simulates every clock cycle; give --delay and --pulse of up to "
            f"{_SIMULATED_DELAY_MS} ms, or leave them empty"
        )
