"""Which column of a table is the label, and which only number its rows."""

import re
from pathlib import Path

import numpy as np

from grainsort.arrays import Texts
from grainsort.data import names
from grainsort.data.measuring_method import METHOD_COLUMN
from grainsort.data.sheet import Sheet
from grainsort.data.splits import split_named
from grainsort.data.table import MISSING, Column, Table, listed
from grainsort.errors import InputError

MAX_CLASS_CODES = 20  # whole numbers with more values than this are taken for a measurement
_TOTAL = re.compile(r"\s*(sub-?|grand )?totals?:?\s*", re.I)
_AS_FLOAT = re.compile(r"-?\d{1,15}[.,]0+|-?\d[.,]\d+[eE]\+0\d")
_PLACE_AND_SCALE = ("x", "y", "dpi", "area_mm2", "length_mm", "width_mm")


def is_id(column: Column) -> bool:
    """Whether a column of numbers identifies rows, by its name or by how it counts."""
    if not column.is_whole or names.is_measurement_name(column.name):
        return False
    if names.name_key(column.name).endswith("count"):
        return False
    values = column.values[~np.isnan(column.values)]
    may_count = names.is_count_name(column.name) and (np.diff(values) < 0).any()
    if names.is_id_name(column.name) and not may_count:
        return True
    unique = column.distinct == len(column.values)
    if column.name and names.is_counter_name(column.name) and unique:
        return True
    if len(values) < 5:
        return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    # Row numbers stay recognisable when shuffled, thinned out or restarted for each class.
    shuffled = unique and np.ptp(values) < 1.25 * len(values) and len(values) >= 10
    # Class codes may count too, 1 2 3 1 2 3, but through few values.
    counting = np.mean(np.diff(values) == 1) >= 0.8
    return bool(shuffled or (counting and column.distinct > min(len(values) / 5, MAX_CLASS_CODES)))


def measurements(table: Table, *taken: Column | None) -> list[Column]:
    """The columns of numbers that are not ids."""
    located = [table.named(name) for name in _PLACE_AND_SCALE] if status_column(table) else []
    return [
        column
        for column in table.columns
        if column.is_numeric
        and column not in (*taken, *located)
        and not is_id(column)
        and not _is_index(table, column)
        and not column.is_long_code
    ]


def status_column(table: Table) -> Column | None:
    """Only a table that `measure` wrote has one."""
    return table.named("status") if table.named("source") and table.named("item") else None


def group_column(table: Table, groups: Path | str | None) -> Column | None:
    """`--groups` names a file or else a column."""
    if groups is None or (Path(groups).exists() and not Path(groups).is_dir()):
        return None
    return table.chosen(str(groups), "--groups a file, or")


def split_column(table: Table) -> Column | None:
    """The column that says train, val or test in every row, and not the same in all."""
    for column in table.columns:
        if not column.number_count and split_named(column.others[0]):
            splits = {split_named(text) for text in set(column.others)}
            if None not in splits and len(splits) > 1:
                return column
    return None


def find_label(table: Table, choice: str | int | None, *taken: Column | None) -> Column | None:
    """The user's choice; else the column named like a label; else the only one that repeats."""
    if choice is not None:
        return table.chosen(choice, "--label")
    bookkeeping = [status_column(table), table.named("source")] if status_column(table) else []
    bookkeeping += [split_column(table), table.named(METHOD_COLUMN)]
    free = [column for column in table.columns if column not in (*taken, *bookkeeping)]
    discrete = [column for column in free if column.is_whole or not column.is_numeric]
    named = [
        column
        for column in discrete
        if names.is_label_name(column.name, alone=not _repeats(column))
    ]
    named = named or [c for c in free if names.is_label_name(c.name, alone=True) and _repeats(c)]
    candidates = named or _unnamed_labels(table, discrete)
    candidates = [column for column in candidates if column.distinct > 1] or candidates
    candidates.sort(key=lambda column: column.is_numeric)  # names before their codes
    if not all(same_split(candidates[0], other) for other in candidates[1:]):
        raise InputError(
            f"{table.path}: the class could be in any of {listed(candidates)}; "
            "choose one with --label"
        )
    return candidates[0] if candidates else None


def same_split(first: Column, second: Column) -> bool:
    """Whether two columns divide the rows alike, as a class's name and its code do."""
    if first.distinct != second.distinct:
        return False
    pairs = set(zip(first.texts(), second.texts(), strict=True))
    return len({(a.strip().casefold(), b.strip().casefold()) for a, b in pairs}) == first.distinct


def read_names(table: Table, column: Column, what: str) -> Texts:
    """A class or group for every row."""
    texts = column.texts()
    for pattern, fault in (
        (MISSING, f"{column} has no {what} in row ROWS; fill it in or delete the row"),
        (_TOTAL, "row ROWS holds totals, not a kernel; delete it"),
    ):
        if bad := {text for text in set(texts) if pattern.fullmatch(names.tidy(text))}:
            rows = (line for line, text in zip(table.lines, texts, strict=True) if text in bad)
            raise InputError(f"{table.path}: {listed(rows).join(fault.rsplit('ROWS', 1))}")
    if column.is_numeric and column.text_count == 1:  # a slip among codes, not a class of one
        table.refuse_bad_cells(column)
    if column.is_whole and not column.others:  # programs save the code 1 as 1.0 or 1.000e+00
        codes = {t: f"{v:.0f}" for t, v in zip(texts, column.values.tolist(), strict=True)}
        codes = {text: code for text, code in codes.items() if _AS_FLOAT.fullmatch(text)}
        texts = [codes.get(text, text) for text in texts]
    return names_in(table.sheet, texts)


def names_in(sheet: Sheet, texts: list[str]) -> Texts:
    """Names that differ only in case or spacing become one, with a warning."""
    if garbled := sheet.garbled(dict.fromkeys(texts)):
        raise InputError(garbled)
    spelled = names.spellings(texts)
    if merged := [f"{a!r} as {b!r}" for a, b in spelled.items() if names.tidy(a) != b]:
        sheet.warnings.append(f"{sheet.path}: read {listed(merged)}; rename any that differ")
    return np.array([spelled[text] for text in texts], dtype=object)


def _is_index(table: Table, column: Column) -> bool:
    """pandas leaves its index without a heading, and sampling leaves it in no order."""
    return table.has_header and not column.name and column.is_whole and column is table.columns[0]


def _repeats(column: Column) -> bool:
    rows = len(column.values)
    if column.is_numeric:
        return column.distinct <= max(1, min(MAX_CLASS_CODES, rows // 2))
    return column.distinct <= max(rows // 2, 3)


def _unnamed_labels(table: Table, discrete: list[Column]) -> list[Column]:
    repeating = [
        column
        for column in discrete
        if _repeats(column)
        and 2 * (column.number_count + column.text_count) > len(table)
        and not names.is_measurement_name(column.name)
    ]
    varied = [column for column in repeating if column.distinct > 1]
    texts = [column for column in varied if not column.is_numeric]
    texts = [column for column in texts if not names.is_id_name(column.name)] or texts
    codes = [column for column in varied if column.is_numeric and not is_id(column)]
    if texts:  # counts among the features are no rival, but codes in the last column are
        return texts + [column for column in codes if column is table.columns[-1]]
    constant = [
        c for c in repeating if c.distinct == 1 and (not c.is_numeric or c is table.columns[-1])
    ]
    return codes or constant[-1:]
