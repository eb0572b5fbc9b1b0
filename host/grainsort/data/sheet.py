"""What every file format is reduced to: numbered rows of text cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

Row = tuple[int, list[str]]  # the number that an editor or spreadsheet shows, and the cells

HEAD_ROWS = 300


@dataclass
class Sheet:
    """The first rows, from which the layout is judged, and the others as a stream."""

    path: Path
    head: list[Row]
    rest: Iterator[Row]
    decimal_mark: str | None = None  # what the format suggests where the numbers do not tell
    header: list[str] | None = None  # where the format declares one
    nominal: frozenset[int] = frozenset()  # columns declared to hold names, even such as 1 and 2
    split_at_blanks: bool = False
    warnings: tuple[str, ...] = ()

    def rows(self) -> Iterator[Row]:
        return chain(self.head, self.rest)


def split_head(rows: Iterator[Row]) -> tuple[list[Row], Iterator[Row]]:
    """Leave out the empty rows and set the first of the others apart."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    head = [(line, [cell.strip() for cell in cells]) for line, cells in islice(filled, HEAD_ROWS)]
    return head, filled
