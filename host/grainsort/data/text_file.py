"""CSV, TSV, whitespace-separated text and ARFF."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import chardet

from grainsort.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, refuse_over
from grainsort.data.numbers import count_numbers
from grainsort.data.sheet import HEAD_ROWS, Row, Sheet, split_head
from grainsort.errors import InputError

# A few accented letters cannot tell code pages apart: "Rosé" would pass for Cyrillic.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
SEPARATORS = "\t;|, "  # in order of preference; the space stands for any run of blanks
MAX_LINE = 64 * MAX_COLUMNS
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(.*)""", re.I)


def read_text(path: Path, content: bytes) -> Sheet:
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    refuse_over(path, line_count - 1, MAX_ROWS, "rows")
    lines = _lines(path, content)
    first = list(islice(lines, HEAD_ROWS))
    sample = [line for line in first if line.strip() and not line.startswith("%")]
    if sample and sample[0].lstrip().lower().startswith(("@relation", "@attribute")):
        return _read_arff(path, chain(first, lines))

    separator = _separator(path, sample)
    head, rest = split_head(_split(path, chain(first, lines), separator))
    width = _commonest(len(cells) for _, cells in head)
    refuse_over(path, width * line_count, MAX_CELLS, "cells")
    mark = "," if separator == ";" else None
    return Sheet(path, head, rest, mark, split_at_blanks=separator == " ")


def _lines(path: Path, content: bytes) -> Iterator[str]:
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise InputError(f"{path}: is not a table; give a CSV, TSV, text, XLSX or ARFF file")
    text = io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace")
    while line := text.readline(MAX_LINE + 1):
        refuse_over(path, len(line), MAX_LINE, "characters in a line")
        yield line.lstrip("\ufeff").replace("\0", "")


def _split(
    path: Path, lines: Iterable[str], separator: str, quote: str = '"', skipped: int = 0
) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    start = skipped + 1
    try:
        for cells in reader:
            end = skipped + reader.line_num
            if end > start and any(map(_holds_rows, cells)):
                raise csv.Error("a quotation mark is not closed")
            yield start, cells
            start = end + 1
    except csv.Error as error:
        raise InputError(f"{path}: row {start}: {error}; check its quotation marks") from error


def _holds_rows(cell: str) -> bool:
    """Whether a quoted cell has swallowed rows, rather than holding a name of several lines."""
    return any(count_numbers(re.split(r"[\s;,|]+", line)) > 1 for line in cell.split("\n")[1:])


def _separator(path: Path, sample: list[str]) -> str:
    """Of those that split most lines, the one that frees most numbers; else blanks."""
    sample = sample[:60]
    splits = {separator: _split_rows(path, sample, separator) for separator in SEPARATORS}
    numbers = {
        separator: sum(count_numbers(cells[:100]) for cells in rows)
        for separator, rows in splits.items()
    }
    usable = [s for s in SEPARATORS if 2 * len(splits[s]) > len(sample) or numbers[s] > len(sample)]
    best = max((s for s in usable if s != " "), key=numbers.__getitem__, default=None)
    if best is None:
        return " " if usable else "\t"
    # Blanks also occur within names, such as "plate 3". They separate only if `best` leaves
    # numbers side by side in a cell, or rows of all lengths.
    widths = [len(cells) for cells in splits[best]]
    ragged = 2 * widths.count(_commonest(widths)) <= len(widths) and numbers[best] == numbers[" "]
    parts = (cell.split()[:9] for cells in splits[best] for cell in cells[:100])
    crowded = numbers[best] < len(widths) or any(count_numbers(p) == len(p) > 1 for p in parts)
    frees_more = numbers[" "] > max(numbers[best], len(sample))
    return " " if (ragged and numbers[best]) or (crowded and frees_more) else best


def _split_rows(path: Path, lines: list[str], separator: str) -> list[list[str]]:
    try:
        rows = [cells for _, cells in _split(path, lines, separator)]
    except InputError:
        rows = [line.split(separator) for line in lines]
    return [cells for cells in rows if len(cells) > 1]


def _commonest(counts: Iterable[int]) -> int:
    return max(Counter(counts).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]


def _read_arff(path: Path, lines: Iterator[str]) -> Sheet:
    header: list[str] = []
    nominal = set()
    for number, line in enumerate(lines, start=1):  # noqa: B007
        if line.strip().lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line.strip()):
            if match[4].startswith("{"):
                nominal.add(len(header))
            header.append(match[1] or match[2] or match[3] or "")
            refuse_over(path, len(header), MAX_COLUMNS, "columns")
    else:
        raise InputError(f"{path}: has no @data line; the ARFF file is cut off, so save it again")

    body = ("\n" if line.lstrip().startswith("%") else line for line in lines)
    first = list(islice(body, HEAD_ROWS))
    if any(line.lstrip().startswith("{") for line in first):
        raise InputError(f"{path}: is sparse ARFF; save it as plain ARFF or CSV")
    separator = "," if any("," in line for line in first) else " "
    quote = '"' if any(re.search(r'(^|[,\s])"', line) for line in first) else "'"
    head, rest = split_head(_split(path, chain(first, body), separator, quote, skipped=number))
    return Sheet(path, head, rest, ".", header, frozenset(nominal))
