"""The charts of a training report. Users' names stay out of them, in the page's own text."""

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from grainsort.models.anfis import grade_names
from grainsort.models.area import Frontier
from grainsort.program.floats import Anfis
from grainsort.report.charts import new_axes, png_of
from grainsort.report.page import COLOURS
from grainsort.training.validation import Validation

_MOST_POINTS = 3000
_SHOWN_BELOW = 0.05  # of accuracy, under the margin


def loss_chart(losses: list[float], x_label: str, y_label: str) -> bytes:
    axes = new_axes(x_label, y_label)
    axes.plot(np.arange(1, len(losses) + 1), losses, color=COLOURS[0])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if losses and max(losses) > 10 * min(losses) > 0:
        axes.set_yscale("log")
    return png_of(axes)


def agreement_chart(found: Validation) -> bytes:
    axes = new_axes("lead in float", "lead in fixed point")
    stride = len(found.rows) // _MOST_POINTS + 1
    differs = (found.best != found.float_best)[::stride]
    x, y = found.float_leads[::stride], found.leads[::stride]
    axes.axhline(0, color="#d5dade", linewidth=1, zorder=0)
    axes.axvline(0, color="#d5dade", linewidth=1, zorder=0)
    axes.plot(x[~differs], y[~differs], ".", color=COLOURS[0], markersize=3, label="same class")
    axes.plot(x[differs], y[differs], "x", color=COLOURS[5], label="different class")
    axes.legend(frameon=False, loc="upper left")
    return png_of(axes)


def area_chart(frontier: Frontier, float_accuracy: float) -> bytes:
    """The designs' shortfalls, hung from the float model's cross-validated accuracy."""
    axes, top = new_axes("LUTs, estimated", "expected accuracy, %"), 100 * float_accuracy
    margin = frontier.chosen.shortfall if frontier.budget else frontier.margin
    shown = [design for design in frontier.designs if design.shortfall <= margin + _SHOWN_BELOW]
    shown = shown or [frontier.chosen]
    luts, accuracies = zip(*((d.luts, top - 100 * d.shortfall) for d in shown), strict=True)
    axes.axhline(top, color=COLOURS[2], linewidth=1, label="float")
    if frontier.budget:
        axes.axvline(frontier.budget, color=COLOURS[2], linewidth=1, ls="--", label="budget")
    else:
        axes.axhline(top - 100 * margin, color=COLOURS[2], linewidth=1, ls="--", label="margin")
    axes.plot(luts, accuracies, ".-", color=COLOURS[0], drawstyle="steps-post", label="designs")
    chosen = frontier.chosen.luts, top - 100 * frontier.chosen.shortfall
    axes.plot(*chosen, "o", color=COLOURS[5], label="chosen")
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, loc="lower right")
    return png_of(axes)


def membership_charts(model: Anfis) -> list[bytes]:
    """One for each input, on the model's own axis."""
    margin = (model.high - model.low) / 10
    inputs = np.linspace(model.low - margin, model.high + margin, 200)
    grades, charts = model.memberships(inputs), []
    for k, centres in enumerate(model.centres):
        axes = new_axes("", "membership", height=2.3)
        for rank, (grade, name) in enumerate(
            zip(centres.argsort(), grade_names(len(centres)), strict=True)
        ):
            axes.plot(
                inputs[:, k], grades[:, k, grade], color=COLOURS[rank % len(COLOURS)], label=name
            )
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        charts.append(png_of(axes))
    return charts
