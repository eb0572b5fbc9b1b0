"""Size distributions for the lot report, as numbers that its template draws."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats, Texts
from grainsort.data.names import is_measurement_name
from grainsort.lot.classification import Classified

MM_PER_INCH = 25.4


@dataclass(frozen=True)
class Histogram:
    """Places and heights are fractions of the plot."""

    title: str
    bins: int
    bars: list[tuple[int, float, float, str]]  # bin, foot, height and outcome, stacked
    ticks: list[tuple[float, str]]
    tallest: int
    quantiles: list[str]  # 5 %, 50 % and 95 %


def size_histograms(classified: Classified) -> list[Histogram]:
    """Of whole kernels: from the pictures, or else from a table's columns that tell of size."""
    if not classified.whole.any():
        return []
    order = list(dict.fromkeys([*classified.model.classes, "unknown"]))
    sizes = _picture_sizes(classified) if classified.pictures else _table_sizes(classified)
    return [_histogram(*size, order) for size in sizes if size[1].size]


def _picture_sizes(classified: Classified) -> Iterator[tuple[str, Floats, Texts]]:
    pictures = classified.pictures
    metric = all(picture.dpi for picture in pictures)
    steps = [MM_PER_INCH / picture.dpi if metric and picture.dpi else 1.0 for picture in pictures]
    whole = np.concatenate([picture.statuses == "kernel" for picture in pictures])
    outcomes = np.concatenate([outcomes for _, outcomes in classified.outcomes_by_picture()])
    for name, power in ("length", 1), ("width", 1), ("area", 2):
        sizes = [getattr(p, name) * step**power for p, step in zip(pictures, steps, strict=True)]
        unit = ("mm²" if power == 2 else "mm") if metric else "pixels"
        yield f"{name.capitalize()}, {unit}", np.concatenate(sizes)[whole], outcomes[whole]


def _table_sizes(classified: Classified) -> Iterator[tuple[str, Floats, Texts]]:
    names, whole = classified.samples.names, classified.whole
    for i in sorted(range(len(names)), key=lambda i: not is_measurement_name(names[i]))[:3]:
        yield names[i], classified.samples.features[whole, i], classified.outcomes[whole]


def _histogram(title: str, values: Floats, outcomes: Texts, order: Sequence[str]) -> Histogram:
    low, high = np.quantile(values, [0.002, 0.998])  # a stray value joins the outermost bin
    margin = 0.02 * (high - low) or 0.1 * abs(high) or 1.0
    low, high = low - margin, high + margin
    bins = int(np.clip(1.5 * math.sqrt(len(values)), 8, 36))
    clipped = np.clip(values, low, high)
    counts = np.array([np.histogram(clipped[outcomes == o], bins, (low, high))[0] for o in order])
    tallest = int(counts.sum(axis=0).max())
    feet = np.cumsum(counts, axis=0) - counts
    bars = [
        (int(place), feet[row, place] / tallest, counts[row, place] / tallest, order[row])
        for row, place in np.argwhere(counts)
    ]
    ticks = [((tick - low) / (high - low), _short(tick, 6)) for tick in _ticks(low, high)]
    quantiles = [_short(value, 3) for value in np.quantile(values, [0.05, 0.5, 0.95])]
    return Histogram(title, bins, bars, ticks, tallest, quantiles)


def _ticks(low: float, high: float) -> list[float]:
    """Two to five round values."""
    decade = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(
        decade * factor for factor in (1, 2, 5, 10, 20) if (high - low) / decade < 5 * factor
    )
    return [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _short(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.{digits}g}"
