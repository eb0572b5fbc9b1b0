"""What a benchmark finds. A new method is a function that returns `Timings`."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Platform = Literal["cpu", "arm", "fpga"]  # "arm" is the board's processor, when this is not it
Basis = Literal["measured", "simulated", "estimated"]
# What a row covers. Only rows of one span can be compared, and a verdict takes WHOLE ones.
WHOLE = "features to class"
CLASSIFIER = "classifier alone"
STREAM = "memory to memory"
PIXELS = "pixels to verdict"


@dataclass(frozen=True)
class Row:
    """One method at one batch size. Latencies are those of the whole batch."""

    name: str
    platform: Platform
    span: str
    basis: Basis
    batch: int
    latency_us: float  # the median, where it varies
    p99_us: float | None = None  # None if unknown, or if there were too few runs to tell

    @property
    def kernels_per_s(self) -> float:
        return 1e6 * self.batch / self.latency_us

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "kernels_per_s": self.kernels_per_s}


@dataclass(frozen=True)
class ArmRace:
    """A core through its driver against C on the board's own processor, both estimated."""

    name: str
    wins_from_batch: int | None
    gain: float  # in speed, on a large batch
    products: int  # the multiply-adds of this model
    products_to_win_alone: int  # with this many, even a single kernel would be faster


@dataclass
class Timings:
    """Rows, and notes on how they were made or why some are missing."""

    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    races: list[ArmRace] = field(default_factory=list)

    def add(self, other: "Timings") -> None:
        self.rows += other.rows
        self.notes += other.notes
        self.races += other.races

    def by_name(self) -> dict[str, list[Row]]:
        series: dict[str, list[Row]] = {}
        for row in self.rows:
            series.setdefault(row.name, []).append(row)
        return series
