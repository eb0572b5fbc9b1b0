"""A model, tried on a simulated chute of labelled kernels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from grainsort.lot.shares import wilson
from grainsort.progress import track
from grainsort.runtime import Model
from grainsort.runtime.line import Job, Run, Snapshot
from grainsort.runtime.line.feed import Feed
from grainsort.runtime.line.settings import least_score_for, margin_for, model_warnings
from grainsort.sim.chute.machine import Machine, StripStart
from grainsort.sim.chute.separation import Range, Separation
from grainsort.spec.line import chute as standard
from grainsort.vision.synthetic.belt import BeltChunk, joined

CONFIDENCES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
GOOD_LOSSES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
COVERAGES = (0.1, 0.2, 0.3, 0.4)
SWEEP_KERNELS = 4000  # for each other coverage
STRIP_LINES = 1280
_TOO_SPARSE = 0.85  # of the coverage that was asked for
_ENOUGH_LINES = 2000  # for the bare end of the strip not to matter
_FEW_KERNELS = 30
_STEPS, _POLL_SECONDS = 50, 0.05


@dataclass(frozen=True)
class OperatingPoint:
    """The outcome at one `setting` of a control."""

    setting: float
    before_jets: Separation
    with_jets: Separation

    def as_json(self, control: str) -> dict[str, Any]:
        before = self.before_jets.figures()
        return {control: self.setting, **self.with_jets.figures(), "before_jets": before}


@dataclass(frozen=True, eq=False)
class Trial:
    """`strip` is the start of the chute, and `last` the line's totals at its end."""

    job: Job
    feed: Feed
    machine: Machine
    device: str
    last: Snapshot
    strip: BeltChunk

    @cached_property
    def outcome(self) -> OperatingPoint:
        machine = self.machine
        return OperatingPoint(self.sensitivity, machine.before_jets(), machine.with_jets())

    @property
    def control(self) -> str:
        """The option that sets how much the line ejects, as a JSON key."""
        return "good_loss" if self.machine.settings.model.good else "confidence"

    @property
    def sensitivity(self) -> float:
        """Its value in this run."""
        curve = self.machine.settings.model.good
        return self.job.good_loss or curve.loss if curve else self.job.confidence

    @property
    def kernels(self) -> int:
        return len(self.machine.kernels)

    @property
    def singly(self) -> float:
        return float(self.machine.pairing.singly.mean())

    @property
    def kernels_per_s(self) -> float:
        return self.kernels / self.machine.seconds

    @property
    def coverage(self) -> float:
        """As it came out."""
        area = sum(kernel.area for kernel in self.machine.kernels)
        return area / (self.machine.lines * self.machine.settings.width)

    @cached_property
    def distinct(self) -> tuple[int, int]:
        """How many different good kernels were laid, and how many different defects."""
        origins, bad = np.array([k.origin for k in self.machine.kernels]), self.machine.bad
        return len(np.unique(origins[~bad])), len(np.unique(origins[bad]))

    @property
    def trained_on(self) -> int | None:
        """How many of the distinct kernels the model learnt from, if that is known."""
        if self.feed.trained_on is None:
            return None
        laid = {(kernel.origin, kernel.label) for kernel in self.machine.kernels}
        return sum(origin in self.feed.trained_on for origin, _ in laid)

    @property
    def singly_interval(self) -> Range:
        found = wilson(self.singly * sum(self.distinct), sum(self.distinct))
        return found.low, found.high

    def at_confidence(self, confidence: float) -> OperatingPoint:
        """What a run with this `confidence` gives, from this run's records."""
        machine, settings = self.machine, self.machine.settings
        rules = replace(settings.rules, margin=margin_for(settings.model, confidence))
        return OperatingPoint(confidence, machine.before_jets(rules), machine.with_jets(rules))

    def at_good_loss(self, loss: float) -> OperatingPoint:
        machine, settings = self.machine, self.machine.settings
        rules = replace(settings.rules, least_score=least_score_for(settings.model, loss))
        return OperatingPoint(loss, machine.before_jets(rules), machine.with_jets(rules))

    @cached_property
    def by_sensitivity(self) -> list[OperatingPoint]:
        if self.machine.settings.model.good:
            return [self.at_good_loss(each) for each in sorted({*GOOD_LOSSES, self.sensitivity})]
        return [self.at_confidence(each) for each in sorted({*CONFIDENCES, self.job.confidence})]

    def by_coverage(self) -> list[OperatingPoint]:
        """This run, among shorter ones of the twin at other coverages."""
        own, model = self.job.coverage or standard.COVERAGE, self.machine.settings.model
        short = replace(self.job, device="cpu", kernels=min(self.kernels, SWEEP_KERNELS))
        return [
            replace(trial.outcome, setting=coverage)
            for coverage in sorted({*COVERAGES, own})
            for job in [replace(short, coverage=coverage)]
            for trial in [self if coverage == own else run_trial(model, self.feed, job)]
        ]

    @property
    def warnings(self) -> list[str]:
        texts = [*self.feed.warnings, *model_warnings(self.machine.settings.model)]
        if self.trained_on:
            texts.append(
                f"the model was trained on {self.trained_on:,} of these {sum(self.distinct):,} "
                "kernels, so the figures are too good; try pictures that it has never seen"
            )
        if 0 < (fewest := min(filter(None, self.distinct))) < _FEW_KERNELS:
            kind = "good kernels" if fewest == self.distinct[0] else "defects"
            texts.append(f"only {fewest} different {kind} were laid; see the wide intervals")
        asked = self.job.coverage or standard.COVERAGE
        if self.machine.lines > _ENOUGH_LINES and self.coverage < _TOO_SPARSE * asked:
            texts.append(f"these kernels covered only {self.coverage:.0%}; no more would fit")
        return [*texts, *self.last.warnings]

    def as_json(self, by_coverage: Sequence[OperatingPoint] = ()) -> dict[str, Any]:
        before, after, line = self.outcome.before_jets, self.outcome.with_jets, self.last.as_json()
        return {
            **after.figures(),
            "singly": self.singly,
            "kernels_per_s": round(self.kernels_per_s, 1),
            "intervals": {**after.intervals(*self.distinct), "singly": self.singly_interval},
            "before_jets": {**before.figures(), "intervals": before.intervals(*self.distinct)},
            "feed_purity": after.feed_purity,
            "kernels": self.kernels,
            "distinct": dict(zip(("good", "defects"), self.distinct, strict=True)),
            "trained_on": self.trained_on,
            "coverage": self.coverage,
            "valves": len(self.machine.settings.rules.spans),
            **{key: line[key] for key in ("late", "dropped", "faults", "light_gain")},
            "sensitivity": [point.as_json(self.control) for point in self.by_sensitivity],
            "by_coverage": [point.as_json("coverage") for point in by_coverage],
            "data": self.feed.name,
            "device": self.device,
            "basis": "simulated",
            "warnings": self.warnings,
        }


def run_trial(model: Model, feed: Feed, job: Job) -> Trial:
    """`job` says how the chute and the line differ from the standard; its source is not used."""
    run, machine = job.prepare(model, feed)
    run.watchers.append(start := StripStart(STRIP_LINES))
    title = f"Sorting at {job.coverage or standard.COVERAGE:.0%} coverage"
    _follow(run, machine, job.kernels or standard.KERNELS, title)
    return Trial(job, feed, machine, run.line.description, run.snapshot(), joined(start.chunks))


def _follow(run: Run, machine: Machine, kernels: int, title: str) -> None:
    run.start()
    try:
        for step in track(range(1, _STEPS + 1), title, _STEPS):
            while _STEPS * len(machine.kernels) < step * kernels and not run.wait(_POLL_SECONDS):
                pass
    finally:
        run.stop()
        run.wait()
