"""Faults in a table's columns of numbers."""

import numpy as np

from grainsort.arrays import Bools, Floats
from grainsort.data.numbers import is_ambiguous
from grainsort.data.table import Column, Table, listed
from grainsort.errors import InputError

MAX_MAGNITUDE = 1e30  # squares and sums of anything larger overflow in training


def refuse_bad_cells(table: Table, column: Column, needed: Bools | bool = True) -> None:
    """Every cell of the `needed` rows must hold a number."""
    rows = np.flatnonzero(~(np.abs(column.values) <= MAX_MAGNITUDE) & needed)
    if not rows.size:
        return
    cell = column.texts()[rows[0]].strip()
    if not cell:
        fault = "the cell is empty; fill it in or delete the row"
    elif is_ambiguous(cell):
        fault = (
            f"{cell!r} could hold a decimal or a thousands mark; save it without thousands marks"
        )
    elif np.isfinite(column.values[rows[0]]):
        fault = f"{cell} is too large for a measurement; correct it or delete the row"
    else:
        fault = f"{cell[:40]!r} is not a number; correct it or delete the row"
    more = f" (also row {listed(table.lines[rows[1:]])})" if rows.size > 1 else ""
    raise InputError(f"{table.path}: row {table.lines[rows[0]]}, {column}: {fault}{more}")


def lost_points(table: Table, column: Column) -> str | None:
    """A warning if some values are about a thousand times the others, or more."""
    sizes = np.abs(column.values)
    ordered = np.sort(sizes[sizes > 0])
    for gap in np.flatnonzero(ordered[1:] > 50 * ordered[:-1]):
        small, large = ordered[: gap + 1], ordered[gap + 1 :]
        # Values that scatter down to zero leave gaps too, but only a few lie below them.
        is_rest = len(small) >= max(min(3, len(large)), len(large) / 50) and _close_knit(small)
        if is_rest and np.median(large) > 300 * np.median(small):
            rows = table.lines[sizes >= large[0]]
            return (
                f"{table.path}: {column} has values about a thousand times the rest, such as "
                f"{large[0]:g} beside {small[-1]:g}, in row {listed(rows, most=20)}; "
                "look for lost decimal points"
            )
    return None


def _close_knit(ordered: Floats) -> bool:
    return bool(ordered[len(ordered) * 9 // 10] < 15 * ordered[len(ordered) // 10])
