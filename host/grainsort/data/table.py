"""A table file of any format, read into columns."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from grainsort.arrays import Bools, Floats, Ints
from grainsort.data.cells import Cells
from grainsort.data.layout import find_layout
from grainsort.data.limits import MAX_CELLS, refuse_over
from grainsort.data.names import name_key, tidy
from grainsort.data.numbers import Notation, is_ambiguous, notations
from grainsort.data.sheet import Sheet, read_sheet
from grainsort.data.table_format import TableFormat
from grainsort.errors import InputError

MAX_MAGNITUDE = 1e30  # squares and sums of anything larger overflow in training
MISSING = re.compile(r"\s*(|\?|n/?a|nan|null|#[a-z/0]+[!?]?)\s*", re.I)
_WITH_UNIT = re.compile(r"\s*-?\d+([.,]\d+)?\s?([cmµμ]m|px|m?g)[2²]?\s*")


@dataclass(eq=False)
class Column:
    name: str  # empty where the table gives none
    position: int  # from 1
    values: Floats  # NaN where the cell is not a number
    others: list[str]  # the cells that are not numbers, in order
    nominal: bool
    cells: Cells

    def __str__(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.position}"

    @cached_property
    def number_count(self) -> int:
        return len(self.values) - len(self.others)

    @cached_property
    def text_count(self) -> int:
        missing = {cell for cell in set(self.others) if MISSING.fullmatch(cell)}
        return sum(cell not in missing for cell in self.others)

    @cached_property
    def is_whole(self) -> bool:
        return not (self.values > np.floor(self.values)).any()

    @property
    def is_long_code(self) -> bool:
        """Whether it holds whole numbers of more digits than a float can tell apart."""
        return self.is_whole and bool((self.values > 1e15).any()) and self.texts()[0].isdecimal()

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is meant to hold numbers, even if some cells do not."""
        if self.nominal:
            return False
        if not self.number_count:
            first = self.others[:20]
            with_units = all(map(_WITH_UNIT.fullmatch, first)) and self.distinct > 20
            return with_units or all(map(is_ambiguous, first))
        if self.number_count >= self.text_count or any(map(is_ambiguous, self.others[:20])):
            return True
        return not self.is_whole and self.distinct > 2 * len(set(self.others))

    @cached_property
    def distinct(self) -> int:
        if self.is_long_code:
            return len(set(self.texts()))
        numbers = np.unique(self.values[~np.isnan(self.values)])
        return len(numbers) + len({cell.strip().casefold() for cell in set(self.others)})

    def texts(self) -> list[str]:
        """Every cell as it is spelled in the file."""
        return self._read_again if self.number_count else self.others

    @cached_property
    def _read_again(self) -> list[str]:
        """Few columns of numbers are ever names, and keeping the text of all takes much memory."""
        blocks = (columns[self.position - 1] for _, columns in self.cells.blocks({}) if columns)
        return [sys.intern(cell.strip()) for cells in blocks for cell in cells]


