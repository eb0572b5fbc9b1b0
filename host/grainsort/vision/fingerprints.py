"""Recognises a picture by its content, whatever its name, tags or lossless format."""

import hashlib
from collections.abc import Iterable

import cv2

from grainsort.arrays import Bytes

SIZE = 6  # bytes: two sets of 100,000 pictures share one by chance once in 28,000 times


def fingerprint(rgb: Bytes) -> bytes:
    """Of the counts of each colour's levels, so a mirror image or a quarter turn has the same."""
    counts = (cv2.calcHist([rgb], [channel], None, [256], [0, 256]) for channel in range(3))
    content = b"".join(each.astype("<u4").tobytes() for each in counts)
    return hashlib.sha256(content).digest()[:SIZE]


def packed(fingerprints: Iterable[bytes]) -> bytes:
    return b"".join(sorted(set(fingerprints)))


def unpacked(fingerprints: bytes) -> set[bytes]:
    return {fingerprints[start : start + SIZE] for start in range(0, len(fingerprints), SIZE)}
