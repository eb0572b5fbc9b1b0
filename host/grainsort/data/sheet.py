"""A table file of any format, as lines of separated cells that can be read more than once."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from grainsort.data.limits import MAX_CELLS, MAX_LINE, MAX_MEGABYTES, MAX_ROWS, refuse_over
from grainsort.data.numbers import count_numbers, is_number
from grainsort.data.table_format import TableFormat
from grainsort.data.workbook import workbook_as_csv
from grainsort.errors import InputError

Row = tuple[int, list[str]]  # the number that an editor or spreadsheet shows, and the cells

HEAD_ROWS = 300
BLOCK = 1 << 18  # characters; small enough to stay in the processor's cache
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
# Windows' Latin code pages agree on these letters. Other scripts put many in a row.
_SHARED = "[áâäçéëíîóôöúüßÁÂÄÇÉËÍÎÓÔÖÚÜ]{1,2}"
_SURE = re.compile(f"(?<=[A-Za-z]){_SHARED}|{_SHARED}(?=[A-Za-z])|[\0-\x7f\xa0°µ²–’]")
_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(\{?)""", re.I | re.M)


@dataclass(eq=False)
class Sheet:
    path: Path
    given: TableFormat
    content: bytes | None = None  # None leaves a file on the disk, to save memory
    encoding: str = "utf-8"
    separator: str = ","
    quote: str = '"'
    typed: bool = False  # XLSX and ARFF, whose numbers always have a decimal point
    header: list[str] | None = None  # ARFF declares one
    nominal: frozenset[int] = frozenset()  # columns declared to hold names, even such as 1 and 2
    first_line: int = 1
    line_count: int = 0
    warnings: list[str] = field(default_factory=list)

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.content is None else io.BytesIO(self.content)

    def blocks(self, start: int = 1) -> Iterator[tuple[int, str]]:
        """Runs of whole rows from line `start` on, each with the number of its first line."""
        errors = "strict" if self.given.encoding else "replace"
        try:
            with io.TextIOWrapper(self.open(), self.encoding, errors) as file:
                for _ in range(start - 1):
                    file.readline()
                while text := file.read(BLOCK):
                    text += (end := file.readline(MAX_LINE + 1))
                    refuse_over(self.path, len(end), MAX_LINE, "characters in a line")
                    for _ in range(20 if self.quote in text else 0):  # a cell of several lines
                        text += file.readline(MAX_LINE) if text.count(self.quote) % 2 else ""
                    yield start, self._cleaned(text)
                    start += _count(text.encode(errors="replace"), "\n")
        except UnicodeError:
            raise InputError(
                f"{self.path}: is not {self.encoding} text; correct --encoding"
            ) from None

    def _cleaned(self, text: str) -> str:
        if "\0" in text or "\ufeff" in text:
            text = text.replace("\0", "").replace("\ufeff", "")
        if self.header and "%" in text:
            text = re.sub(r"(?m)^[ \t]*%.*", "", text)
        return text.replace("\t", " ") if self.separator == " " else text

    def split(self, first: int, text: str) -> Iterator[Row]:
        """The rows of a block that are not empty."""
        lines = text.split("\n")
        reader = csv.reader(
            ((line.strip() if self.separator == " " else line) + "\n" for line in lines),
            delimiter=self.separator,
            quotechar=self.quote,
            skipinitialspace=True,
        )
        line = first
        try:
            for cells in reader:
                if first + reader.line_num > line + 1 and any(map(_holds_rows, cells)):
                    raise csv.Error("a quotation mark is not closed")
                if any(map(str.strip, cells)):
                    yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(f"{self.path}: row {line}: {error}; check its quotes") from error

    def rows(self) -> Iterator[Row]:
        rows = chain.from_iterable(self.split(*block) for block in self.blocks(self.first_line))
        return ((line, [cell.strip() for cell in cells]) for line, cells in rows)

    @cached_property
    def head(self) -> list[Row]:
        return list(islice(self.rows(), HEAD_ROWS))

    def garbled(self, names: Iterable[str]) -> str | None:
        """The cause and cure, if one of the names reads otherwise in another code page."""
        assumed = not (self.given.encoding or self.encoding.lower().startswith("utf"))
        for name in names:
            if "\ufffd" in name or (assumed and _SURE.sub("", name)):
                return (
                    f"{self.path}: is not in UTF-8, so the name {name!r} may be misread; save it "
                    "as UTF-8, or give --encoding: cp1252 (Western), cp1250 (Central European), "
                    "cp1251 (Cyrillic), cp1254 (Turkish), gbk, shift_jis or another"
                )
        return None


