"""Training for the least logic: the float model becomes the teacher of a far smaller Program."""

from dataclasses import replace

from grainsort.errors import InputError
from grainsort.models.area import Frontier, search, teacher_of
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
    """The Program that the options ask for, and the designs that it was chosen from."""
    options, units = plan.options, learnt.units(rows.features)
    teacher = teacher_of(learnt.estimator, units, rows.targets, rows.groups, options.seed)
    ordinary = plain.program, plain.score_step
    frontier = search(teacher, ordinary, options.margin_share, options.seed, options.luts)
    chosen = frontier.chosen
    bits = int(chosen.program.input_bits.max())
    return Quantised(chosen.program, chosen.score_step, bits, chosen.agreement), frontier
