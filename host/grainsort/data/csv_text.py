"""CSV that a spreadsheet opens without running anything."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d*)?([eE][+-]?\d+)?")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def csv_cell(text: str) -> str:
    """As `csv_text` writes it among other cells."""
    return csv_text([text, ""], [])[:-2]


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    line = io.StringIO()
    # The writer quotes a cell for the line ends in its own terminator only, so it is given both.
    writer = csv.writer(line, lineterminator="\r\n")

    def written(row: Iterable[object]) -> str:
        line.seek(0)
        line.truncate()
        writer.writerow(map(_as_text, row))
        return line.getvalue()[:-2] + "\n"

    return written(header) + "".join(map(written, rows))
