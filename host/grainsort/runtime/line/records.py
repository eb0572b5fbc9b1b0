"""What the line says of each object, and its form in 32-bit words.

A record is the core's record, the last line, left and right, area and height (low half first),
the codes, and a word of `Flag` and `Outcome` bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Bools, Ints, Texts, Words
from grainsort.program import Flag, Results
from grainsort.runtime.model import Model
from grainsort.runtime.words import record_words, unpack_records
from grainsort.spec.line.registers import Outcome
from grainsort.spec.records import kernel_words

_PLACE_WORDS = 3
_COLUMNS = ("last_line", "left", "right", "height", "area", "codes", "eject", "late")


@dataclass(frozen=True, eq=False)
class Records:
    """A row for each object, in the order in which they ended. A clump's codes are zero."""

    results: Results
    last_line: Ints
    left: Ints
    right: Ints
    height: Ints
    area: Ints
    codes: Ints
    eject: Bools  # the verdict
    late: Bools  # it came too late for the pulse

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, rows: Bools | slice) -> "Records":
        results = Results(*(column[rows] for column in vars(self.results).values()))
        return Records(results, *(getattr(self, name)[rows] for name in _COLUMNS))

    @classmethod
    def none(cls, model: Model) -> "Records":
        return unpack(np.empty((0, words_of(model)), np.uint32), model, 0)

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        columns = zip(*(vars(part.results).values() for part in parts), strict=True)
        others = (np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS)
        return cls(Results(*map(np.concatenate, columns)), *others)

    def has(self, flags: Flag) -> Bools:
        return self.results.flags & int(flags) != 0

    @property
    def whole(self) -> Bools:
        return ~self.has(Flag.CLUMP | Flag.BORDER)

    @property
    def middle_line(self) -> Ints:
        """The line from whose start the pulse is timed."""
        return self.last_line - (self.height >> 1)

    def outcomes(self, classes: Sequence[str]) -> Texts:
        """For each object: its class, "unknown", "clump" or "border"."""
        names = np.array(classes, dtype=object)[self.results.best.astype(np.intp)]
        for flag in Flag.UNKNOWN, Flag.BORDER, Flag.CLUMP:
            names[self.has(flag)] = str(flag.name).lower()
        return names

    def differs_from(self, other: "Records") -> Bools:
        """For each object, whether any bit differs. Both must have as many objects."""
        columns = (getattr(self, name) != getattr(other, name) for name in _COLUMNS)
        table = np.column_stack([self.results.differs_from(other.results), *columns])
        return np.count_nonzero(table, axis=1) > 0


def words_of(model: Model) -> int:
    return record_words(len(model.classes)) + _PLACE_WORDS + kernel_words(len(model.features)) + 1


def unpack(words: Words, model: Model, near_line: int) -> Records:
    """The fabric counts lines in 32 bits; `near_line` says which turn of that count is meant."""
    split = record_words(len(model.classes))
    last_line, columns, size = words[:, split : split + _PLACE_WORDS].astype(np.int64).T
    halves = np.ascontiguousarray(words[:, split + _PLACE_WORDS : -1]).view("<i2")
    outcome = words[:, -1].astype(np.int64)
    return Records(
        replace(unpack_records(words[:, :split]), flags=outcome & 0xFF),
        last_line=near_line + (last_line - near_line + 2**31) % 2**32 - 2**31,
        left=columns & 0xFFFF,
        right=columns >> 16,
        height=size >> 16,
        area=size & 0xFFFF,
        codes=halves[:, : len(model.features)].astype(np.int64),
        eject=outcome & int(Outcome.EJECT) != 0,
        late=outcome & int(Outcome.LATE) != 0,
    )
