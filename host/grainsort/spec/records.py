"""Kernels and records as the 32-bit words that travel to and from the fabric.

A kernel is its 16-bit codes, two a word, the first in the low half. A record is a word for each
score, then SUMMARY. The line adds PLACE, the kernel's codes and OUTCOME.
"""

import numpy as np

from grainsort.arrays import Ints
from grainsort.program import Gate
from grainsort.program.scaling import CODE_MAX, CODE_MIN
from grainsort.spec.fields import BitFields
from grainsort.spec.line.spots import SPOT_BITS

HEADER = BitFields(best=16, flags=16)
SUMMARY = BitFields(margin=32, **HEADER)
PLACE = BitFields(last_line=32, left=16, right=16, area=16, height=16)
OUTCOME = BitFields(flags=8, eject=1, late=1, spots=SPOT_BITS)


def kernel_words(n_features: int) -> int:
    return (n_features + 1) // 2


def paired_limits(gate: Gate) -> tuple[Ints, Ints]:
    """The gate's low and high limits, padded so that the unused half of a last word passes."""
    padding = ((0, 0), (0, gate.low.shape[1] % 2))
    low = np.pad(gate.low, padding, constant_values=CODE_MIN)
    return low, np.pad(gate.high, padding, constant_values=CODE_MAX)
