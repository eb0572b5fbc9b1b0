"""A comparison of FPGA and CPU as a picture: latency and throughput against batch size."""

import io
import math
from collections.abc import Callable
from itertools import cycle
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from grainsort.bench.comparison import SpeedComparison
from grainsort.bench.rows import CLASSIFIER, PIXELS, Row
from grainsort.report.page import COLOURS

_STYLES = {"measured": "-", "simulated": "--", "estimated": ":"}
_MARKERS = {"cpu": "o", "arm": "^", "fpga": "s"}
_LINE_COLOURS = [colour for colour in COLOURS if colour != "#f0e442"]  # yellow is too faint
_PANELS: list[tuple[str, str, Callable[[Row], float]]] = [
    ("Latency of a batch, median", "s", lambda row: row.latency_us / 1e6),
    ("Latency, 99th percentile, where known", "s", lambda row: (row.p99_us or math.nan) / 1e6),
    ("Kernels a second", "", lambda row: row.kernels_per_s),
]


def bench_plot(comparison: SpeedComparison, kind: str = "png") -> bytes:
    """`kind` is png, svg or pdf."""
    figure = Figure(figsize=(14, 6.5), dpi=110)
    panels = figure.subplots(1, len(_PANELS))
    figure.subplots_adjust(left=0.06, right=0.79, top=0.88, bottom=0.29, wspace=0.27)
    panels[1].sharey(panels[0])
    for axes, (heading, unit, value) in zip(panels, _PANELS, strict=True):
        colours = {platform: cycle(_LINE_COLOURS) for platform in _MARKERS}
        for rows in comparison.timings.by_name().values():
            if rows[0].span != PIXELS:  # one strip, so no curve
                _draw(axes, rows, value, next(colours[rows[0].platform]))
        _label(axes, heading, unit)
    panels[-1].legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, handlelength=3)
    title = f"{comparison.model.training.description}: FPGA (squares), this CPU (circles)"
    figure.suptitle(_plain(f"{title}; {comparison.cpu}"))
    verdict = "\n".join(fill(sentence, 190) for sentence in comparison.verdict.sentences)
    figure.text(0.06, 0.19, _plain(verdict), fontsize=9, va="top", linespacing=1.5)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()


def _plain(text: str) -> str:
    return text.replace("$", r"\$")


def _draw(axes: Axes, rows: list[Row], value: Callable[[Row], float], colour: str) -> None:
    first = rows[0]
    alone = first.span == CLASSIFIER  # hollow, so that it shows behind an equal line
    axes.loglog(
        [row.batch for row in rows],
        [value(row) for row in rows],
        f"{_MARKERS[first.platform]}{_STYLES[first.basis]}",
        color=colour,
        markersize=8 if alone else 4,
        fillstyle="none" if alone else "full",
        label=f"{first.name} ({first.basis})",
    )


def _label(axes: Axes, title: str, unit: str) -> None:
    axes.set_title(title, fontsize=10)
    axes.set_xlabel("kernels in a batch")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(EngFormatter(unit))
    axes.grid(alpha=0.25)
