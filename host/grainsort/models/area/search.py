"""The whole search: both kinds of design, and the choice among them."""

from dataclasses import dataclass

import numpy as np

from grainsort.errors import InputError
from grainsort.models.area.distillation import Teacher
from grainsort.models.area.network_search import NetworkSearch
from grainsort.models.area.shortlist import BudgetShortlist, Shortlist, SmallCore
from grainsort.models.area.table_search import search_tables
from grainsort.program import Program

_FEWEST_SAMPLES, _MOST_SAMPLES = 6000, 8000
_TABLE_SAMPLES_A_CLASS, _MOST_TABLE_SAMPLES = 3200, 12_000  # tables have many more parameters
_ROWS_FOR_SURE_BOUNDARIES = 2000
# The cheapest design to pass has been a little lucky, and more so if few rows taught the jury.
_LUCK, _LUCK_ON_ONE_ROW, _MOST_LUCK = 0.1, 5.0, 0.6
_USUAL_ERROR = 0.042  # where fewer kernels are doubtful, a lost point is more of all mistakes
_TINY = 60  # LUTs. A network would save a few, but unlike a table it does not limit an outlier
_NEAR_ENOUGH = 0.01  # of accuracy: within a tiny budget, tables that lose no more will do
_BUDGET_USED, _LEAST_RESERVE = 0.95, 4  # Yosys can count a little more than the estimate


@dataclass(frozen=True, eq=False)
class Frontier:
    """`designs` run from the cheapest up, each more accurate than the last."""

    designs: tuple[SmallCore, ...]
    chosen: SmallCore
    margin: float
    budget: int | None = None


def search(
    teacher: Teacher,
    plain: tuple[Program, float],
    margin: float,
    seed: int = 0,
    budget: int | None = None,
) -> Frontier:
    """A cheap Program that is expected to lose at most the share `margin` of accuracy.

    With a `budget` of LUTs, it is the most accurate one that fits, and `margin` is not used.
    `plain` is the float model's ordinary Program and score step, chosen if nothing else is better.
    """
    random, rows = np.random.default_rng(seed), len(teacher.units)
    count = int(np.clip(rows, _FEWEST_SAMPLES, _MOST_SAMPLES))
    train = teacher.sample(2 * count, random).hardest(count // 2, random)
    test = teacher.sample(2 * count, random)
    few_rows = rows < _ROWS_FOR_SURE_BOUNDARIES
    if budget:
        usable = min(int(_BUDGET_USED * budget), budget - _LEAST_RESERVE)
        found: Shortlist = BudgetShortlist(test, plain, max(1, usable))
    else:
        luck = min(_MOST_LUCK, _LUCK + _LUCK_ON_ONE_ROW / np.sqrt(rows))
        dearness = float(np.clip(_USUAL_ERROR / test.least_error, 1, 2))
        found = Shortlist(test, plain, margin, luck, caution=luck * dearness * few_rows)
    many = min(_TABLE_SAMPLES_A_CLASS * plain[0].n_classes, _MOST_TABLE_SAMPLES)
    sharpness = 1 if few_rows else 2
    search_tables(teacher.sample(4 * many, random).hardest(many, random), found, sharpness)
    if budget:
        tables_will_do = found.best.luts <= budget <= _TINY and found.best.shortfall <= _NEAR_ENOUGH
    else:
        tables_will_do = found.best.luts <= _TINY
    if not tables_will_do:
        NetworkSearch(train, found, random).run()
    if budget and found.best.luts > budget:
        raise InputError(
            f"no core was found within --luts {budget}; the smallest has about "
            f"{found.best.luts}, so give more"
        )
    return Frontier(found.pareto_front(), found.best, margin, budget)
