"""A chain of integer operations from inputs to one score for each class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grainsort.arrays import Ints
from grainsort.program.intervals import Intervals
from grainsort.program.operations import MAX_VALUE_BITS, Operation
from grainsort.program.scaling import RANGE_BITS

MAX_SCORE_BITS = 32
MAX_CLASSES = 256
_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Program:
    """Input k is a signed word of `input_bits[k]` bits; no such input can overflow anything.

    The class is the index of the largest score; ties go to the lowest index.
    """

    input_bits: Ints
    operations: tuple[Operation, ...]

    def __post_init__(self) -> None:
        bits = self.input_bits
        if bits.ndim != 1 or not bits.size or bits.min() < 1 or bits.max() > RANGE_BITS:
            raise ValueError(f"every input needs 1 to {RANGE_BITS} bits")
        if (width := self.bounds[-1].bits) > MAX_SCORE_BITS:
            raise ValueError(f"scores need {width} bits; at most {MAX_SCORE_BITS} are allowed")
        if not 2 <= self.n_classes <= MAX_CLASSES:
            raise ValueError(f"there must be 2 to {MAX_CLASSES} scores, not {self.n_classes}")

    @cached_property
    def bounds(self) -> tuple[Intervals, ...]:
        """The ranges of the inputs, then of each operation's result."""
        halves = [1 << (bits - 1) for bits in self.input_bits.tolist()]
        bounds = [Intervals.of((-half, half - 1) for half in halves)]
        for operation in self.operations:
            bounds.append(operation.bounds(bounds[-1]))
            if (width := bounds[-1].bits) > MAX_VALUE_BITS:
                raise ValueError(f"a value needs {width} bits; at most {MAX_VALUE_BITS} fit")
        return tuple(bounds)

    @property
    def n_inputs(self) -> int:
        return len(self.input_bits)

    @property
    def n_classes(self) -> int:
        return len(self.bounds[-1])

    @property
    def step_names(self) -> list[str]:
        """Such as `layer1_dense`, for each operation. A layer begins at each dense one, and
        wherever a kind would recur."""
        names: list[str] = []
        layer = 1
        for operation in self.operations:
            kind = type(operation).__name__.lower()
            layer += bool(names) and (kind == "dense" or f"layer{layer}_{kind}" in names)
            names.append(f"layer{layer}_{kind}")
        return names

    def inputs_of(self, codes: Ints) -> Ints:
        """Feature codes cut to each input's width: low bits dropped, then saturated."""
        limits = self.bounds[0]
        return np.clip(codes >> (RANGE_BITS - self.input_bits), limits.low, limits.high)

    def scores(self, inputs: Ints) -> Ints:
        limits = self.bounds[0]
        if ((inputs < limits.low) | (inputs > limits.high)).any():
            raise ValueError("an input does not fit its width; pass codes through inputs_of first")
        scores = np.empty((len(inputs), self.n_classes), dtype=np.int64)
        rows = max(1, _VALUES_AT_ONCE // max(map(len, self.bounds)))
        for start in range(0, len(inputs), rows):
            values = inputs[start : start + rows].astype(np.int64, copy=False)
            for operation in self.operations:
                values = operation.apply(values)
            scores[start : start + rows] = values
        return scores
