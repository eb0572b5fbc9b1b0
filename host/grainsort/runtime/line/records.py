"""What the line says of each object. `spec.records` lays out its words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Bools, Ints, Texts, Words
from grainsort.program import Flag, Results
from grainsort.runtime.line.scales import features_of
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.model import Model
from grainsort.runtime.words import record_words, unpack_records
from grainsort.spec.records import OUTCOME, PLACE, kernel_words

_COLUMNS = (*PLACE, "codes", "eject", "late", "spots")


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
    spots: Ints  # pixels, also of a clump

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, rows: Bools | slice) -> "Records":
        results = Results(*(column[rows] for column in vars(self.results).values()))
        return Records(results, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    @classmethod
    def none(cls, model: Model) -> "Records":
        return unpack(np.empty((0, words_of(model)), np.uint32), model, 0)

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        columns = zip(*(vars(part.results).values() for part in parts), strict=True)
        others = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _COLUMNS}
        return cls(Results(*map(np.concatenate, columns)), **others)

    def has(self, flags: Flag) -> Bools:
        return self.results.flags & int(flags) != 0

    @property
    def whole(self) -> Bools:
        return ~self.has(Flag.CLUMP | Flag.BORDER)

    @property
    def middle_line(self) -> Ints:
        """The line from whose start the pulse is timed."""
        return self.last_line - (self.height >> 1)

    @property
    def boxes(self) -> Ints:
        """Left, top, right and bottom; the last two are left out."""
        bottom = self.last_line + 1
        return np.column_stack([self.left, bottom - self.height, self.right + 1, bottom])

    def outcomes(self, classes: Sequence[str]) -> Texts:
        """For each object: its class, "unknown", "clump" or "border"."""
        # A model of good product has a second score, which a looser --good-loss may let pass.
        best = np.minimum(self.results.best, len(classes) - 1).astype(np.intp)
        names = np.array(classes, dtype=object)[best]
        for flag in Flag.UNKNOWN, Flag.BORDER, Flag.CLUMP:
            names[self.has(flag)] = str(flag.name).lower()
        return names

    def reasons(self, model: Model) -> Texts:
        """For a model of good product: why each object is not good, or "" if that is not known."""
        reasons = model.reasons(features_of(model, self.codes), self.whole & self.results.unknown)
        reasons[~self.whole & (self.spots > model.most_spots)] = "spotted"
        return reasons

    def judged(self, settings: Settings) -> "Records":
        """With the verdicts that a line of other rules would have given."""
        is_chip = self.area < settings.detection.smallest
        results, eject = settings.rules.judged(self.results, is_chip, self.spots)
        return replace(self, results=results, eject=eject)

    def differs_from(self, other: "Records") -> Bools:
        """For each object, whether any bit differs. If their numbers differ, all do."""
        if len(self) != len(other):
            return np.ones(max(len(self), len(other)), bool)
        columns = (getattr(self, name) != getattr(other, name) for name in _COLUMNS)
        table = np.column_stack([self.results.differs_from(other.results), *columns])
        return np.count_nonzero(table, axis=1) > 0


def words_of(model: Model) -> int:
    codes = kernel_words(len(model.features))
    return record_words(len(model.score_names)) + PLACE.words + codes + OUTCOME.words


def unpack(words: Words, model: Model, near_line: int) -> Records:
    """The fabric counts lines in 32 bits; `near_line` says which turn of that count is meant."""
    split = record_words(len(model.score_names))
    place, outcome = PLACE.unpack(words[:, split:]), OUTCOME.unpack(words[:, -OUTCOME.words :])
    place["last_line"] = near_line + (place["last_line"] - near_line + 2**31) % 2**32 - 2**31
    halves = np.ascontiguousarray(words[:, split + PLACE.words : -OUTCOME.words]).view("<i2")
    return Records(
        replace(unpack_records(words[:, :split]), flags=outcome["flags"]),
        codes=halves[:, : len(model.features)].astype(np.int64),
        eject=outcome["eject"] > 0,
        late=outcome["late"] > 0,
        spots=outcome["spots"],
        **place,
    )
