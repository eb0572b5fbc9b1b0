"""Training for the least logic: the float model becomes the teacher of a far smaller Program."""

from dataclasses import replace

import numpy as np

from grainsort.arrays import Floats
from grainsort.errors import InputError
from grainsort.models.area import Frontier, Teacher, search
from grainsort.models.area.distillation import brier_scores
from grainsort.models.quantisation import Quantised
from grainsort.training.candidates import Candidate, Learnt, Plan
from grainsort.training.dataset import Dataset, Rows
from grainsort.training.search import CandidateScorer, choose

MAX_CLASSES = 32  # a student starts with 400 weights at most


def refuse_too_many_classes(data: Dataset) -> None:
    if len(data.classes) > MAX_CLASSES:
        raise InputError(
            f"{data.samples.sources[0]}: has {len(data.classes)} classes, and --optimise area "
            f"takes at most {MAX_CLASSES}; train without it"
        )


def linear_if_as_good(plan: Plan, rows: Rows, candidate: Candidate) -> Candidate:
    """Hidden units must show their worth: imitating curves that fit only noise would cost logic."""
    scorer = CandidateScorer(plan, rows)
    if plan.options.hidden is not None or not scorer.folds:
        return candidate
    linear = choose(Plan(replace(plan.options, hidden=()), candidate.columns), rows)
    return candidate if scorer.prefers(candidate, linear) else linear


def shrink(plan: Plan, rows: Rows, learnt: Learnt, plain: Quantised) -> tuple[Quantised, Frontier]:
    """The cheapest Program within the margin, and the designs that it was chosen from."""

    def probabilities(units: Floats) -> Floats:
        outputs = learnt.estimator.outputs(units).clip(1e-9, 1)
        return outputs / outputs.sum(axis=1, keepdims=True)

    units = learnt.units(rows.features)
    teacher = Teacher(probabilities, units, rows.targets, _optimism(plan, rows, learnt))
    margin = plan.options.margin_share
    frontier = search(teacher, (plain.program, plain.score_step), margin, plan.options.seed)
    chosen = frontier.chosen
    bits = int(chosen.program.input_bits.max())
    return Quantised(chosen.program, chosen.score_step, bits, chosen.agreement), frontier


def _optimism(plan: Plan, rows: Rows, learnt: Learnt) -> float:
    """How much lower the Brier score is on rows that the model has seen than on others."""
    scorer = CandidateScorer(plan, rows)
    if not scorer.folds:
        return 0.0
    tested = scorer.rows.take(np.concatenate([test for _, test in scorer.folds]))
    outputs = learnt.estimator.outputs(learnt.units(tested.features)).clip(0, 1)
    gap = scorer.losses(learnt.candidate).mean() - brier_scores(outputs, tested.targets).mean()
    # The folds' models learn from fewer rows, which widens their half of the gap in proportion.
    return float(2 * gap / (1 + len(rows) / len(scorer.folds[0][0])))
