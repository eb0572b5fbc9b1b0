"""What a float model's hidden units do to their sums. Each acts alike on every unit of a layer."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from grainsort.arrays import Floats
from grainsort.program.serial import tag_by_kind

# A sum that is whole but for the error of doubles must not be floored to the step below.
_ROUNDING_ERROR = 1e-9


def logistic(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


@dataclass(frozen=True)
class Relu:
    def __call__(self, sums: Floats) -> Floats:
        return np.maximum(sums, 0)


@dataclass(frozen=True)
class Logistic:
    def __call__(self, sums: Floats) -> Floats:
        return logistic(sums)


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight lines between the points (`sums`, `values`), and level beyond the ends."""

    sums: Floats
    values: Floats

    def __post_init__(self) -> None:
        is_list = self.sums.ndim == 1 and len(self.sums) > 1
        if not is_list or self.values.shape != self.sums.shape or np.diff(self.sums).min() <= 0:
            raise ValueError("a curve needs rising sums, and a value for each")

    def __call__(self, sums: Floats) -> Floats:
        return np.interp(sums, self.sums, self.values)


@dataclass(frozen=True, eq=False)
class Steps:
    """A quantiser: the sum becomes a whole number from `low` to `high`.

    That is the value, unless there are `levels`: a value for each such number, lowest first.
    """

    low: int
    high: int
    rounding: Literal["even", "floor"] = "even"
    levels: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if self.low > self.high or self.levels.shape not in ((0,), (self.high - self.low + 1,)):
            raise ValueError("steps need ordered ends, and a level for each step or for none")

    def whole(self, sums: Floats) -> Floats:
        rounded = np.rint(sums) if self.rounding == "even" else np.floor(sums + _ROUNDING_ERROR)
        return np.clip(rounded, self.low, self.high)

    def __call__(self, sums: Floats) -> Floats:
        whole = self.whole(sums)
        return self.levels[(whole - self.low).astype(np.intp)] if self.levels.size else whole


Activation = Relu | Logistic | Curve | Steps
tag_by_kind(Activation)
