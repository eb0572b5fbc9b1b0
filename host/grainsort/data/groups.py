"""Groups tables, which say what plate, scan or lot each picture or row belongs to."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from grainsort.arrays import Texts
from grainsort.data import roles
from grainsort.data.names import name_key
from grainsort.data.sheet import Sheet, read_sheet
from grainsort.data.table import Table, listed
from grainsort.errors import InputError

_HEADINGS = ("group", "plate", "lot", "batch", "tray", "plot", "scan")  # in order of preference
_Entry = tuple[list[str], str]  # the ids or file names in a row, and its group


def groups_of_pictures(sheet: Sheet, pictures: Iterable[Path], folder: Path) -> dict[Path, str]:
    """Those that are listed, by their path from `folder` or by name where that is unique."""
    files = {str(picture): os.path.relpath(picture, folder) for picture in pictures}
    found = _look_up(sheet.path, _entries(sheet), files)
    return dict(zip(map(Path, found), roles.names_in(sheet, [*found.values()]), strict=True))


def groups_of_rows(path: Path, table: Table) -> Texts:
    """Rows are listed by one of the table's ids, or else by their number, or simply in order."""
    sheet = read_sheet(path, table.sheet.given)
    sheet.warnings = table.sheet.warnings
    entries = _entries(sheet)
    if len(entries) == len(table) + 1 and all(entries[0][1] != group for _, group in entries[1:]):
        entries = entries[1:]  # a heading in another language
    keys = [ids[0] for ids, _ in entries if ids]
    in_order = len(entries) == len(table)
    for column in table.columns if keys else []:
        if column.is_numeric and not (roles.is_id(column) or column.is_long_code):
            continue
        if (ids := column.texts()) == keys:
            return roles.names_in(sheet, [group for _, group in entries])
        found = _look_up(path, entries, {text: text for text in set(ids)})
        if len(found) == len(set(ids)) > 1:
            return roles.names_in(sheet, [found[text] for text in ids])
        in_order &= 2 * len(found) <= len(table)  # some of its ids are wrong
    if not in_order:
        raise InputError(
            f"{path}: does not give a group for each of the {len(table):,} rows of {table.path}; "
            "list one group a row, in order or after the row's id"
        )
    if any({*keys} == {str(i + first) for i in range(len(table))} for first in (0, 1)):
        entries.sort(key=lambda entry: int(entry[0][0]))
    elif keys:
        table.warn(f"has no column with the ids in {path}, so its groups were taken in order")
    return roles.names_in(sheet, [group for _, group in entries])


def _entries(sheet: Sheet) -> list[_Entry]:
    """The group is in the column that is headed like one, or else in the second of two."""
    rows = [cells for _, cells in sheet.rows()]
    if not rows:
        raise InputError(f"{sheet.path}: is empty; it needs a row for each picture or kernel")
    headed = [
        (_HEADINGS.index(key), top, at)
        for top, cells in enumerate(rows[:10])
        for at, key in enumerate(map(name_key, cells))
        if key in _HEADINGS and sum(cells[at : at + 1] == row[at : at + 1] for row in rows) == 1
    ]
    _, top, at = min(headed, default=(0, -1, -1))
    if sheet.separator == " " and at in (-1, len(rows[top]) - 1):  # "plate 3" is one name
        has_ids = len({cells[0] for cells in rows}) == len(rows) and len(rows[-1]) > 1
        at = int(has_ids) if at < 0 else at
        rows = [[*cells[:at], " ".join(cells[at:])] for cells in rows]
    rows = rows[top + 1 :]
    used = sorted({i for cells in rows for i, cell in enumerate(cells) if cell})
    if at < 0 and len(used) > 2:
        raise InputError(f"{sheet.path}: has {len(used)} columns; name one of them 'group'")
    at = used[-1] if at < 0 else at
    filled = (cells for cells in rows if any(cells[at : at + 1]))
    return [([c for i, c in enumerate(cells) if c and i != at], cells[at]) for cells in filled]


def _spellings(file: str) -> list[str]:
    """Ways to name a file, from the most exact: with its class folder, alone, without suffix."""
    path = PurePosixPath(unicodedata.normalize("NFC", file).replace("\\", "/"))
    tails = ["/".join(path.parts[i:]) for i in range(len(path.parts))]
    exact = [*tails, path.stem if path.suffix[1:].isalpha() else path.name]
    return exact + ["\0" + spelling.casefold().removesuffix(".0").lstrip("0") for spelling in exact]


def _look_up(path: Path, entries: list[_Entry], wanted: dict[str, str]) -> dict[str, str]:
    """The group of each wanted file or id that the entries name."""
    groups: defaultdict[str, set[str]] = defaultdict(set)
    in_folders = set()
    for keys, group in entries:
        for key in keys:
            for spelling in _spellings(key):
                groups[spelling].add(group)
                if "/" in key or "\\" in key:
                    in_folders.add(spelling)
    found = {}
    for name, file in wanted.items():
        # rosa/1.jpg must not take the group of kama/1.jpg.
        usable = (s for s in _spellings(file) if "/" in s or not ("/" in file and s in in_folders))
        if match := next((groups[s] for s in usable if s in groups), None):
            if len(match) > 1:
                both = listed(sorted(match))
                raise InputError(f"{path}: puts {name} in several groups ({both}); keep one")
            found[name] = next(iter(match))
    return found
