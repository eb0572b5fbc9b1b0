"""XLSX workbooks."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from grainsort.data.limits import MAX_CELLS, MAX_ROWS, MAX_UNPACKED_MEGABYTES, refuse_over
from grainsort.data.numbers import is_number
from grainsort.data.splits import TEST, VAL, split_named
from grainsort.errors import GrainsortError, InputError

MAX_PACKING_RATIO = 100  # real sheets shrink about tenfold
MAX_STRINGS_MEGABYTES = 100
MAX_PART_MEGABYTES = 10  # styles and the like, which openpyxl holds as a tree


def workbook_as_csv(path: Path, content: bytes) -> tuple[bytes, list[str]]:
    """The visible sheet with the most rows of numbers near its top, and a warning of others."""
    import openpyxl  # slow to import, and most tables are text

    try:
        with warnings.catch_warnings(), io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") as text:
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            _refuse_bomb(path, content)
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
            sizes = {
                sheet.title: sum(
                    any(map(is_number, row)) for row in islice(_rows(path, sheet), 300)
                )
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
            chosen = max(sizes, key=lambda title: _merit(title, sizes[title]))
            csv.writer(text, lineterminator="\n").writerows(_rows(path, book[chosen]))
            text.seek(0)
            content = text.buffer.read()
    except (GrainsortError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever zip, XML and its own checks raise
        raise InputError(
            f"{path}: is not a whole XLSX workbook ({error}); save it again as XLSX or CSV"
        ) from error
    others = ", ".join(repr(title) for title, size in sizes.items() if size > 2 and title != chosen)
    return content, [f"{path}: only sheet {chosen!r} was read, not {others}"] if others else []


def _merit(title: str, rows: int) -> tuple[bool, int]:
    return rows > 2 and split_named(title) not in (VAL, TEST), min(rows, 200)


def _refuse_bomb(path: Path, content: bytes) -> None:
    """The declared sizes are enough, since zipfile never unpacks more than is declared."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    refuse_over(path, unpacked / 1e6, MAX_UNPACKED_MEGABYTES, "MB unpacked")
    for part in parts:
        megabytes, name = part.file_size / 1e6, part.filename.lower()
        if megabytes > MAX_PART_MEGABYTES:
            ratio = part.file_size / max(part.compress_size, 1)
            refuse_over(path, ratio, MAX_PACKING_RATIO, "times its packed size")
        if "worksheets/" in name:
            _refuse_long_sheet(path, archive.open(part))
        elif "sharedstrings" in name:
            refuse_over(path, megabytes, MAX_STRINGS_MEGABYTES, "MB of text")
        elif not any(word in name for word in ("media/", "calcchain", "pivotcache")):
            refuse_over(path, megabytes, MAX_PART_MEGABYTES, f"MB in {part.filename}")


def _refuse_long_sheet(path: Path, xml: IO[bytes]) -> None:
    """Counting tags takes a second where parsing them would take minutes."""
    rows = cells = 0
    while block := xml.read(1 << 22):
        rows += block.count(b"<row")
        cells += block.count(b"<c")
        refuse_over(path, rows, MAX_ROWS, "rows")
        refuse_over(path, cells, MAX_CELLS, "cells")


def _rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # the declared size is often wrong
    cell_count = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cell_count += len(values)
        refuse_over(path, line, MAX_ROWS, "rows")
        refuse_over(path, cell_count, MAX_CELLS, "cells")
        yield list(map(_text, values))


def _text(value: object) -> str:
    if isinstance(value, float):
        # A fourth decimal keeps the number 5.763 from looking like 5763 with a thousands mark.
        return text + "0" if (text := repr(value))[-4:-3] == "." else text
    return "" if value is None else " ".join(str(value).splitlines())
