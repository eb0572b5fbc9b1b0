"""Groups tables, which say what plate, scan or lot each picture or row belongs to."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from grainsort.arrays import Texts
from grainsort.data.names import is_id_name, merge_spellings, name_key
from grainsort.data.table import Table, listed, read_sheet
from grainsort.errors import InputError

GROUP_HEADINGS = ("group", "plate", "lot", "batch", "scan", "tray", "plot")


def groups_of_pictures(path: Path, sources: Sequence[str], folder: Path) -> Texts:
    """Pictures are listed by their path from `folder`, or by name where that is unique."""
    rows = _read_rows(path)
    files = {source: _spellings(os.path.relpath(source, folder)) for source in set(sources)}
    found = _look_up(path, rows, files)
    if missing := sorted(set(files) - set(found)):
        raise InputError(
            f"{path}: gives no group for {listed(missing, most=3)}; "
            "it needs a row for each picture, with the file and then its group"
        )
    return merge_spellings([found[source] for source in sources])


def groups_of_rows(path: Path, table: Table) -> Texts:
    """Rows are listed by one of the table's ids, or else simply in order."""
    rows = _read_rows(path)
    for column in table.columns if len(rows[-1]) > 1 else []:
        if not column.is_numeric or (column.is_whole and is_id_name(column.name)):
            ids = column.texts()
            found = _look_up(path, rows, {text: _spellings(text) for text in set(ids)})
            if len(found) == len(set(ids)) > 1:
                return merge_spellings([found[text] for text in ids])
    if len(rows) - len(table) in (0, 1):
        at = _group_position(rows)
        has_header = name_key(rows[0][at]) in GROUP_HEADINGS
        groups = [cells[at] for cells in rows[-len(table) :]]
        if all(groups) and (len(rows) > len(table) or not has_header):
            return merge_spellings(groups)
    raise InputError(
        f"{path}: does not give a group for each of the {len(table):,} rows of {table.path}; "
        "list one group a row, in order or after the row's id"
    )


def _read_rows(path: Path) -> list[list[str]]:
    sheet = read_sheet(path)
    rows = [[cell.strip() for cell in cells] for _, cells in sheet.rows()]
    if sheet.split_at_blanks and len({cells[0] for cells in rows}) < len(rows):
        rows = [[" ".join(cells)] for cells in rows]  # "plate 3" is one name, not an id and a name
    if not rows:
        raise InputError(f"{path}: is empty; it needs a row for each picture or kernel")
    used = sorted({i for cells in rows for i, cell in enumerate(cells) if cell})
    return [[cells[i] if i < len(cells) else "" for i in used] for cells in rows]


def _group_position(rows: list[list[str]]) -> int:
    """The column that is headed like a group, or else the last."""
    headed = (
        i for cells in rows[:10] for i, cell in enumerate(cells) if name_key(cell) in GROUP_HEADINGS
    )
    return next(headed, len(rows[0]) - 1)


def _spellings(file: str) -> list[str]:
    """Ways to name a file, from the most exact: with its class folder, alone, without suffix."""
    path = PurePosixPath(unicodedata.normalize("NFC", file.strip()).replace("\\", "/"))
    tails = ["/".join(path.parts[i:]) for i in range(len(path.parts))]
    exact = [*tails, path.stem if path.suffix[1:].isalpha() else path.name]
    return exact + [spelling.casefold() for spelling in exact]


def _look_up(path: Path, rows: list[list[str]], wanted: dict[str, list[str]]) -> dict[str, str]:
    """The group of each wanted file or id that the rows name."""
    at = _group_position(rows)
    groups: dict[str, set[str]] = {}
    folders: dict[str, bool] = {}
    for cells in rows:
        for key in cells[:at] + cells[at + 1 :] if cells[at] else []:
            for spelling in _spellings(key):
                groups.setdefault(spelling, set()).add(cells[at])
                folders[spelling] = "/" in key.replace("\\", "/")
    found = {}
    for name, spellings in wanted.items():
        # rosa/1.jpg must not take the group of kama/1.jpg.
        in_folder = "/" in spellings[0]
        usable = (
            s for s in spellings if s in groups and ("/" in s or not (in_folder and folders[s]))
        )
        if (match := next(usable, None)) is None:
            continue
        if len(groups[match]) > 1:
            both = listed(sorted(groups[match]))
            raise InputError(f"{path}: puts {name} in several groups ({both}); keep one")
        found[name] = next(iter(groups[match]))
    return found
