"""Runs every method on one model."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.arrays import Floats
from grainsort.backends.c.instruction_sets import best_instruction_set
from grainsort.bench.board import board_timings
from grainsort.bench.cpu import cpu_timings
from grainsort.bench.line import line_timings
from grainsort.bench.rows import Timings
from grainsort.bench.timing import Stopwatch
from grainsort.bench.verdict import Conclusion, conclude
from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.runtime.pynq_board import on_board
from grainsort.runtime.simulation import DEFAULT_SIMULATOR

BATCHES = (1, 10, 100, 1000, 10_000)
MAX_BATCH = 1_000_000
_MAX_VALUES = 50_000_000
_FEWEST_KERNELS = 1000  # the simulation wants some, whatever the batches


@dataclass(frozen=True)
class SpeedComparison:
    model: Model
    cpu: str
    timings: Timings
    verdict: Conclusion

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model.training.description,
            "model_hash": self.model.identity,
            "cpu": self.cpu,
            "rows": [row.as_json() for row in self.timings.rows],
            "fpga_wins_from_batch": self.verdict.wins_from_batch,
            "fpga_beats_arm_from_batch": self.verdict.beats_arm_from_batch,
            "verdict": " ".join(self.verdict.sentences),
            "notes": self.timings.notes,
        }


def compare(
    model: Model,
    device: str | None = None,
    core: str | None = None,
    *,
    batches: Iterable[int] = BATCHES,
    bitstream: Path | None = None,
    simulator: str = DEFAULT_SIMULATOR,
    seconds: float = Stopwatch.seconds,
) -> SpeedComparison:
    """The CPU against "sim" or "pynq", by default pynq on a board; or, with "cpu", on its own."""
    sizes = sorted(set(batches))
    most = min(MAX_BATCH, _MAX_VALUES // len(model.features))
    if not sizes or sizes[0] < 1 or sizes[-1] > most:
        raise InputError(f"for this model, each batch must have 1 to {most:,} kernels")
    features, stopwatch = synthetic_kernels(model, sizes[-1]), Stopwatch(sizes, seconds)
    # The FPGA goes first, because it is what may turn out to be missing.
    match device := device or ("pynq" if bitstream or on_board() else "sim"):
        case "pynq":
            fpga = board_timings(model, features, stopwatch, bitstream)
        case "sim":
            from grainsort.bench.simulated import simulated_timings  # needs Amaranth

            fpga = simulated_timings(model, features, sizes, core, simulator)
        case "cpu":
            fpga = Timings()
        case _:
            raise InputError(f"cannot bench the device {device!r}; choose cpu, sim or pynq")
    timings = cpu_timings(model, features, stopwatch)
    timings.add(fpga)
    timings.add(line_timings(model, device, core, seconds, simulator))
    return SpeedComparison(
        model, f"{platform.machine()}, {best_instruction_set().name}", timings, conclude(timings)
    )


def synthetic_kernels(model: Model, count: int) -> Floats:
    """At least `count` rows, drawn from the means and deviations of the training classes."""
    rng, record = np.random.default_rng(0), model.training
    classes = rng.integers(len(model.classes), size=max(count, _FEWEST_KERNELS), dtype=np.intp)
    return rng.normal(record.class_means[classes], np.abs(record.class_deviations[classes]))
