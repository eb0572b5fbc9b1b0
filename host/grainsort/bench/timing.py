"""Times a call at each batch size, within a budget."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grainsort.bench.rows import WHOLE, Platform, Row, Timings

_FEWEST_RUNS, _RUNS_FOR_P99, _MOST_RUNS = 3, 100, 2000
_LONGEST_CALL_SECONDS = 2.0


@dataclass(frozen=True)
class Method:
    name: str
    call: Callable[[Any], object]
    inputs: NDArray[Any]  # a batch is its first rows
    span: str = WHOLE
    platform: Platform = "cpu"


@dataclass(frozen=True)
class Stopwatch:
    """Spends `seconds` on a row, or up to four times that to get enough runs for a percentile."""

    batches: Sequence[int]
    seconds: float = 0.15
    clock: Callable[[], float] = time.perf_counter

    def measure(self, method: Method) -> Timings:
        found, who = Timings(), (method.name, method.platform, method.span)
        for batch in self.batches:
            if _too_slow(found.rows, batch):
                found.notes.append(f"{method.name} is too slow to time from {batch:,} kernels.")
                break
            times = 1e6 * np.array(self._runs(method.call, method.inputs[:batch]))
            p99 = float(np.percentile(times, 99)) if len(times) >= _RUNS_FOR_P99 else None
            found.rows.append(Row(*who, "measured", batch, float(np.median(times)), p99))
        return found

    def _runs(self, call: Callable[[Any], object], inputs: NDArray[Any]) -> list[float]:
        call(inputs)  # warms the caches
        times: list[float] = []
        spent = 0.0
        while len(times) < _MOST_RUNS:
            start = self.clock()
            call(inputs)
            times.append(self.clock() - start)
            spent += times[-1]
            budget = self.seconds * (1 if len(times) >= _RUNS_FOR_P99 else 4)
            if spent >= budget and len(times) >= _FEWEST_RUNS:
                break
        return times


def _too_slow(rows: list[Row], batch: int) -> bool:
    """Judged by the growth between the last two rows, since one alone is mostly overhead."""
    if len(rows) < 2:
        return False
    return microseconds_a_kernel(rows) * batch > 1e6 * _LONGEST_CALL_SECONDS


def microseconds_a_kernel(rows: Sequence[Row]) -> float:
    """What one more kernel costs, between the last two rows."""
    smaller, larger = rows[-2:]
    return (larger.latency_us - smaller.latency_us) / (larger.batch - smaller.batch)
