"""Where the header and the data lie among titles, units, totals and notes."""

import re
import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from grainsort.data.limits import MAX_COLUMNS, refuse_over
from grainsort.data.names import is_id_name, is_label_name
from grainsort.data.numbers import count_numbers, is_number
from grainsort.data.sheet import Row, Sheet
from grainsort.errors import InputError

FOOTER_ROWS = 20
_UNIT = re.compile(
    r"[(\[].*[)\]]|:?[-–—]+:?|%|°c?|units?|ratio|count|deg|"
    r"(sq\.? ?)?([kcmµμun]?[mgls]|in|px|pixels?)(\^?[23²³])?(/\w+)?",
    re.I,
)
_SUMMARY = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|mean|average|median|std|st\.? ?dev|итого|合计):?", re.I
)


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    head: list[Row]  # the first rows of data

    @cached_property
    def numeric(self) -> list[bool]:
        """For each column, whether most of those rows have a number in it."""
        rows = [cells for _, cells in self.head if _filled(cells) == _extent(cells) == self.width]
        columns = zip(*(cells[: self.width] for cells in rows), strict=True)
        return [2 * count_numbers(column) > len(rows) for column in columns]


def find_layout(sheet: Sheet) -> Layout:
    refuse_over(
        sheet.path, max((_extent(c) for _, c in sheet.head), default=0), MAX_COLUMNS, "columns"
    )
    if sheet.header is not None and sheet.head:
        return Layout(sheet.header, len(sheet.header), sheet.head)
    counts = [count_numbers(cells) for _, cells in sheet.head]
    if not any(counts):
        cause = "has no rows of numbers" if sheet.head else "is empty"
        raise InputError(f"{sheet.path}: {cause}; a table needs a row of measurements per kernel")

    most = max(counts)
    typical = [cells for (_, cells), n in zip(sheet.head, counts, strict=True) if 2 * n > most]
    filled = statistics.median_high(map(_filled, typical))
    width = statistics.median_high(map(_extent, typical))
    numbers = statistics.median_high(map(count_numbers, typical))

    headers: list[int] = []
    for start, (_, cells) in enumerate(sheet.head):
        if 2 * _filled(cells) <= filled or cells[0].lower().startswith("sep="):
            continue
        if counts[start] == 0 or (not headers and _is_header_with_numbers(cells, numbers)):
            headers.append(start)
        elif 2 * counts[start] >= numbers or _filled(cells) >= filled:
            break
    if not headers:
        # A row that is all numbers is data however short, and will be refused as such.
        short = (i for i in range(start) if counts[i] == _filled(sheet.head[i][1]))
        return Layout(None, width, sheet.head[next(short, start) :])

    at = max(headers, key=lambda i: (_header_merit(sheet.head[i][1], width), i))
    head = sheet.head[at + 1 :]
    while len(head) > 1 and _is_units(head[0][1]):
        head = head[1:]
    header = _fit_header(sheet, sheet.head[at], head, width)
    return Layout(header, max(width, _extent(header)), head)


def data_rows(sheet: Sheet, layout: Layout, skipped: list[int]) -> Iterator[Row]:
    """Rows of exactly the layout's width. The numbers of rows left out go into `skipped`."""
    width = layout.width
    header = layout.header and layout.header[:width]
    for line, cells in _without_footer(chain(layout.head, sheet.rest), width, skipped):
        if len(cells) > width and any(map(str.strip, cells[width:])):
            cells = _without_padding(sheet, layout, line, cells)
        elif len(cells) != width:
            cells = (cells + [""] * width)[:width]
        if cells != header:  # files that were joined repeat it
            yield line, cells


def _without_padding(sheet: Sheet, layout: Layout, line: int, cells: list[str]) -> list[str]:
    """A row lined up with doubled separators is right again without its empty cells."""
    closed = [cell for cell in cells if cell.strip()]
    if list(map(is_number, closed)) != layout.numeric:
        raise InputError(
            f"{sheet.path}: row {line} has {_extent(cells)} cells where the others have "
            f"{layout.width}; look for a stray separator or an unquoted decimal comma"
        )
    return closed


def _without_footer(rows: Iterator[Row], width: int, skipped: list[int]) -> Iterator[Row]:
    tail: deque[Row] = deque()
    for row in rows:
        tail.append(row)
        if len(tail) > FOOTER_ROWS:
            yield tail.popleft()
    while tail:
        line, cells = tail[-1]
        texts = [cell.strip() for cell in cells if cell.strip() and not is_number(cell)]
        is_note = width > 2 and len(texts) == _filled(cells) == 1 and cells[0].strip()
        is_summary = len(texts) == 1 and bool(_SUMMARY.fullmatch(texts[0]))
        if is_summary and texts[0].lower() == "average":  # also a grade, when its row is full
            is_summary = _filled(cells) < width
        if not (is_note or is_summary):
            break
        skipped.insert(0, line)
        tail.pop()
    yield from tail


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _extent(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)


def _is_header_with_numbers(cells: list[str], numbers_in_data: int) -> bool:
    """Columns may be named by wavelength, or 0, 1, 2 as pandas does."""
    names = [cell for cell in cells if cell]
    texts = {name for name in names if not is_number(name)}
    return (
        (2 * count_numbers(names) < numbers_in_data and len(texts) > 2)
        or (len(names) > 2 and names == [str(i) for i in range(len(names))])
        or any(text.isalpha() and (is_label_name(text, alone=True)) for text in texts)
        or (names[0].isalpha() and is_id_name(names[0]) and len(texts) > 1)
    )


def _header_merit(cells: list[str], width: int) -> tuple[bool, int]:
    names = {cell for cell in cells if cell and not _UNIT.fullmatch(cell)}
    return abs(_extent(cells) - width) <= 1 and not _is_units(cells), len(names)


def _is_units(cells: list[str]) -> bool:
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return 2 * units >= _filled(cells) and not count_numbers(cells)


def _fit_header(sheet: Sheet, row: Row, head: list[Row], width: int) -> list[str]:
    line, header = row
    if header[0] == "#" and _extent(header) > width:  # numpy writes its header as a comment
        header = header[1:]
    header = [header[0].removeprefix("# "), *header[1:]]
    if len(header) == width - 1 and [cells[0] for _, cells in head[:2]] == ["1", "2"]:
        return ["", *header]  # R gives its row names no heading
    longest = max((len(cells) for _, cells in head), default=0)
    if head and (len(header) < width or _extent(header) > longest):
        raise InputError(
            f"{sheet.path}: the header in row {line} has {_extent(header)} names but the rows "
            f"have {width} cells; name each column once, and quote cells that hold the separator"
        )
    return header
