"""Everything that learns, as one function of training rows; and many such fits at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import joblib
from threadpoolctl import threadpool_limits

from grainsort.arrays import Ints
from grainsort.models.area import Frontier
from grainsort.models.folds import thinned
from grainsort.models.gating import AIM, fit_gate
from grainsort.models.quantisation import Quantised, quantise
from grainsort.program import Datapath
from grainsort.progress import track
from grainsort.training.area import linear_if_as_good, shrink
from grainsort.training.candidates import Candidate, Learnt, Plan
from grainsort.training.dataset import Rows
from grainsort.training.search import choose
from grainsort.workers import parallel

MOST_ROWS = 30_000  # networks this small gain nothing from more
_ROWS_TO_CHOOSE_BY = 2000  # with views, which add little to a choice
_AIM_ON_THE_LINE = 0.004  # there, an unknown kernel is thrown out, and takes neighbours along
_MOST_WORKERS = 4  # each holds its own copy of scikit-learn
_WORTH_WORKERS = 10_000  # values in a training set


@dataclass(frozen=True, eq=False)
class Fitted:
    learnt: Learnt
    quantised: Quantised
    datapath: Datapath
    frontier: Frontier | None = None  # where the area was optimised

    def describe(self) -> str:
        whole = self.learnt.estimator.describe()
        return f"{whole}; cut to {self.frontier.chosen.describe()}" if self.frontier else whole


def fit(plan: Plan, rows: Rows, candidate: Candidate | None = None) -> Fitted:
    """Choose a candidate unless one is given, train it, quantise it and fit its gate."""
    seed, frontier = plan.options.seed, None
    aim = plan.options.gate_loss or (AIM if rows.views is None else _AIM_ON_THE_LINE)
    with threadpool_limits(1):  # sums in a fixed order, whatever the number of cores
        if not candidate:
            few = rows.with_views(_ROWS_TO_CHOOSE_BY)
            candidate = choose(plan, few)
            if plan.options.optimise:
                candidate = linear_if_as_good(plan, few, candidate)
        rows = rows.with_views()
        learnt = plan.learn(candidate, plan.selected(candidate, rows), rows)
        units, codes = learnt.units(rows.features), learnt.codes(rows.features)
        quantised = quantise(learnt.estimator.model_, units, plan.options.bits, seed)
        if plan.options.optimise:
            quantised, frontier = shrink(plan, rows, learnt, quantised)
        program = quantised.program
        best = program.scores(program.inputs_of(codes)).argmax(axis=1)
        small = bool(plan.options.optimise)  # ellipsoids would outweigh the core
        gate = fit_gate(codes, best, program.n_classes, rows.groups, seed, aim, boxes_only=small)
    return Fitted(learnt, quantised, Datapath(program, gate), frontier)


def fit_each(
    plan: Plan, rows: Rows, subsets: Sequence[Ints], title: str, candidate: Candidate | None = None
) -> Iterator[Fitted]:
    """A fit on each subset of the rows, in order, through joblib."""
    kept = (s[thinned(rows.targets[s], MOST_ROWS, plan.options.seed)] for s in subsets)
    jobs = (joblib.delayed(fit)(plan, rows.take(subset), candidate) for subset in kept)
    small = len(rows) * len(plan.columns) < _WORTH_WORKERS
    return track(parallel(1 if small else _MOST_WORKERS)(jobs), title, len(subsets))
