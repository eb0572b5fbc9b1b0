"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5 and 12 %."""

import math
import re
import statistics
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def is_ambiguous(cell: str) -> bool:
    """1,234 and 1.234 can each be about one or about a thousand."""
    return _EITHER.fullmatch(cell.strip()) is not None


@dataclass(frozen=True)
class Notation:
    """How one column settles ambiguous numbers. Those it cannot settle are not numbers."""

    decimal_mark: str = "."
    thousands: bool = False  # whether the other mark may stand between thousands

    def number(self, cell: str) -> float:
        """The value of the cell, or NaN."""
        text = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
        if text.endswith("%") and text.count("%") == 1:
            return self.number(text[:-1]) / 100
        either = _EITHER.fullmatch(text)
        if either and either[1] != self.decimal_mark:
            return float(text.replace(either[1], "")) if self.thousands else math.nan
        if _PLAIN.fullmatch(text):
            value = float(text.replace(",", "."))
        elif grouped := _GROUPED.fullmatch(text):
            value = float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
        else:
            return math.nan
        return value if math.isfinite(value) else math.nan

    def numbers(self, cells: Sequence[str]) -> Floats:
        """`number` of every cell, many times faster where all are written plainly."""
        joined = "\0".join(cells)
        if "_" not in joined and (self.decimal_mark == "." or "." not in joined):
            plain = joined.replace(",", ".").split("\0") if self.decimal_mark == "," else cells
            try:
                values = np.fromiter(map(float, plain), np.float64, len(cells))
                return np.where(np.isfinite(values), values, np.nan)
            except ValueError:
                pass
        known = {cell: self.number(cell) for cell in set(cells)}
        return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))


def is_number(cell: str) -> bool:
    return not math.isnan(Notation(thousands=True).number(cell))


def count_numbers(cells: Iterable[str]) -> int:
    return sum(map(is_number, cells))


def notations(columns: Sequence[Sequence[str]], suggested: str | None) -> list[Notation]:
    """Each column goes by its own unambiguous numbers, else by those of the whole table."""
    shown = [[mark for cell in cells if (mark := _decimal_mark(cell))] for cells in columns]
    everywhere = [mark for marks in shown for mark in marks]
    result = []
    for cells, marks in zip(columns, shown, strict=True):
        if evidence := marks or everywhere:
            mark = statistics.mode(evidence)
            sizes = np.abs(Notation(mark, thousands=True).numbers(cells))
            large = 2 * np.count_nonzero(sizes >= 100) >= len(cells)
            result.append(Notation(mark, thousands=bool(large or not marks)))
        else:
            commas = any("," in cell for cell in cells)
            result.append(Notation(suggested if suggested and commas else "."))
    return result


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that this cell alone proves."""
    if is_ambiguous(cell.rstrip("% ")) or not is_number(cell):
        return None
    marks = re.findall("[.,]", cell)
    if len(marks) > 1 and len(set(marks)) == 1:
        return None if cell.count(".") else "."  # 1.234.567 is also what lost points look like
    return marks[-1] if marks else None