def read_sheet(path: Path, given: TableFormat) -> Sheet:
    try:
        refuse_over(path, path.stat().st_size / 1e6, MAX_MEGABYTES, "MB")
        with path.open("rb") as file:  # a pipe tells no size, and can be read only once
            content = file.read(4 if path.is_file() else MAX_MEGABYTES * 10**6 + 1)
            content += file.read() if content == b"PK\x03\x04" else b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    refuse_over(path, len(content) / 1e6, MAX_MEGABYTES, "MB")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: is an old or locked Excel file; save it as plain XLSX or CSV")
    if content.startswith(b"PK\x03\x04"):
        content, warnings = workbook_as_csv(path, content)
        return Sheet(
            path, given, content, typed=True, line_count=content.count(b"\n"), warnings=warnings
        )

    sheet = Sheet(path, given, None if path.is_file() else content)
    sheet.line_count, letters = _survey(sheet)
    refuse_over(path, sheet.line_count - 1, MAX_ROWS, "rows")
    sheet.encoding = given.encoding or (_encoding(path, letters) if letters else "utf-8")
    text = "".join(text for _, text in islice(sheet.blocks(), 4))
    if re.match(r"(\s*%.*\n)*\s*@(relation|attribute)", text, re.I):
        _declare_arff(sheet, text)
    else:
        sheet.separator = given.separator or _separator(text.split("\n", 100)[:100])
    narrowest = min((len(cells) for _, cells in sheet.head[-5:]), default=0)
    refuse_over(path, narrowest * sheet.line_count, MAX_CELLS, "cells")
    return sheet


def _encoding(path: Path, letters: bytes) -> str:
    from chardet import detect  # slow to load, and most tables are ASCII

    if name := detect(letters, max_bytes=len(letters) + 1, include_encodings=_ENCODINGS)[
        "encoding"
    ]:
        return name
    raise InputError(f"{path}: is not a table; give a CSV, TSV, text, XLSX or ARFF file")


def _survey(sheet: Sheet) -> tuple[int, bytes]:
    """The number of lines, and the first of them that are more than ASCII."""
    count, letters = 0, b""
    with sheet.open() as file:
        while block := file.read(BLOCK) + file.readline(MAX_LINE):
            count += _count(block, "\n")
            count += _count(block, "\r") - block.count(b"\r\n") if b"\r" in block else 0
            letters = letters or (b"" if block.isascii() else block)
    return count, letters


def _count(block: bytes, character: str) -> int:
    """Five times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _holds_rows(cell: str) -> bool:
    """Whether a quoted cell has swallowed rows, rather than holding a name of several lines."""
    return any(count_numbers(re.split(r"[\s;,|]+", line)) > 1 for line in cell.split("\n")[1:])


def _separator(lines: list[str]) -> str:
    """The first of tab, semicolon, bar and comma that most lines hold; else blanks."""
    if declared := re.fullmatch(r'"?sep=([^\w"])"?\W*', lines[0], re.I):
        return declared[1]
    lines = [re.sub(r'"[^"]*"', "x", line[:2000]) for line in lines if line.strip()][-60:]
    found = {
        separator: [cell for line in lines for cell in line.split(separator)]
        for separator in "\t;|,"
        if 2 * sum(separator in line for line in lines) >= len(lines)
    }
    words = [word for line in lines for word in line.split()]
    if len(words) > len(lines) and all(is_number(word) for word in words if "," in word):
        found.pop(",", None)  # decimal commas between blanks
    # A semicolon within a note frees no numbers, where the true separator frees several a line.
    numbers = {separator: count_numbers(cells) for separator, cells in found.items()}
    enough = max(numbers.values(), default=0) - len(lines)
    best = next((separator for separator in found if numbers[separator] >= enough), " ")
    return " " if best == "\t" and any(map(_holds_measurements, found[best])) else best


def _holds_measurements(cell: str) -> bool:
    """Such as "5.1 3.2", in a file that mixes tabs and blanks; but not the name "1 12"."""
    parts = cell.split()
    is_name = len(parts) <= 2 and all(map(str.isdigit, parts))
    return count_numbers(parts) == len(parts) and not is_name and not is_number(cell)


def _declare_arff(sheet: Sheet, text: str) -> None:
    if not (data := re.search(r"(?im)^[ \t]*@data.*", text)):
        raise InputError(f"{sheet.path}: has no @data line; it is cut off, so save it again")
    declarations, body = text[: data.end()], re.sub(r"(?m)^[ \t]*%.*", "", text[data.end() :])
    if re.search(r"(?m)^[ \t]*\{", body):
        raise InputError(f"{sheet.path}: is sparse ARFF; save it as plain ARFF or CSV")
    attributes = _ATTRIBUTE.findall(declarations)
    sheet.header = [name.strip("'\"") for name, _ in attributes]
    sheet.nominal = frozenset(i for i, (_, brace) in enumerate(attributes) if brace)
    sheet.typed, sheet.first_line = True, declarations.count("\n") + 2
    sheet.separator = "," if "," in body else " "
    sheet.quote = '"' if re.search(r'(^|[,\s])"', body) else "'"
