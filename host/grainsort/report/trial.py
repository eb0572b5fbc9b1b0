"""The report of a trial: one self-contained, printable page."""

from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from grainsort.report import trial_text
from grainsort.report.charts import new_axes, png_of
from grainsort.report.chute_pictures import annotated_strip
from grainsort.report.page import COLOURS, render
from grainsort.sim.chute.trial import SWEEP_KERNELS, OperatingPoint, Trial

_SHARES = ("removed", "good_lost")
_LABELLED_CONFIDENCES = (0.5, 0.9, 0.99, 0.999)
_LABELLED_LOSSES = (0.002, 0.01, 0.05, 0.2)


def trial_page(trial: Trial, by_coverage: Sequence[OperatingPoint]) -> str:
    shares = _SHARES if trial.distinct[1] else _SHARES[1:]
    return render(
        "trial.html",
        trial=trial,
        text=trial_text,
        by_coverage=by_coverage,
        sweep_kernels=min(SWEEP_KERNELS, trial.kernels),
        confidence_charts={name: _confidence_chart(trial, name) for name in shares},
        coverage_charts={name: _coverage_chart(by_coverage, name) for name in shares},
        strip=annotated_strip(trial),
        version=version("grainsort"),
    )


def _confidence_chart(trial: Trial, name: str) -> bytes:
    """Spaced by the odds, as the line's margin is."""
    labelled = _LABELLED_CONFIDENCES if trial.control == "confidence" else _LABELLED_LOSSES
    points, ticks = trial.by_sensitivity, np.array(labelled)
    settings = np.array([point.setting for point in points])
    places = dict(zip(np.log(ticks / (1 - ticks)), map("{:g}".format, ticks), strict=True))
    return _chart(
        points,
        np.log(settings / (1 - settings)),
        places,
        f"--{trial.control.replace('_', '-')}",
        name,
    )


def _coverage_chart(points: Sequence[OperatingPoint], name: str) -> bytes:
    percents = np.array([100 * point.setting for point in points])
    return _chart(points, percents, {x: f"{x:g}" for x in percents}, "coverage, %", name)


def _chart(
    points: Sequence[OperatingPoint], x: np.ndarray, ticks: dict[float, str], label: str, name: str
) -> bytes:
    axes = new_axes(label, f"{trial_text.TITLES[name].lower()}, %")
    lines = ("with_jets", "with the jets", "o-"), ("before_jets", "before the jets", ".--")
    for colour, (stage, title, style) in zip(COLOURS, lines, strict=False):
        shares = np.array([getattr(getattr(point, stage), name) for point in points], float)
        axes.plot(x, 100 * shares, style, color=colour, label=title, markersize=5, clip_on=False)
    axes.set_xticks(list(ticks), list(ticks.values()))
    low, high = axes.get_ylim()
    axes.set_ylim((max(0, min(low, 95)), 100) if name == "removed" else (0, min(high, 100)))
    axes.grid(axis="y", color="#e6e9ec")
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return png_of(axes)
