"""Kernels and records as the 32-bit words that travel to and from the fabric.

A kernel is its 16-bit codes, two a word, the first in the low half. A record is its scores, its
margin, and a word with the class in the low half and the flags in the high half.
"""

import numpy as np

from grainsort.arrays import Ints, Words
from grainsort.program import Results
from grainsort.spec.records import CLASS_BITS, kernel_words


def record_words(n_classes: int) -> int:
    return n_classes + 2


def pack_kernels(codes: Ints) -> Words:
    """A row of words for each row of codes."""
    halves = np.zeros((len(codes), 2 * kernel_words(codes.shape[1])), dtype="<i2")
    halves[:, : codes.shape[1]] = codes
    if not np.array_equal(halves[:, : codes.shape[1]], codes):
        raise ValueError("a code does not fit 16 bits; make codes with Scaling.codes")
    return halves.view("<u4")


def pack_records(results: Results) -> Words:
    header = results.best | results.flags << CLASS_BITS
    return (np.column_stack([results.scores, results.margin, header]) % 2**32).astype(np.uint32)


def unpack_records(records: Words) -> Results:
    scores = records[:, :-2].astype(np.int32).astype(np.int64)
    margin, header = records[:, -2:].astype(np.int64).T
    return Results(header % 2**CLASS_BITS, scores, margin, header >> CLASS_BITS)
