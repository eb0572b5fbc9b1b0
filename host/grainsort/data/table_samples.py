"""Tables as Samples: all their measurements for training, or just those that a model takes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.arrays import Texts
from grainsort.data import roles
from grainsort.data.groups import groups_of_rows
from grainsort.data.measuring_method import describe_methods
from grainsort.data.names import is_label_name
from grainsort.data.samples import Samples
from grainsort.data.splits import split_named
from grainsort.data.table import Column, Table, listed
from grainsort.errors import InputError

STATUSES = ("kernel", "border", "clump", "other")
# A table without a header gets these names. They count its measurements, not its ids or label.
_POSITIONAL = re.compile(r"feature_([1-9]\d*)(?:_of_([1-9]\d*))?")


def selected_names(names: Sequence[str], kept: Sequence[int]) -> tuple[str, ...]:
    """The names of a model's columns. Those known by position keep the width of their table."""
    by_position = len(kept) < len(names) and all(map(_POSITIONAL.fullmatch, names))
    return tuple(names[column] + f"_of_{len(names)}" * by_position for column in kept)


def training_samples(table: Table, label: str | int | None, groups: Path | str | None) -> Samples:
    group_column = roles.group_column(table, groups)
    label_column = _label(table, label, group_column)
    columns = roles.measurements(table, label_column, group_column)
    codes = [c for c in columns if c.is_whole and roles.same_split(c, label_column)]
    if len(table) >= 5 * label_column.distinct > 5 and len(codes) < len(columns):
        columns = [column for column in columns if column not in codes]
    if not columns:
        raise InputError(f"{table.path}: has no measurements beside its class and ids; add some")
    unused = _unused(table, [*columns, label_column, group_column, roles.split_column(table)])

    group_names = None
    if group_column:
        group_names = roles.read_names(table, group_column, "group")
    elif groups is not None:
        group_names = groups_of_rows(Path(groups), table)
    names = [column.name or f"feature_{i}" for i, column in enumerate(columns, start=1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.path}: several columns are named {repeated[0]!r}; rename them")
    if garbled := table.sheet.garbled(names):
        table.sheet.warnings.append(garbled)
    samples = _samples(table, columns, names, label_column)
    if group_names is None and roles.status_column(table):
        group_names = samples.sources  # as for the pictures themselves
    return replace(
        samples, features=np.ascontiguousarray(samples.features), groups=group_names, unused=unused
    )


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
        table.refuse_bad_cells(column)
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
        table.warn(f"columns were matched by position: {listed(pairs)}")
    return [columns[place - 1] for place in places]


def _unused(table: Table, used: Sequence[Column | None]) -> tuple[str, ...]:
    """All are reported with the model; all but a plain `id` get a warning too."""
    unused = [column for column in table.columns if column not in used]
    doubtful = [column for column in unused if column.name.casefold() != "id"]
    if doubtful and not roles.status_column(table):
        table.warn(
            f"left out {listed(doubtful)}, as text or ids. Give a column of plates or lots to "
            "--groups; to keep whole numbers as a feature, end the column's name with 'count'"
        )
    return tuple(map(str, unused))


def _lost_points(table: Table, column: Column) -> None:
    """Warn if some values are about a thousand times the others, or more."""
    if column.values.max() <= 300 * column.values.min():
        return
    sizes = np.abs(column.values)
    ordered = np.sort(sizes[sizes > 0])
    for gap in np.flatnonzero(ordered[1:] > 50 * ordered[:-1]):
        small, large = ordered[: gap + 1], ordered[gap + 1 :]
        # Values that scatter down to zero leave gaps too, but only a few lie below them.
        is_rest = len(small) >= max(min(3, len(large)), len(large) / 50)
        is_rest &= small[len(small) * 9 // 10] < 15 * small[len(small) // 10]
        if is_rest and np.median(large) > 300 * np.median(small):
            rows = listed(table.lines[sizes >= large[0]], most=20)
            return table.warn(
                f"{column} has values about a thousand times the rest, such as "
                f"{large[0]:g} beside {small[-1]:g}, in row {rows}; look for lost decimal points"
            )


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
    table: Table, columns: Sequence[Column], names: Sequence[str], label: Column | None
) -> Samples:
    statuses = _statuses(table)
    whole = statuses == "kernel"
    for column in columns:
        table.refuse_bad_cells(column, whole)
        _lost_points(table, column)
    sources = np.array([str(table.path)], dtype=object).repeat(len(table))
    items = np.arange(1, len(table) + 1, dtype=np.int64)
    if roles.status_column(table):  # its rows keep the pictures that they were measured in
        sources = np.array(table.chosen("source", "").texts(), dtype=object)
        table.refuse_bad_cells(item_column := table.chosen("item", ""))
        items = item_column.values.astype(np.int64)
    features = table.features(columns)
    features[~whole] = np.nan_to_num(features[~whole])
    splits = None
    if label and (split := roles.split_column(table)) and split is not label:
        splits = np.array(list(map(split_named, split.texts())), dtype=object)
    return Samples(
        features=features,
        names=tuple(names),
        sources=sources,
        items=items,
        statuses=statuses,
        labels=roles.read_names(table, label, "class") if label else None,
        splits=splits,
        methods=describe_methods(table) if roles.status_column(table) else frozenset(),
        warnings=tuple(table.sheet.warnings),
    )
