"""Packs and unpacks the words that `spec.records` lays out."""

import numpy as np

from grainsort.arrays import Ints, Words
from grainsort.program import Results
from grainsort.spec.records import HEADER, SUMMARY, kernel_words


def record_words(n_classes: int) -> int:
    return n_classes + SUMMARY.words


def pack_kernels(codes: Ints) -> Words:
    """A row of words for each row of codes."""
    halves = np.zeros((len(codes), 2 * kernel_words(codes.shape[1])), dtype="<i2")
    halves[:, : codes.shape[1]] = codes
    if not np.array_equal(halves[:, : codes.shape[1]], codes):
        raise ValueError("a code does not fit 16 bits; make codes with Scaling.codes")
    return halves.view("<u4")


def pack_records(results: Results) -> Words:
    header = HEADER.pack(best=results.best, flags=results.flags)
    return (np.column_stack([results.scores, results.margin, header]) % 2**32).astype(np.uint32)


def unpack_records(records: Words) -> Results:
    scores = records[:, : -SUMMARY.words].astype(np.int32).astype(np.int64)
    return Results(scores=scores, **SUMMARY.unpack(records[:, -SUMMARY.words :]))