@dataclass(eq=False)
class Table:
    sheet: Sheet
    columns: list[Column]
    lines: Ints  # each row's number in the file
    has_header: bool
    values: Floats  # holds every column's values, a row for each position

    @property
    def path(self) -> Path:
        return self.sheet.path

    def features(self, columns: Sequence[Column]) -> Floats:
        """A row for each kernel. Neighbouring columns need no copy, which halves the memory."""
        places = [column.position - 1 for column in columns]
        in_order = places == list(range(places[0], places[-1] + 1))
        return self.values[slice(places[0], places[-1] + 1) if in_order else places].T

    def warn(self, warning: str) -> None:
        self.sheet.warnings.append(f"{self.path}: {warning}")

    def __len__(self) -> int:
        return len(self.lines)

    def named(self, name: str) -> Column | None:
        """The column of this name, or else of this name in another case or spacing."""
        found = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if name_key(column.name) == name_key(name)
        ]
        if any(not np.array_equal(c.values, found[0].values, equal_nan=True) for c in found[1:]):
            places = listed(column.position for column in found)
            raise InputError(f"{self.path}: columns {places} are all named {name!r}; rename them")
        return found[0] if found else None

    def chosen(self, choice: str | int, option: str) -> Column:
        """The column that the user gave by name, or by number from 1."""
        numbered = (column for column in self.columns if str(column.position) == str(choice))
        if column := self.named(str(choice)) or next(numbered, None):
            return column
        raise InputError(
            f"{self.path}: has no column {str(choice)!r}; give {option} one of {self.column_list()}"
        )

    def column_list(self) -> str:
        return listed((repr(c.name) if c.name else c.position for c in self.columns), most=30)

    def refuse_bad_cells(self, column: Column, needed: Bools | bool = True) -> None:
        """Every cell of the `needed` rows must hold a number."""
        if -MAX_MAGNITUDE <= column.values.min() <= column.values.max() <= MAX_MAGNITUDE:
            return
        rows = np.flatnonzero(~(np.abs(column.values) <= MAX_MAGNITUDE) & needed)
        if not rows.size:
            return
        cell = column.texts()[rows[0]]
        if not cell:
            fault = "the cell is empty; fill it in or delete the row"
        elif is_ambiguous(cell.rstrip("% ")):
            fault = (
                f"{cell!r} could hold a decimal or a thousands mark; "
                "name the decimal mark with --decimal point or --decimal comma"
            )
        elif np.isfinite(column.values[rows[0]]):
            fault = f"{cell} is too large for a measurement; correct it or delete the row"
        else:
            fault = f"{cell[:40]!r} is not a number; correct it or delete the row"
        more = f" (also row {listed(self.lines[rows[1:]])})" if rows.size > 1 else ""
        raise InputError(f"{self.path}: row {self.lines[rows[0]]}, {column}: {fault}{more}")


def listed(things: Iterable[object], most: int = 10) -> str:
    texts = [str(thing) for thing in things]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def read_table(path: Path, given: TableFormat | None = None) -> Table:
    given = given or TableFormat()
    sheet = read_sheet(path, given)
    layout = find_layout(sheet)
    no_rows = InputError(f"{path}: has no rows of data; a table needs a row for each kernel")
    if not layout.head:
        raise no_rows
    head = list(zip(*(layout.fitted(sheet, *row) for row in layout.head), strict=True))
    if given.decimal:
        styles = [Notation(given.decimal, thousands=True)] * layout.width
    else:  # semicolons are used with either mark
        styles = notations(head, None if sheet.separator == ";" else ".")
    numeric = {i: s for i, s in enumerate(styles) if np.isfinite(s.numbers(head[i])).all()}

    cells, count = Cells(sheet, layout), 0
    # Room for every line of the file. The system gives memory only to the part that is filled.
    lines = np.empty(min(sheet.line_count + 1, MAX_CELLS // layout.width), np.int64)
    values = np.empty((layout.width, len(lines)))
    others: list[list[str]] = [[] for _ in styles]
    for numbers, columns in cells.blocks(numeric):
        rows = slice(count, count := count + len(numbers))
        refuse_over(path, count * layout.width, MAX_CELLS, "cells")
        lines[rows] = numbers
        for i, block in enumerate(columns):
            if isinstance(block, np.ndarray):
                values[i, rows] = block
                continue
            is_text = i not in numeric and np.isnan(styles[i].numbers([*set(block)])).all()
            values[i, rows] = np.nan if is_text else styles[i].numbers(block)
            texts = block if is_text else [*compress(block, np.isnan(values[i, rows]).tolist())]
            shared = {text: text.strip() for text in set(texts)}  # a name is held once a block
            others[i] += map(shared.__getitem__, texts)
    if not count:
        raise no_rows

    names = map(tidy, (layout.header or [""] * layout.width)[: layout.width])
    every = (
        Column(name, i + 1, values[i, :count], others[i], i in sheet.nominal, cells)
        for i, name in enumerate(names)
    )
    filled = [column for column in every if column.name or column.number_count or column.text_count]
    table = Table(sheet, filled, lines[:count], layout.header is not None, values[:, :count])
    if cells.footer:
        table.warn(f"left out the totals or notes in row {listed(cells.footer)}")
    return table
