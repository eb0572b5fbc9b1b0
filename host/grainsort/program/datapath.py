"""All the integer work from feature codes to a result record."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grainsort.arrays import Ints
from grainsort.program.gate import Gate
from grainsort.program.program import Program
from grainsort.program.results import Flag, Results
from grainsort.program.scaling import saturates


@dataclass(frozen=True, eq=False)
class Datapath:
    """The classifier and its gate: what a device has to hold."""

    program: Program
    gate: Gate

    def __post_init__(self) -> None:
        if self.gate.low.shape != (self.program.n_classes, self.program.n_inputs):
            raise ValueError("the gate and the program differ in their classes or features")

    @cached_property
    def digest(self) -> int:
        """64 bits of the SHA-256 of every integer; hardware reports it as its model hash."""
        from grainsort.program.serial import converter  # slow to load; measuring does without it

        text = json.dumps(converter.unstructure(self), sort_keys=True, separators=(",", ":"))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")

    def run(self, codes: Ints) -> Results:
        """The reference: what every integer device must return for these codes."""
        return self.judge(codes, self.program.scores(self.program.inputs_of(codes)))

    def judge(self, codes: Ints, scores: NDArray[Any]) -> Results:
        """The records that follow from these scores."""
        best = scores.argmax(axis=1).astype(np.int64)
        ranked = np.sort(scores, axis=1)
        unknown = self.gate.unknown(codes, best)
        flags = unknown * int(Flag.UNKNOWN) | saturates(codes) * int(Flag.SATURATED)
        return Results(best, scores, ranked[:, -1] - ranked[:, -2], flags.astype(np.int64))
