"""A table file of any format, read into columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.data.layout import data_rows, find_layout
from grainsort.data.limits import MAX_CELLS, MAX_MEGABYTES, refuse_over
from grainsort.data.names import name_key, tidy
from grainsort.data.numbers import notations
from grainsort.data.sheet import Sheet
from grainsort.data.text_file import read_text
from grainsort.data.workbook import read_workbook
from grainsort.errors import InputError

CHUNK_CELLS = 20_000  # small enough to stay in the processor's cache
MISSING = re.compile(r"\s*(|\?|n/?a|nan|null|#[a-z/0]+[!?]?)\s*", re.I)
_WITH_UNIT = re.compile(r"\s*-?\d+([.,]\d+)?\s?([cmµμ]m|px|m?g)[2²]?\s*")


@dataclass(eq=False)
class Column:
    name: str  # empty where the table gives none
    position: int  # from 1
    values: Floats  # NaN where the cell is not a number
    others: list[str]  # the cells that are not numbers, in order
    nominal: bool = False

    def __str__(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.position}"

    @cached_property
    def number_count(self) -> int:
        return len(self.values) - len(self.others)

    @cached_property
    def text_count(self) -> int:
        missing = {cell for cell in set(self.others) if MISSING.fullmatch(cell)}
        return sum(cell not in missing for cell in self.others)

    @property
    def is_empty(self) -> bool:
        return self.number_count == self.text_count == 0

    @cached_property
    def is_whole(self) -> bool:
        return not (self.values > np.floor(self.values)).any()

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is meant to hold numbers, even if some cells do not."""
        if self.nominal:
            return False
        if not self.number_count:
            return self.distinct > 20 and all(map(_WITH_UNIT.fullmatch, self.others[:20]))
        varied = not self.is_whole and self.distinct > 2 * len(set(self.others))
        return varied or self.number_count >= self.text_count

    @cached_property
    def distinct(self) -> int:
        numbers = np.unique(self.values[~np.isnan(self.values)])
        return len(numbers) + len({cell.strip().casefold() for cell in set(self.others)})

    def texts(self) -> list[str]:
        """Every cell, with numbers in one spelling: 1.0 is "1"."""
        if not self.number_count:
            return self.others
        others = iter(self.others)
        numbers = np.unique(self.values[~np.isnan(self.values)]).tolist()
        spelled = {value: f"{value:.15g}" for value in numbers}
        return [spelled.get(value) or next(others) for value in self.values.tolist()]


@dataclass(eq=False)
class Table:
    path: Path
    columns: list[Column]
    lines: Ints  # each row's number in the file
    has_header: bool
    warnings: list[str] = field(default_factory=list)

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


def listed(things: Iterable[object], most: int = 10) -> str:
    texts = [str(thing) for thing in things]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def read_sheet(path: Path) -> Sheet:
    try:
        refuse_over(path, path.stat().st_size / 1e6, MAX_MEGABYTES, "MB")
        with path.open("rb") as file:  # a pipe does not tell its size
            content = file.read(-1 if path.is_file() else MAX_MEGABYTES * 10**6 + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    refuse_over(path, len(content) / 1e6, MAX_MEGABYTES, "MB")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: is an old or locked Excel file; save it as plain XLSX or CSV")
    return (read_workbook if content.startswith(b"PK\x03\x04") else read_text)(path, content)


def read_table(path: Path) -> Table:
    sheet = read_sheet(path)
    layout = find_layout(sheet)
    positions = range(layout.width)
    sample = [[_cell(cells, i) for _, cells in layout.head] for i in positions]
    styles = notations(sample, sheet.decimal_mark)

    lines: list[int] = []
    skipped: list[int] = []
    chunks: list[list[Floats]] = [[] for _ in positions]
    others: list[list[str]] = [[] for _ in positions]
    rows = data_rows(sheet, layout, skipped)
    while chunk := list(islice(rows, max(100, CHUNK_CELLS // layout.width))):
        lines += [line for line, _ in chunk]
        refuse_over(path, len(lines) * layout.width, MAX_CELLS, "cells")
        for i, cells in enumerate(zip(*(cells for _, cells in chunk), strict=True)):
            chunks[i].append(values := styles[i].numbers(cells))
            shared: dict[str, str] = {}  # a class's name is held once a chunk, not once a row
            texts = (cells[row] for row in np.flatnonzero(np.isnan(values)).tolist())
            others[i] += [shared.setdefault(text, text) for text in texts]
    if not lines:
        raise InputError(f"{path}: has no rows of data; a table needs a row for each kernel")

    columns = []
    for i in positions:
        name = tidy(_cell(layout.header or [], i))
        column = Column(name, i + 1, np.concatenate(chunks[i]), others[i], i in sheet.nominal)
        chunks[i].clear()
        if name or not column.is_empty:
            columns.append(column)
    warnings = list(sheet.warnings)
    if skipped:
        warnings.append(f"{path}: left out the totals or notes in row {listed(skipped)}")
    return Table(path, columns, np.array(lines, np.int64), layout.header is not None, warnings)


def _cell(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""
