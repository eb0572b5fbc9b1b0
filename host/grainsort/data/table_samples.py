"""Tables as Samples: all their measurements for training, or just those that a model takes."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from grainsort.arrays import Texts
from grainsort.data import roles
from grainsort.data.checks import lost_points, refuse_bad_cells
from grainsort.data.groups import groups_of_rows
from grainsort.data.names import is_id_name, is_label_name, is_measurement_name
from grainsort.data.samples import Samples
from grainsort.data.table import Column, Table, listed
from grainsort.errors import InputError

STATUSES = ("kernel", "border", "clump")
# A table without a header gets these names. They count its measurements, not its ids or label.
_POSITIONAL = re.compile(r"feature_([1-9]\d*)(?:_of_([1-9]\d*))?")


def selected_names(names: Sequence[str], kept: Sequence[int]) -> tuple[str, ...]:
    """The names of a model's columns. Those known by position keep the width of their table."""
    by_position = len(kept) < len(names) and all(map(_POSITIONAL.fullmatch, names))
    return tuple(names[column] + f"_of_{len(names)}" * by_position for column in kept)


def training_samples(table: Table, label: str | int | None, groups: Path | str | None) -> Samples:
    group_column = None
    if groups is not None and not Path(groups).is_file():
        group_column = table.chosen(str(groups), "--groups a file, or")
    label_column = _label(table, label, group_column)
    columns = roles.measurements(table, label_column, group_column)
    codes = [c for c in columns if c.is_whole and roles.same_split(c, label_column)]
    if len(table) >= 5 * label_column.distinct > 5 and len(codes) < len(columns):
        columns = [column for column in columns if column not in codes]
    if not columns:
        raise InputError(f"{table.path}: has no measurements beside its class and ids; add some")
    _note_unused(table, [*columns, label_column, group_column])

    group_names = None
    if group_column:
        group_names = roles.read_names(table, group_column, "group")
    elif groups is not None:
        group_names = groups_of_rows(Path(groups), table)
    names = [column.name or f"feature_{i}" for i, column in enumerate(columns, start=1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.path}: several columns are named {repeated[0]!r}; rename them")
    return _samples(table, columns, names, label_column, group_names)


def model_samples(
    table: Table, names: Sequence[str], labelled: bool, label: str | int | None
) -> Samples:
    found = [table.named(name) for name in names] if table.has_header else []
    columns = [column for column in found if column]
    if len(columns) < len(names):
        if table.has_header and not all(map(_POSITIONAL.fullmatch, names)):
            missing = (repr(name) for name, column in zip(names, found, strict=True) if not column)
            raise InputError(
                f"{table.path}: has no column {listed(missing)}, which the model needs; "
                f"add it, or rename one of {table.column_list()}"
            )
        columns = _by_position(table, names, label)
    return _samples(table, columns, names, _label(table, label, *columns) if labelled else None)


def _label(table: Table, choice: str | int | None, *taken: Column | None) -> Column:
    if column := roles.find_label(table, choice, *taken):
        return column
    for column in roles.measurements(table):
        refuse_bad_cells(table, column)
    raise InputError(
        f"{table.path}: no column looks like the class; add one, "
        f"or give --label one of {table.column_list()}"
    )


def _by_position(table: Table, names: Sequence[str], label: str | int | None) -> list[Column]:
    numbered = [_POSITIONAL.fullmatch(name) for name in names]
    places = [int(match[1]) if match else i for i, match in enumerate(numbered, start=1)]
    count = max(*places, *(int(match[2] or 0) for match in numbered if match), 1)

    columns = roles.measurements(table, None if label is None else table.chosen(label, "--label"))
    if label is None and (len(columns) > count or table.has_header):
        label_column = roles.find_label(table, None)
        if label_column is None and columns and columns[-1].is_whole:  # too few rows to repeat
            label_column = columns[-1] if sum(c.is_whole for c in columns) == 1 else None
        if label_column and (len(columns) > count or is_label_name(label_column.name)):
            columns = [column for column in columns if column is not label_column]
    if len(columns) != count:
        side = "the model's table had" if table.has_header else "it has"
        raise InputError(
            f"{table.path}: has {len(columns)} columns of measurements where the model takes "
            f"{count}, and {side} no header to match them by; give exactly {listed(names, most=30)}"
        )
    if table.has_header or not all(numbered):
        pairs = (f"{name} is {columns[i - 1]}" for name, i in zip(names, places, strict=True))
        table.warnings.append(f"{table.path}: columns were matched by position: {listed(pairs)}")
    return [columns[place - 1] for place in places]


def _note_unused(table: Table, used: Sequence[Column | None]) -> None:
    """Columns that are plainly ids go without saying."""
    unused = [
        column
        for column in table.columns
        if column not in used and (is_measurement_name(column.name) or not is_id_name(column.name))
    ]
    if unused and not roles.status_column(table):
        table.warnings.append(f"{table.path}: left out {listed(unused)}: not measurements")


def _statuses(table: Table) -> Texts:
    if (column := roles.status_column(table)) is None:
        return np.array(["kernel"], dtype=object).repeat(len(table))
    statuses = np.array([text.strip().lower() for text in column.texts()], dtype=object)
    if strange := set(statuses) - set(STATUSES):
        raise InputError(
            f"{table.path}: {column} holds {min(strange)!r}; it must be one of {listed(STATUSES)}"
        )
    return statuses


def _samples(
    table: Table,
    columns: Sequence[Column],
    names: Sequence[str],
    label: Column | None,
    groups: Texts | None = None,
) -> Samples:
    statuses = _statuses(table)
    whole = statuses == "kernel"
    for column in columns:
        refuse_bad_cells(table, column, whole)
    lost = filter(None, (lost_points(table, column) for column in columns))
    sources = np.array([str(table.path)], dtype=object).repeat(len(table))
    items = np.arange(1, len(table) + 1, dtype=np.int64)
    if roles.status_column(table):  # its rows keep the pictures that they were measured in
        sources = np.array(table.chosen("source", "").texts(), dtype=object)
        refuse_bad_cells(table, item_column := table.chosen("item", ""))
        items = item_column.values.astype(np.int64)
    features = np.column_stack([column.values for column in columns])
    features[~whole] = np.nan_to_num(features[~whole])
    return Samples(
        features=features,
        names=tuple(names),
        sources=sources,
        items=items,
        statuses=statuses,
        labels=roles.read_names(table, label, "class") if label else None,
        groups=groups,
        warnings=(*table.warnings, *lost),
    )
