"""Compiles a Program into the engine's steps. The hardware has no interlocks: all timing is here.

Each step may start one element in the element pipeline and one row of weights in the lanes.
Both take their work in program order, as early as its operands allow, so a layer begins while
the one before it is still being finished. The steps are folded into a round (modulo scheduling),
so that one kernel's second round is the next kernel's first.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from typing_extensions import assert_never

from grainsort.arrays import Ints
from grainsort.program import Dense, Intervals, Lookup, Maximum, Narrow, Operation, Product, Program
from grainsort.program.intervals import signed_bits
from grainsort.program.scaling import RANGE_BITS
from grainsort.spec.engine.layout import (
    FETCH_STEPS,
    LANES,
    ROUNDS,
    STEP,
    STORE_STAGE,
    TABLES,
    Origin,
    Peak,
)

Fields = dict[str, int]

_ENDLESS = 1 << 40  # a round that no schedule fills
_TRIED_STEPS = 3000  # in all, so that a board loads a long schedule quickly too
_BY_ROUND = ("read_table", "score")


class _Clash(Exception):
    """The round is too short: two kernels would need the same part at once."""


@dataclass(frozen=True)
class _Stored:
    """A value in memory, stored by step `step`."""

    step: int

    @property
    def ready(self) -> int:
        return self.step + 1


@dataclass(frozen=True, eq=False)
class _Pass:
    """As many columns of a dense layer as there are lanes."""

    operands: list[_Stored]
    weights: Ints


@dataclass(frozen=True)
class _Term:
    """What enters the element pipeline, once it has the values that it `reads`, or its `sums`."""

    fields: Fields
    reads: dict[str, _Stored] = field(default_factory=dict)  # by the field for the address
    sums: _Pass | None = None


@dataclass(frozen=True)
class _Element:
    """A value that is not computed yet: the largest of `terms`, then what `finish` says."""

    terms: list[_Term]
    finish: Fields = field(default_factory=dict)

    def then(self, fields: Fields) -> "_Element":
        return _Element(self.terms, self.finish | fields)


class Schedule:
    """The contents of the engine's memories for `program`, whether or not they fit.

    A kernel takes `length` steps, and the next can start after `round` of them.
    """

    @classmethod
    def tightest(cls, program: Program) -> "Schedule":
        """The one with the least product of length and round."""
        alone = cls(program, _ENDLESS)
        found = [cls(program, alone.length - 1)]
        shortest = max(alone.length / ROUNDS, alone.busiest)
        tries = _TRIED_STEPS // alone.length
        for steps in np.unique(np.ceil(np.linspace(shortest, alone.length - 10, tries))):
            with suppress(_Clash):
                found.append(cls(program, int(steps)))
        return min(found, key=lambda schedule: schedule.length * schedule.round)

    def __init__(self, program: Program, round: int) -> None:
        self.round = round
        self.steps: dict[int, Fields] = defaultdict(dict)
        self.weights: dict[int, list[int]] = {}  # by row, a weight for each lane in use
        self.biases: list[int] = []
        self.limits: dict[tuple[int, int], int] = {}  # the row of each pair
        self.entries: list[int] = []
        self.operand_bits = 0
        self.length = self._next_element = self._next_row = self._next_sum = self._last_term = 0
        self._captured: _Pass | None = None
        self._taken: dict[str, set[int]] = defaultdict(set)  # steps of the round, by part
        self._scores: list[int] = []

        elements = self._inputs(program)
        for operation, operand in zip(program.operations, program.bounds, strict=False):
            elements = self._lower(operation, elements, operand)
        self._store([element.then({"score": 1}) for element in elements])
        # The ranking needs a step between two kernels.
        if self.length > ROUNDS * round or self._scores[-1] + 2 > self._scores[0] + round:
            raise _Clash

    @property
    def busiest(self) -> int:
        return max(map(len, self._taken.values()))

    def _inputs(self, program: Program) -> list[_Element]:
        elements = []
        for k, bits in enumerate(program.input_bits.tolist()):
            origin = Origin.ODD_CODE if k % 2 else Origin.EVEN_CODE
            code = _Element([_Term({"left": k // 2, "origin": origin.value})])
            elements.append(code.then(self._narrowing(RANGE_BITS - bits, *program.bounds[0][k])))
        return elements

    def _lower(self, operation: Operation, x: list[_Element], operand: Intervals) -> list[_Element]:
        """Maximum, Narrow and Lookup, in that order, join the work before them for free."""
        match operation:
            case Dense():
                self._note_width(operand.low, operand.high, operation.weights)
                return self._dense(self._store(x), operation)
            case Product(left, right):
                used = {*left.tolist(), *right.tolist()}
                self._note_width([operand[k] for k in used])
                stored = self._store(x)
                return [_product(stored[a], stored[b]) for a, b in zip(left, right, strict=True)]
            case Maximum():
                x = self._afresh(x) if x[0].finish else x
                return [_Element([t for e in x[run] for t in e.terms]) for run in operation.runs]
            case Narrow(shifts, low, high):
                x = self._afresh(x) if x[0].finish else x
                pairs = zip(x, shifts.tolist(), strict=True)
                return [e.then(self._narrowing(shift, low, high)) for e, shift in pairs]
            case Lookup(sources=sources):
                if "table" in x[0].finish or sources.tolist() != list(range(len(x))):
                    x = self._afresh(x)
                reads = zip(sources.tolist(), self._tables(operation, operand), strict=True)
                return [x[k].then({"table": t, "read_table": 1, "take_entry": 1}) for k, t in reads]
        assert_never(operation)

    def _note_width(self, *groups: object) -> None:
        for values in map(np.asarray, groups):
            bits = signed_bits(int(values.min()), int(values.max()))
            self.operand_bits = max(self.operand_bits, bits)

    def _narrowing(self, shift: int, low: int, high: int) -> Fields:
        row = self.limits.setdefault((int(low), int(high)), len(self.limits) + 1)
        return {"shift": shift, "limits": row, "clamp": 1}

    def _tables(self, lookup: Lookup, operand: Intervals) -> list[int]:
        """Keeps the entries that can be reached, and gives each element's offset into them."""
        offsets = {}
        for choice in np.unique(lookup.choices).tolist():
            ranges = [operand[k] for k in lookup.sources[lookup.choices == choice].tolist()]
            low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
            entries = lookup.tables[choice, low - lookup.first : high - lookup.first + 1]
            self._note_width(entries)
            offsets[choice] = (len(self.entries) - low) % TABLES.rows
            self.entries += entries.tolist()
        return [offsets[choice] for choice in lookup.choices.tolist()]

    def _dense(self, operands: list[_Stored], layer: Dense) -> list[_Element]:
        elements = []
        for first in range(0, len(layer.bias), LANES):
            sums = _Pass(operands, layer.weights[:, first : first + LANES])
            for lane, bias in enumerate(layer.bias[first : first + LANES].tolist()):
                fields = {"left": len(self.biases), "read_bias": 1, "origin": Origin.SUM.value}
                elements.append(_Element([_Term(fields | {"lane": lane}, sums=sums)]))
                self.biases.append(bias)
        return elements

    def _afresh(self, elements: list[_Element]) -> list[_Element]:
        """The same values, by way of memory, with the whole pipeline before them again."""
        return [_Element([_Term({}, {"left": v})]) for v in self._store(elements)]

    def _store(self, elements: list[_Element]) -> list[_Stored]:
        stored = []
        for element in elements:
            for index, term in enumerate(element.terms):
                step = self._start(term, Peak.RAISE if index else Peak.START, len(element.terms))
            self._place(step, element.finish)
            if "score" in element.finish:
                self._scores.append(step)
            stored.append(_Stored(step + STORE_STAGE))
        return stored

    def _start(self, term: _Term, peak: Peak, terms: int) -> int:
        if term.sums is not None and term.sums is not self._captured:
            self._accumulate(term.sums)
        step = max([self._next_element, *(value.ready for value in term.reads.values())])
        if peak is Peak.START:
            step = self._free("elements", step, terms)
            self._take("elements", step, step)
        else:  # no other kernel may come between the terms of a maximum
            self._take("elements", self._last_term + 1, step)
        if term.sums is not None:
            self._take("sums", self._next_sum, step)
            self._next_sum = step + 1
        elif "origin" in term.fields and step + FETCH_STEPS >= self.round:
            raise _Clash  # codes are read in a kernel's first round
        addresses = {name: self._address(value, step) for name, value in term.reads.items()}
        self._place(step, term.fields | addresses | {"peak": peak.value})
        self._last_term, self._next_element = step, step + 1
        return step

    def _accumulate(self, sums: _Pass) -> None:
        adding = STEP["accumulate"].stage
        earliest = max(self._next_row, sums.operands[0].ready) + adding
        first = self._free("lanes", earliest, len(sums.operands) + 1)
        step = first - adding - 1
        for operand, weights in zip(sums.operands, sums.weights.tolist(), strict=True):
            step = max(step + 1, operand.ready)
            fields = {"operand": self._address(operand, step), "lanes": len(weights)}
            self._place(step, fields | {"accumulate": 1})
            self.weights[(step + FETCH_STEPS) % self.round] = weights
        # Not before the last row is added, nor while the pass before is still being read.
        capture = self._free("sums", max(step + 1 + adding, self._next_element), 1)
        self._take("lanes", first, capture)
        self._place(capture, {"capture": 1})
        self._captured, self._next_sum = sums, capture
        self._next_element = capture + 2 - STEP["lane"].stage
        self._next_row = capture + 1 - adding

    def _free(self, part: str, earliest: int, count: int) -> int:
        """The first step from which `part` is free for `count` steps."""
        start = step = earliest
        while step < start + count:
            if step % self.round in self._taken[part]:
                start = step + 1
            if start >= earliest + self.round:
                raise _Clash
            step += 1
        return start

    def _take(self, part: str, first: int, last: int) -> None:
        for step in range(first, last + 1):
            if step % self.round in self._taken[part]:
                raise _Clash
            self._taken[part].add(step % self.round)

    def _address(self, value: _Stored, reading_step: int) -> int:
        if reading_step >= value.step + self.round:
            raise _Clash  # the next kernel has stored its own value there
        return (value.step + FETCH_STEPS) % self.round

    def _place(self, step: int, fields: Fields) -> None:
        for name, value in fields.items():
            acting = step + STEP[name].stage
            rounds_before = (acting + FETCH_STEPS) // self.round if name in _BY_ROUND else 0
            self.steps[acting % self.round][name] = value << rounds_before
            self.length = max(self.length, acting + FETCH_STEPS + 1)


def _product(left: _Stored, right: _Stored) -> _Element:
    return _Element([_Term({"multiply": 1}, {"left": left, "right": right})])
