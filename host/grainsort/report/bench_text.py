"""A comparison of FPGA and CPU as a table for the terminal."""

from textwrap import fill

from grainsort.bench.comparison import SpeedComparison
from grainsort.bench.rows import Row

_WIDTH = 100
_LINE = "{:<20}{:<10}{:>10}{:>14}{:>14}{:>15}  {}"
_HEADER = _LINE.format("", "platform", "batch", "median us", "99 % us", "kernels/s", "basis")


def bench_text(comparison: SpeedComparison) -> str:
    model, timings = comparison.model, comparison.timings
    lines = [f"{model.training.description} ({model.identity}); CPU: {comparison.cpu}"]
    for span in dict.fromkeys(row.span for row in timings.rows):
        lines += ["", span.capitalize(), _HEADER]
        for rows in timings.by_name().values():
            lines += [_line(row, first=row is rows[0]) for row in rows if row.span == span]
    lines += ["", *(_bullet(note) for note in timings.notes), "", "Conclusion"]
    return "\n".join(lines + [_bullet(sentence) for sentence in comparison.verdict.sentences])


def _bullet(text: str) -> str:
    return fill(text, _WIDTH, initial_indent="- ", subsequent_indent="  ")


def _line(row: Row, *, first: bool) -> str:
    name, platform = (row.name, row.platform) if first else ("", "")
    times = ("-" if time is None else f"{time:,.2f}" for time in (row.latency_us, row.p99_us))
    return _LINE.format(
        name, platform, f"{row.batch:,}", *times, f"{row.kernels_per_s:,.0f}", row.basis
    )
