"""XLSX workbooks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from grainsort.data.limits import MAX_CELLS, MAX_ROWS, MAX_UNPACKED_MEGABYTES, refuse_over
from grainsort.data.numbers import count_numbers
from grainsort.data.sheet import Row, Sheet, split_head
from grainsort.errors import GrainsortError, InputError

MAX_PACKING_RATIO = 100  # real sheets shrink about tenfold
MAX_STRINGS_MEGABYTES = 100
MAX_PART_MEGABYTES = 10  # styles and the like, which openpyxl holds as a tree


def read_workbook(path: Path, content: bytes) -> Sheet:
    """The visible sheet with the most rows of numbers near its top; the first, if several tie."""
    import openpyxl  # slow to import, and most tables are text

    with _reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        _refuse_bomb(path, content)
        book = openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=True, keep_links=False
        )
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {sheet.title: split_head(_rows(path, sheet)) for sheet in visible}
        sizes = {
            title: sum(count_numbers(cells) > 0 for _, cells in head[-200:])
            for title, (head, _) in sheets.items()
        }
        chosen = max(sizes, key=sizes.__getitem__)
    head, rest = sheets[chosen]
    width = max((len(cells) for _, cells in head), default=0)
    head = [(line, cells + [""] * (width - len(cells))) for line, cells in head]
    others = ", ".join(repr(title) for title, size in sizes.items() if size > 2 and title != chosen)
    note = f"{path}: only sheet {chosen!r} was read, not {others}"
    return Sheet(path, head, rest, warnings=(note,) if others else ())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (GrainsortError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever zip, XML and its own checks raise
        raise InputError(
            f"{path}: is not a whole XLSX workbook ({error}); save it again as XLSX or CSV"
        ) from error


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


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # the declared size is often wrong
    cell_count = 0
    with _reading(path):
        for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            cell_count += len(values)
            refuse_over(path, line, MAX_ROWS, "rows")
            refuse_over(path, cell_count, MAX_CELLS, "cells")
            if values.count(None) < len(values):
                cells = list(map(_text, values))
                while cells and not cells[-1]:
                    cells.pop()
                yield line, cells


def _text(value: object) -> str:
    text = "" if value is None else str(value)
    # A fourth decimal keeps the number 5.763 from looking like 5763 with a thousands mark.
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." else text
