"""Kernels and records as the 32-bit words that travel to and from the fabric.

A kernel is its 16-bit codes, two a word, the first in the low half. A record is a word for each
score, then SUMMARY. The line adds PLACE, the kernel's codes and OUTCOME.
"""

from grainsort.spec.fields import BitFields

HEADER = BitFields(best=16, flags=16)
SUMMARY = BitFields(margin=32, **HEADER)
PLACE = BitFields(last_line=32, left=16, right=16, area=16, height=16)
OUTCOME = BitFields(flags=8, eject=1, late=1)


def kernel_words(n_features: int) -> int:
    return (n_features + 1) // 2
