"""A comparison of FPGA and CPU as a picture: latency and throughput against batch size."""

import io
from itertools import cycle
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from grainsort.bench.comparison import Comparison
from grainsort.bench.rows import Row
from grainsort.report.page import COLOURS

_STYLES = {"measured": "-", "simulated": "--", "estimated": ":"}
_MARKERS = {"cpu": "o", "fpga": "s"}
_LINE_COLOURS = [colour for colour in COLOURS if colour != "#f0e442"]  # yellow is too faint


def bench_plot(comparison: Comparison, kind: str = "png") -> bytes:
    """`kind` is png, svg or pdf."""
    figure = Figure(figsize=(12.5, 6.5), dpi=110)
    latency, throughput = figure.subplots(1, 2)
    figure.subplots_adjust(left=0.07, right=0.77, top=0.87, bottom=0.29, wspace=0.24)
    colours = {platform: cycle(_LINE_COLOURS) for platform in _MARKERS}
    for rows in comparison.findings.by_name().values():
        _draw(latency, throughput, rows, next(colours[rows[0].platform]))
    _label(latency, "Latency of a batch: median, with a bar to the 99th percentile", "s")
    _label(throughput, "Kernels a second", "")
    throughput.legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, handlelength=3)
    title = f"{comparison.model.training.description}: FPGA (squares) and CPU (circles)"
    figure.suptitle(_plain(f"{title}; {comparison.cpu}"))
    verdict = "\n".join(fill(sentence, 175) for sentence in comparison.verdict.sentences)
    figure.text(0.07, 0.19, _plain(verdict), fontsize=9, va="top", linespacing=1.5)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()


def _plain(text: str) -> str:
    return text.replace("$", r"\$")


def _draw(latency: Axes, throughput: Axes, rows: list[Row], colour: str) -> None:
    first, batches = rows[0], [row.batch for row in rows]
    line = f"{_MARKERS[first.platform]}{_STYLES[first.basis]}"
    medians = [row.latency_us / 1e6 for row in rows]
    latency.loglog(batches, medians, line, color=colour, markersize=4)
    tails = [(row.p99_us or row.latency_us) / 1e6 for row in rows]
    latency.vlines(batches, medians, tails, color=colour, alpha=0.4, linewidth=3)
    rates, label = [row.kernels_per_s for row in rows], f"{first.name} ({first.basis})"
    throughput.loglog(batches, rates, line, color=colour, markersize=4, label=label)


def _label(axes: Axes, title: str, unit: str) -> None:
    axes.set_title(title, fontsize=10)
    axes.set_xlabel("kernels in a batch")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(EngFormatter(unit))
    axes.grid(alpha=0.25)
