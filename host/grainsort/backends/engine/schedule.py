"""Compiles a Program into the engine's steps. The hardware has no interlocks: all timing is here.

Each step may start one element in the element pipeline and one row of weights in the lanes.
Both take their work in program order, as early as its operands allow, so a layer begins while
the one before it is still being finished.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from typing_extensions import assert_never

from grainsort.arrays import Ints
from grainsort.program import Dense, Intervals, Lookup, Maximum, Narrow, Operation, Product, Program
from grainsort.program.intervals import signed_bits
from grainsort.program.scaling import RANGE_BITS
from grainsort.spec.engine.layout import FETCH_STEPS, LANES, STEP, STORE_STAGE, TABLES, Origin, Peak

Fields = dict[str, int]


@dataclass(frozen=True)
class _Stored:
    """A value in memory, stored by step `step`."""

    step: int

    @property
    def address(self) -> int:
        return self.step + FETCH_STEPS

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
    """What enters the element pipeline, once it is `ready` or the pass `sums` is captured."""

    fields: Fields
    ready: int = 0
    sums: _Pass | None = None


@dataclass(frozen=True)
class _Element:
    """A value that is not computed yet: the largest of `terms`, then what `finish` says."""

    terms: list[_Term]
    finish: Fields = field(default_factory=dict)

    def then(self, fields: Fields) -> "_Element":
        return _Element(self.terms, self.finish | fields)


class Schedule:
    """The contents of the engine's memories for `program`, whether or not they fit."""

    def __init__(self, program: Program) -> None:
        self.steps: dict[int, Fields] = defaultdict(dict)
        self.weights: dict[int, list[int]] = {}  # by row, a weight for each lane in use
        self.biases: list[int] = []
        self.limits: dict[tuple[int, int], int] = {}  # the row of each pair
        self.entries: list[int] = []
        self.operand_bits = 0
        self._next_element = self._next_row = 0
        self._captured: _Pass | None = None
        self._capture(0)  # clears what an interrupted kernel left in the lanes

        elements = self._inputs(program)
        for operation, operand in zip(program.operations, program.bounds, strict=False):
            elements = self._lower(operation, elements, operand)
        self._store([element.then({"score": 1}) for element in elements])
        self.length = max(self.steps) + 1 + FETCH_STEPS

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
        return [_Element([_Term({"left": v.address}, v.ready)]) for v in self._store(elements)]

    def _store(self, elements: list[_Element]) -> list[_Stored]:
        stored = []
        for element in elements:
            for index, term in enumerate(element.terms):
                if term.sums is not None and term.sums is not self._captured:
                    self._accumulate(term.sums)
                step = max(self._next_element, term.ready)
                self._place(
                    step, term.fields | {"peak": (Peak.RAISE if index else Peak.START).value}
                )
                self._next_element = step + 1
            self._place(step, element.finish)
            stored.append(_Stored(step + STORE_STAGE))
        return stored

    def _accumulate(self, sums: _Pass) -> None:
        for operand, weights in zip(sums.operands, sums.weights.tolist(), strict=True):
            step = max(self._next_row, operand.ready)
            self._place(step, {"operand": operand.address, "lanes": len(weights), "accumulate": 1})
            self.weights[step + FETCH_STEPS] = weights
            self._next_row = step + 1
        # Not before the last row is added, nor while the pass before is still being read.
        self._capture(max(self._next_row + STEP["accumulate"].stage, self._next_element))
        self._captured = sums

    def _capture(self, step: int) -> None:
        self._place(step, {"capture": 1})
        self._next_element = step + 2 - STEP["lane"].stage
        self._next_row = max(0, step + 1 - STEP["accumulate"].stage)

    def _place(self, step: int, fields: Fields) -> None:
        for name, value in fields.items():
            self.steps[step + STEP[name].stage][name] = value


def _product(left: _Stored, right: _Stored) -> _Element:
    fields = {"left": left.address, "right": right.address, "multiply": 1}
    return _Element([_Term(fields, max(left.ready, right.ready))])
