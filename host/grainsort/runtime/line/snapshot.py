"""A run's running totals, and a still picture of them."""

import time
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from grainsort.arrays import Bytes, Floats, Ints
from grainsort.program import Flag
from grainsort.runtime.good_product import count_reasons
from grainsort.runtime.line.devices import State
from grainsort.runtime.line.frames import Losses
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.scales import features_of
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.model import Model
from grainsort.spec.line.registers import RATE_OBJECTS, Fault
from grainsort.vision.stream.detection import MAX_SIDE
from grainsort.vision.synthetic import BeltChunk

VIEW_LINES = 1024
RECENT_OBJECTS = 2000
_RATE_SECONDS = 3.0
_FAULTS = {
    Fault.DROPPED: "objects came faster than they could be judged; lower the feed or line rate",
    Fault.LATE: "verdicts came after the time of their pulse; lengthen --delay",
    Fault.UNREPORTED: "this computer fell behind, so the report lacks some sorted objects",
    Fault.SHORT_LINE: "lines ended early; check the sensor's width",
    Fault.BLOCKED: "an object went on for over 1,000 lines; clean the window, check the backing",
    Fault.MODEL: "the engine lost its model; start the line again",
    Fault.CAPPED: "a valve was shut for staying open too long; lower the feed, or shorten --pulse",
    Fault.HEARTBEAT: "the heartbeat stopped, so the valves were shut; arm the line again",
    Fault.LIGHT: "the light has changed by more than the line makes up for; check the lamp",
    Fault.LOST_CLOCK: "the camera's pixel clock stopped; check its cable and its power",
    Fault.OVERRUN: "pixels were lost; check the camera's width, and that its clock is clean",
    Fault.NO_LINES: "the camera sent no lines for a while; check it, and its trigger",
    Fault.ENCODER: "the belt stood, or ran too fast; check --speed, or swap the encoder's A and B",
}
_NOTABLE_DRIFT = 2.0  # standard deviations
_MOSTLY_CLUMPS = 0.5


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Rates are over the last seconds on this computer's clock, and over the whole run at its end.

    `view` has the latest lines that the host saw, from `view_line` on, and `near_view` the objects
    of that time. `recent` has the latest objects.
    """

    model: Model
    running: bool
    seconds: float
    kernels_per_s: float
    pixels_per_s: float
    counts: Ints  # of each class, then unknown, clump and border
    areas: Floats  # for the same outcomes: the sums of the areas, and of their squares
    saturated: int
    ejected: int  # or would have been, if the line had been armed
    fired: Ints  # of those, the ones that met an armed line; for the same outcomes as `counts`
    late: int
    pulses: Ints  # for each valve
    state: State
    view: Bytes
    view_line: int
    near_view: Records
    recent: Records
    rate_fault: str | None = None  # why the reject rate last left its band
    reasons: Mapping[str, int] | None = None  # of the unknown kernels, for a model of good product
    losses: Losses = Losses()  # noqa: RUF009 (a tuple)
    camera_fault: str | None = None  # the name of the one that ended the run

    @property
    def total(self) -> int:
        """Objects cut by the border stay out."""
        return int(self.counts[:-1].sum())

    @property
    def in_view(self) -> Records:
        _, top, _, bottom = self.near_view.boxes.T
        return self.near_view[(bottom > self.view_line) & (top < self.view_line + len(self.view))]

    @property
    def named_counts(self) -> dict[str, int]:
        names = (*self.model.classes, "unknown", "clump")
        return dict(zip(names, self.counts.tolist(), strict=False))

    @property
    def named_fired(self) -> dict[str, int]:
        names = (*self.model.classes, "unknown", "clump", "border")
        return dict(zip(names, self.fired.tolist(), strict=True))

    @property
    def passed_disarmed(self) -> int:
        """Objects that were to be ejected, and passed because the valves were closed."""
        return self.ejected - int(self.fired.sum())

    @property
    def faults(self) -> list[str]:
        names = [str(fault.name).lower() for fault in Fault if fault & self.state.faults]
        return [*names, self.camera_fault] if self.camera_fault else names

    @property
    def warnings(self) -> list[str]:
        texts = [text for fault, text in _FAULTS.items() if fault & self.state.faults]
        if self.state.faults & Fault.REJECT_RATE:
            texts.append(self.rate_fault or "the reject rate left its band; see --reject-band")
        if self.losses.lost_lines:
            texts.append(
                "frames were dropped, so some of the belt passed unseen and unsorted; lower the "
                "frame rate or size, or check the camera's cable"
            )
        if self.named_counts["clump"] > _MOSTLY_CLUMPS * self.total:
            texts.append(
                "most objects are larger than any kernel that the model learnt; if they are single "
                "kernels, the scale differs from training's, so check --dpi and --aspect"
            )
        return texts

    def recent_kernels(self) -> tuple[Floats, Ints]:
        """The features and best classes of the latest whole kernels."""
        return _kernels(self.model, self.recent)

    def drift(self) -> dict[str, float]:
        """How far each feature of the recent kernels lies from training, in standard deviations."""
        return _drift(self.model, self.recent)

    def as_json(self) -> dict[str, Any]:
        state = self.state
        return {
            "total": self.total,
            "counts": self.named_counts,
            **({"reasons": dict(self.reasons)} if self.reasons else {}),
            "border": int(self.counts[-1]),
            "ejected": self.ejected,
            "ejected_armed": self.named_fired,
            "passed_disarmed": self.passed_disarmed,
            "late": self.late,
            **{name: getattr(state, name) for name in ("dropped", "unreported", "specks", "lines")},
            **{name: getattr(state, name) for name in ("short_lines", "overruns", "lost_clocks")},
            "pulses": self.pulses.tolist(),
            "armed": state.armed,
            "healthy": state.healthy,
            "faults": self.faults,
            **self.losses._asdict(),
            "light_gain": round(state.gain, 4),
            "seconds": round(self.seconds, 3),
            "kernels_per_s": round(self.kernels_per_s, 1),
            "pixels_per_s": round(self.pixels_per_s),
        }


def _kernels(model: Model, records: Records) -> tuple[Floats, Ints]:
    kernels = records[records.whole]
    return features_of(model, kernels.codes), model.nearest_classes(kernels.results.best)


def _drift(model: Model, records: Records) -> dict[str, float]:
    (features, best), record = _kernels(model, records), model.training
    if not len(best):
        return {}
    spread = np.maximum(record.class_deviations, 0.04 * model.scaling.reach)
    shifts = (features - record.class_means[best]) / spread[best]
    return dict(zip(model.features, np.median(shifts, axis=0).tolist(), strict=True))


def _rate_fault(settings: Settings, records: Records) -> str:
    """Says why so many of these objects were ejected, or so few."""
    model, (least, most), ejected = settings.model, settings.rules.band, records[records.eject]
    text = (
        f"{len(ejected) / len(records):.0%} of {len(records)} objects were ejected, outside the "
        f"--reject-band of {least / RATE_OBJECTS:.0%} to {most / RATE_OBJECTS:.0%}"
    )
    if len(ejected) < least:
        return f"{text}; check that the feed is the usual one, and what --reject names"
    outcome, count = Counter(ejected.outcomes(model.classes).tolist()).most_common(1)[0]
    text += f"; {count} of them were {outcome!r}"
    shifts = _drift(model, ejected)
    name = max(shifts, key=lambda name: abs(shifts[name]), default=None)
    if name and outcome != "clump" and abs(shifts[name]) > _NOTABLE_DRIFT:
        way = "above" if shifts[name] > 0 else "below"
        text += f", with {name} {abs(shifts[name]):.0f} standard deviations {way} training's"
    cures = {
        "unknown": "check the lamp, the focus, the scale and the product",
        "clump": "lower the feed, or check the scale and the backing",
        "border": "keep the feed away from the sides",
    }
    return f"{text}; {cures.get(outcome, 'check the feed, or widen the band')}"


class Totals:
    """Takes in a run's chunks and records. Its memory does not grow."""

    def __init__(self, settings: Settings) -> None:
        self._settings, model = settings, settings.model
        self.counts = np.zeros(len(model.classes) + 3, np.int64)
        self._fired = np.zeros_like(self.counts)
        self._areas = np.zeros((2, len(self.counts)))
        self._pulses = np.zeros(len(settings.rules.spans), np.int64)
        self._saturated = self._ejected = self._late = self._lines = self._view_end = 0
        self._view = np.empty((0, settings.width, 3), np.uint8)
        self._recent = self._near_view = self._unrated = Records.none(model)
        self._reasons: Counter[str] = Counter()
        self._rate_fault: str | None = None
        self._start = time.monotonic(), 0, 0
        self._marks = deque([self._start])

    def add(self, chunk: BeltChunk | None, records: Records, *, armed: bool) -> None:
        if chunk:
            self._lines = max(self._lines, chunk.first_line + len(chunk.rgb))
        if chunk and len(chunk.rgb):
            self._show(chunk)
        model = self._settings.model
        if model.good:
            self._reasons.update(count_reasons(records[records.whole].reasons(model)))
        columns = model.nearest_classes(records.results.best)
        for flag, column in (Flag.UNKNOWN, 3), (Flag.BORDER, 1), (Flag.CLUMP, 2):
            columns[records.has(flag)] = len(self.counts) - column
        self.counts = self.counts + np.bincount(columns, minlength=len(self.counts))
        sums = [np.bincount(columns, records.area**power, len(self.counts)) for power in (1.0, 2.0)]
        self._areas = self._areas + sums
        hit = records[in_time := records.eject & ~records.late]
        if armed:
            self._fired = self._fired + np.bincount(columns[in_time], minlength=len(self.counts))
        valves = self._settings.rules.valves(hit.left, hit.right, hit.has(Flag.CLUMP))
        self._pulses = self._pulses + valves.sum(axis=0)
        self._saturated += int((records.results.saturated & records.whole).sum())
        self._ejected, self._late = self._ejected + len(hit), self._late + int(records.late.sum())
        self._recent = Records.joined([self._recent, records])[-RECENT_OBJECTS:]
        if (self._near_view.last_line[-1:] < self._view_end + MAX_SIDE).all():
            self._near_view = self._recent
        self._unrated = Records.joined([self._unrated, records])
        while len(self._unrated) >= RATE_OBJECTS:
            rated, self._unrated = self._unrated[:RATE_OBJECTS], self._unrated[RATE_OBJECTS:]
            least, most = self._settings.rules.band
            if not least <= np.count_nonzero(rated.eject) <= most:
                self._rate_fault = _rate_fault(self._settings, rated)

    def _show(self, chunk: BeltChunk) -> None:
        """The camera port leaves gaps between its chunks, and their records may come first."""
        kept = self._view if chunk.first_line == self._view_end else self._view[:0]
        self._view = np.concatenate([kept, chunk.rgb])[-VIEW_LINES:]
        self._view_end, self._near_view = chunk.first_line + len(chunk.rgb), self._recent

    def snapshot(self, state: State, running: bool) -> Snapshot:
        marks, now = self._marks, time.monotonic()
        marks.append((now, int(self.counts[:-1].sum()), self._lines * self._settings.width))
        while len(marks) > 2 and marks[1][0] < now - _RATE_SECONDS:
            marks.popleft()
        seconds, *amounts = np.subtract(marks[-1], marks[0] if running else self._start).tolist()
        kernels, pixels = (amount / max(seconds, 1e-6) for amount in amounts)
        return Snapshot(
            model=self._settings.model,
            running=running,
            seconds=now - self._start[0],
            kernels_per_s=kernels,
            pixels_per_s=pixels,
            counts=self.counts,
            areas=self._areas,
            saturated=self._saturated,
            ejected=self._ejected,
            fired=self._fired,
            late=self._late,
            pulses=self._pulses,
            state=state,
            view=self._view,
            view_line=self._view_end - len(self._view),
            near_view=self._near_view,
            recent=self._recent,
            rate_fault=self._rate_fault,
            reasons=dict(self._reasons) or None,
        )
