"""A run's running totals, and a still picture of them."""

import time
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from grainsort.arrays import Bytes, Floats, Ints
from grainsort.program import Flag
from grainsort.runtime.line.devices import State
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.scales import features_of
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.model import Model
from grainsort.spec.line.registers import Fault
from grainsort.vision.synthetic import BeltChunk

VIEW_LINES = 1024
RECENT_OBJECTS = 2000
_RATE_SECONDS = 3.0
_FAULTS = {
    Fault.DROPPED: "objects came faster than they could be judged; lower the feed or line rate",
    Fault.LATE: "verdicts came after the time of their pulse; lengthen --delay",
    Fault.UNREPORTED: "this computer fell behind, so the report lacks some sorted objects",
    Fault.SHORT_LINE: "lines ended early; check the sensor's width",
    Fault.BLOCKED: "an object went on for over 1,000 lines; clean the window, check the threshold",
    Fault.MODEL: "the engine lost its model; start the line again",
    Fault.CAPPED: "a valve was shut for staying open too long; lower the feed, or shorten --pulse",
    Fault.HEARTBEAT: "the heartbeat stopped, so the valves were shut; arm the line again",
}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Rates are over the last seconds on this computer's clock, and over the whole run at its end.

    `view` has the latest lines, from `view_line` on; `recent` has the latest objects.
    """

    model: Model
    running: bool
    seconds: float
    kernels_per_s: float
    pixels_per_s: float
    counts: Ints  # of each class, then unknown, clump and border
    areas: Floats  # for the same outcomes: the sums of the areas, and of their squares
    saturated: int
    ejected: int
    late: int
    pulses: Ints  # for each valve
    state: State
    view: Bytes
    view_line: int
    recent: Records

    @property
    def total(self) -> int:
        """Objects cut by the border stay out."""
        return int(self.counts[:-1].sum())

    @property
    def named_counts(self) -> dict[str, int]:
        names = (*self.model.classes, "unknown", "clump")
        return dict(zip(names, self.counts.tolist(), strict=False))

    @property
    def warnings(self) -> list[str]:
        return [text for fault, text in _FAULTS.items() if fault & self.state.faults]

    def recent_kernels(self) -> tuple[Floats, Ints]:
        """The features and best classes of the latest whole kernels."""
        kernels = self.recent[self.recent.whole]
        return features_of(self.model, kernels.codes), kernels.results.best.astype(np.intp)

    def drift(self) -> dict[str, float]:
        """How far each feature of the recent kernels lies from training, in standard deviations."""
        (features, best), record = self.recent_kernels(), self.model.training
        if not len(best):
            return {}
        spread = np.maximum(record.class_deviations, 0.04 * self.model.scaling.reach)
        shifts = (features - record.class_means[best]) / spread[best]
        return dict(zip(self.model.features, np.median(shifts, axis=0).tolist(), strict=True))

    def as_json(self) -> dict[str, Any]:
        state = self.state
        return {
            "total": self.total,
            "counts": self.named_counts,
            "border": int(self.counts[-1]),
            "ejected": self.ejected,
            "late": self.late,
            **{name: getattr(state, name) for name in ("dropped", "unreported", "specks", "lines")},
            "pulses": self.pulses.tolist(),
            "armed": state.armed,
            "healthy": state.healthy,
            "faults": [str(fault.name).lower() for fault in Fault if fault & state.faults],
            "seconds": round(self.seconds, 3),
            "kernels_per_s": round(self.kernels_per_s, 1),
            "pixels_per_s": round(self.pixels_per_s),
        }


class Totals:
    """Takes in a run's chunks and records. Its memory does not grow."""

    def __init__(self, settings: Settings) -> None:
        self._settings, model = settings, settings.model
        self.counts = np.zeros(len(model.classes) + 3, np.int64)
        self._areas = np.zeros((2, len(self.counts)))
        self._pulses = np.zeros(len(settings.rules.spans), np.int64)
        self._saturated = self._ejected = self._late = self._lines = 0
        self._view = np.empty((0, settings.width, 3), np.uint8)
        self._recent = Records.none(model)
        self._start = time.monotonic(), 0, 0
        self._marks = deque([self._start])

    def add(self, chunk: BeltChunk | None, records: Records) -> None:
        if chunk:
            self._lines = chunk.first_line + len(chunk.rgb)
            self._view = np.concatenate([self._view, chunk.rgb])[-VIEW_LINES:]
        columns = records.results.best.astype(np.intp)
        for flag, column in (Flag.UNKNOWN, 3), (Flag.BORDER, 1), (Flag.CLUMP, 2):
            columns[records.has(flag)] = len(self.counts) - column
        self.counts = self.counts + np.bincount(columns, minlength=len(self.counts))
        sums = [np.bincount(columns, records.area**power, len(self.counts)) for power in (1.0, 2.0)]
        self._areas = self._areas + sums
        hit = records[records.eject & ~records.late]
        valves = self._settings.rules.valves(hit.left, hit.right, hit.has(Flag.CLUMP))
        self._pulses = self._pulses + valves.sum(axis=0)
        self._saturated += int((records.results.saturated & records.whole).sum())
        self._ejected, self._late = self._ejected + len(hit), self._late + int(records.late.sum())
        self._recent = Records.joined([self._recent, records])[-RECENT_OBJECTS:]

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
            late=self._late,
            pulses=self._pulses,
            state=state,
            view=self._view,
            view_line=self._lines - len(self._view),
            recent=self._recent,
        )
