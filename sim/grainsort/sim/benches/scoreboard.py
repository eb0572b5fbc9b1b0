"""Holds what the hardware gave against what numpy gives."""

from collections.abc import Sequence

from grainsort.arrays import Ints


class Scoreboard:
    """Row k of `expected` is the right output for vector k."""

    def __init__(self, expected: Ints) -> None:
        self._expected = expected.tolist()
        self.wrong: set[int] = set()

    def check(self, vectors: Sequence[int], outputs: Sequence[Sequence[int]]) -> None:
        """Fail unless `outputs` are those of `vectors`: none different, missing or extra."""
        given = [list(output) for output in outputs]
        padded = [*given, *[None] * len(vectors)]
        wrong = {
            k: got for k, got in zip(vectors, padded, strict=False) if got != self._expected[k]
        }
        self.wrong.update(wrong)
        if wrong:
            vector, got = next(iter(wrong.items()))
            raise AssertionError(
                f"{len(wrong)} of {len(vectors)} outputs differ from numpy; vector {vector} "
                f"gave {'nothing' if got is None else got}, not {self._expected[vector]}"
            )
        if len(given) != len(vectors):
            raise AssertionError(f"{len(vectors)} vectors gave {len(given)} outputs")
