"""Chooses word lengths at which the integer Program agrees with its float model."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats
from grainsort.models.base import in_batches, require
from grainsort.models.lowering import WordLengths, lower
from grainsort.program import Program, Scaling
from grainsort.program.floats import FloatModel

MIN_BITS, FIRST_BITS, MAX_BITS = 2, 8, 16
AGREEMENT = 0.995
# On few rows, two that change class would already move the accuracy by half a point.
_FEW_ROWS, _AGREEMENT_ON_FEW = 400, 0.999
_JITTER = 0.2  # of each feature's deviation
_JITTERED_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Quantised:
    program: Program
    score_step: float
    bits: int
    agreement: float  # with the float model: on the training rows or their copies, the lower


def jittered(units: Floats, seed: int) -> Floats:
    """Noisy copies of the rows: kernels like those that the model will meet."""
    random = np.random.default_rng(seed)
    copies = units[np.resize(random.permutation(len(units)), _JITTERED_ROWS)]
    return np.clip(copies + random.normal(size=copies.shape) * _JITTER * units.std(axis=0), -1, 1)


def quantise(model: FloatModel, units: Floats, bits: int | None = None, seed: int = 0) -> Quantised:
    """Lower `model`, whose training rows are `units`, scaled to -1 .. 1.

    Without `bits`, words grow from 8 bits until the two give the same class to 99.5 % of the
    rows and of jittered copies. If no length does, the shortest that is as good as any is taken.
    """
    require(
        bits is None or MIN_BITS <= bits <= MAX_BITS,
        f"words cannot have {bits} bits; choose from {MIN_BITS} to {MAX_BITS}",
    )
    units = np.clip(units, -1, 1)
    copies = jittered(units, seed)
    typical = np.vstack([units[:: len(units) // _JITTERED_ROWS + 1], copies[::4]])
    as_is = Scaling(np.zeros(units.shape[1]), np.ones(units.shape[1]))
    checks = [(as_is.codes(x), in_batches(model.scores, x).argmax(axis=1)) for x in (units, copies)]
    wanted = _AGREEMENT_ON_FEW if len(units) < _FEW_ROWS else AGREEMENT
    tried = []
    for length in [bits] if bits else range(FIRST_BITS, MAX_BITS + 1):
        program, step = lower(model, typical, WordLengths.of(length))
        agreement = min(
            np.mean(program.scores(program.inputs_of(codes)).argmax(axis=1) == best)
            for codes, best in checks
        )
        tried.append(Quantised(program, step, length, float(agreement)))
        if agreement >= wanted:
            return tried[-1]
    reachable = max(attempt.agreement for attempt in tried)
    return next(attempt for attempt in tried if attempt.agreement >= reachable - 0.001)
