"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5 and 12 %."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from grainsort.arrays import Floats

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_LETTER = re.compile("[A-DF-Za-df-z_]")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def is_ambiguous(cell: str) -> bool:
    """1,234 and 1.234 can each be about one or about a thousand."""
    return _EITHER.fullmatch(cell.strip()) is not None


@dataclass(frozen=True)
class Notation:
    """How one column settles ambiguous numbers. Those it cannot settle are not numbers."""

    decimal_mark: str = "."
    thousands: bool = False  # whether the other mark may stand between thousands
    doubtful_below: float = 0  # 52.348 is in doubt among whole numbers such as 48120

    def number(self, cell: str) -> float:
        """The value of the cell, or NaN."""
        if _LETTER.search(cell):
            return math.nan
        text = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
        if text.endswith("%") and text.count("%") == 1:
            return self.number(text[:-1]) / 100
        either = _EITHER.fullmatch(text)
        if either and either[1] != self.decimal_mark:
            return float(text.replace(either[1], "")) if self.thousands else math.nan
        if either and abs(float(text.replace(",", "."))) < self.doubtful_below:
            return math.nan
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
            with suppress(ValueError):
                values = np.fromiter(map(float, plain), np.float64, len(cells))
                if self.trusts(values, joined):
                    return values
        known = {cell: self.number(cell) for cell in set(cells)}
        return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))

    def trusts(self, values: Floats, text: str) -> bool:
        """Whether `number` would give the values that a plain parser found in `text`."""
        if self.doubtful_below > 1 and self.decimal_mark in text:
            sizes = np.abs(values)
            if ((sizes >= 1) & (sizes < self.doubtful_below)).any():
                return False
        return bool(np.isfinite(values).all())


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell)) or not math.isnan(Notation(thousands=True).number(cell))


def count_numbers(cells: Iterable[str]) -> int:
    return sum(map(is_number, cells))


def notations(columns: Sequence[Sequence[str]], usual: str | None) -> list[Notation]:
    """Each column goes by its own unambiguous numbers, else the table's, else the `usual` mark."""
    shown = [Counter(islice(filter(None, map(_decimal_mark, cells)), 15)) for cells in columns]
    everywhere = max(total := sum(shown, Counter[str]()), key=total.__getitem__, default=None)
    result = []
    for cells, marks in zip(columns, shown, strict=True):
        if marks:
            notation = Notation(marks.most_common(1)[0][0], thousands=True)
            large = 2 * np.count_nonzero(np.abs(notation.numbers(cells)) >= 100) >= len(cells)
            result.append(replace(notation, thousands=bool(large)))
        elif mark := everywhere or usual:
            whole = float(np.median([float(cell) for cell in cells if cell.isdecimal()] or [0]))
            result.append(Notation(mark, bool(everywhere), min(whole / 30, 1000)))
        else:
            result.append(Notation(doubtful_below=1000))
    return result


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that this cell alone proves."""
    if cell.isdecimal() or is_ambiguous(cell.rstrip("% ")) or not is_number(cell):
        return None
    marks = re.findall("[.,]", cell)
    if len(marks) > 1 and len(set(marks)) == 1:
        return None if cell.count(".") else "."  # 1.234.567 is also what lost points look like
    return marks[-1] if marks else None
