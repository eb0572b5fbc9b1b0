"""Where the header and the data lie among titles, units, totals and notes."""

import re
from dataclasses import dataclass

from grainsort.data.limits import MAX_COLUMNS, refuse_over
from grainsort.data.names import is_id_name, is_label_name
from grainsort.data.numbers import count_numbers, is_number
from grainsort.data.sheet import Row, Sheet
from grainsort.errors import InputError
from grainsort.vision.suffixes import is_picture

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

    def fitted(self, sheet: Sheet, line: int, cells: list[str]) -> list[str]:
        """The row at exactly this width. One lined up with doubled separators is closed up."""
        if _extent(cells) <= self.width:
            return (cells + [""] * self.width)[: self.width]
        usual = next((c for _, c in self.head if len(_filled(c)) == _extent(c) == self.width), [])
        if list(map(is_number, _filled(cells))) != list(map(is_number, _filled(usual))):
            raise InputError(
                f"{sheet.path}: row {line} has {_extent(cells)} cells where the others have "
                f"{self.width}; look for a stray separator or an unquoted decimal comma"
            )
        return _filled(cells)

    def ends_in_footer(self, rows: list[Row]) -> bool:
        """Whether the last row holds totals or a note. "STD" in several rows is a grade."""
        filled = _filled(cells := rows[-1][1])
        texts = [cell.strip() for cell in filled if not is_number(cell)]
        if len(texts) == 1 and _SUMMARY.fullmatch(texts[0]):
            is_grade = texts[0].lower() == "average" and len(filled) == self.width
            return not is_grade and all(texts[0] not in map(str.strip, c) for _, c in rows[:-1])
        return self.width > 2 and len(texts) == len(filled) == 1 and filled[0] == cells[0]


def find_layout(sheet: Sheet) -> Layout:
    rows = [cells for _, cells in sheet.head]
    if not rows:
        raise InputError(f"{sheet.path}: is empty; a table needs a row for each kernel")
    refuse_over(sheet.path, max(map(_extent, rows)), MAX_COLUMNS, "columns")
    if sheet.header:
        return Layout(sheet.header, len(sheet.header), sheet.head)
    counts = [count_numbers(cells) + _names_pictures(cells) for cells in rows]
    most = max(counts)
    typical = [i for i, count in enumerate(counts) if 2 * count > most or not most]
    sizes = ((len(_filled(rows[i])), _extent(rows[i]), counts[i]) for i in typical)
    filled, width, values = (sorted(size)[len(size) // 2] for size in zip(*sizes, strict=True))

    headers: list[int] = []
    for start, cells in enumerate(rows):
        if 2 * len(_filled(cells)) <= filled or cells[0].lower().startswith("sep="):
            continue  # a title
        if (not counts[start] and most) or not (headers or _is_data(cells, values)):
            headers.append(start)
        elif _extent(cells) < width and counts[start + 1 : start + 2] == [0]:
            continue  # such as "Scale, 300" above the header
        elif 2 * counts[start] >= values or len(_filled(cells)) >= filled:
            break
    if not headers:
        # A row that is all numbers is data however short, and will be refused as such.
        start = next((i for i in range(start) if counts[i] == len(_filled(rows[i]))), start)
        if any(counts[:start]):
            sheet.warnings.append(f"{sheet.path}: left out all above row {sheet.head[start][0]}")
        if len({len(rows[i]) for i in typical}) == 1:  # a last column may be mostly empty
            width = max(_extent(rows[i]) for i in typical)
        return Layout(None, width, sheet.head[start:])

    at = max(headers, key=lambda i: (abs(_extent(rows[i]) - width) <= 1, len(_names(rows[i])), i))
    head = sheet.head[at + 1 :]
    while len(head) > 1 and 2 * len(_names(head[0][1])) <= len(_filled(head[0][1])):
        if count_numbers(head[0][1]) or not any(map(_UNIT.fullmatch, head[0][1])):
            break
        head = head[1:]
    header = _fitted_header(sheet, sheet.head[at], head, width)
    return Layout(header, max(width, _extent(header)), head)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _extent(cells: list[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def _names(cells: list[str]) -> set[str]:
    return {cell for cell in cells if cell and not _UNIT.fullmatch(cell)}


def _names_pictures(cells: list[str]) -> bool:
    return any(cell[-1:].isalpha() and is_picture(cell) for cell in cells)


def _is_data(cells: list[str], values: int) -> bool:
    """A header may hold numbers too: wavelengths, or 0, 1, 2 as pandas writes them."""
    names = _filled(cells)
    texts = {name for name in names if not is_number(name)}
    return _names_pictures(cells) or not (
        not values
        or (2 * count_numbers(names) < values and len(texts) > 2)
        or (len(names) > 2 and names == [str(i) for i in range(len(names))])
        or any(text.isalpha() and is_label_name(text, alone=True) for text in texts)
        or (names[0].isalpha() and is_id_name(names[0]) and len(texts) > 1)
    )


def _fitted_header(sheet: Sheet, row: Row, head: list[Row], width: int) -> list[str]:
    line, header = row
    if header[0] == "#" and _extent(header) > width:  # numpy writes its header as a comment
        header = header[1:]
    header = [header[0].removeprefix("# "), *header[1:]]
    if len(header) == width - 1 and [cells[0] for _, cells in head[:2]] == ["1", "2"]:
        return ["", *header]  # R gives its row names no heading
    longest = max((len(cells) for _, cells in head), default=0)
    if head and not sheet.typed and (len(header) < width or _extent(header) > longest):
        raise InputError(
            f"{sheet.path}: the header in row {line} has {_extent(header)} names but the rows "
            f"have {width} cells; quote cells that hold the separator, or give --separator"
        )
    return header + [""] * (width - len(header))
