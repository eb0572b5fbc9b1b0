"""Raises the price of a LUT step by step, and keeps the cheapest design within the margin."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grainsort.models.area.biases import tuned
from grainsort.models.area.cost import estimate_luts
from grainsort.models.area.integers import program_of
from grainsort.models.area.lessons import Lessons, Teacher
from grainsort.models.area.pruning import burden, first_student, pruned, regrown
from grainsort.models.area.rounding import rounded
from grainsort.models.area.student import Student
from grainsort.program import Dense, Program

_FEWEST_LESSONS, _MOST_LESSONS = 3000, 8000
_SPENT = 0.9  # of the margin: the cheapest design to pass has been a little lucky
_WIDTHS = (0, 2, 1.5, 3)  # hidden units a class, in each fresh start
_TOO_SMALL_FOR_HIDDEN_UNITS = 50  # LUTs

_PRICES = np.geomspace(1e-5, 4e-2, 22)  # nats of loss that a LUT must save
_FEWEST_LUTS_A_WEIGHT = 2.5  # so a student with too many weights is not worth rounding
_HOPELESS = 0.04  # this far past the margin, a higher price is not tried

_FIRST_STEPS = 7  # of wandering, from each fresh start
_LAST_ROUNDS, _LAST_STEPS = 3, 12  # and then from the best so far
_PRICE_STEP = 1.15
_SETBACK_LUTS = 3  # a step may be this much worse, to leave a local minimum
_ROUNDINGS = ((0.35, 0.6), (0.6, 1.1))  # prices for rounding, as shares of that for pruning


@dataclass(frozen=True, eq=False)
class Design:
    program: Program
    score_step: float
    luts: int  # estimated
    shortfall: float  # the accuracy that it is expected to lose against the float model
    agreement: float  # the share of kernels to which both give the same class

    def describe(self) -> str:
        layers = [step.weights for step in self.program.operations if isinstance(step, Dense)]
        sizes = [*(weights.any(axis=1).sum() for weights in layers), self.program.n_classes]
        return f"{'-'.join(map(str, sizes))} with {sum(map(np.count_nonzero, layers)):,} weights"


@dataclass(frozen=True, eq=False)
class Frontier:
    """`designs` run from the cheapest up, each more accurate than the last."""

    designs: tuple[Design, ...]
    chosen: Design
    margin: float


class _Lead(NamedTuple):
    student: Student
    price: float
    design: Design


class _Trials:
    def __init__(
        self, lessons: Lessons, exam: Lessons, margin: float, plain: tuple[Program, float]
    ) -> None:
        self.lessons, self.exam, self.margin = lessons, exam, margin
        self.designs: list[Design] = []
        self.best = self.judge(*plain)

    def judge(self, program: Program, score_step: float) -> Design:
        luts = estimate_luts(program)
        self.designs.append(Design(program, score_step, luts, *self.exam.mark(program)))
        return self.designs[-1]

    def attempt(self, student: Student, price: float) -> _Lead:
        program, step = program_of(rounded(student, price), price)
        design = self.judge(tuned(program, step, self.lessons), step)
        if design.shortfall <= self.margin and design.luts < self.best.luts:
            self.best = design
        return _Lead(student, price, design)

    def descend(self, student: Student) -> list[_Lead]:
        """Prune at each price in turn, until accuracy is far out of the margin."""
        leads: list[_Lead] = []
        for price in _PRICES.tolist():
            student = pruned(student, price)
            if not student.is_weight.any():
                break
            if student.is_weight.sum() * _FEWEST_LUTS_A_WEIGHT <= self.best.luts:
                leads.append(self.attempt(student, price))
            if sum(lead.design.shortfall > self.margin + _HOPELESS for lead in leads[-2:]) == 2:
                break
        return leads

    def wander(self, lead: _Lead, steps: int, random: np.random.Generator) -> list[_Lead]:
        """Trade weights for others, at a price that keeps the designs near the margin."""
        student, price, leads = lead.student, lead.price, [lead]
        for _ in range(steps):
            trial = pruned(pruned(regrown(student, random), price), price)
            if burden(trial, price) < burden(student, price) + price * _SETBACK_LUTS:
                student = trial
            leads += [self.attempt(student, price * random.uniform(*ends)) for ends in _ROUNDINGS]
            passed = any(lead.design.shortfall <= self.margin for lead in leads[-len(_ROUNDINGS) :])
            price = price * _PRICE_STEP if passed else price / _PRICE_STEP
        return leads

    def likeliest(self, leads: list[_Lead]) -> _Lead:
        """The one that should be cheapest, once it is brought to the margin."""

        def likely_luts(lead: _Lead) -> float:
            return lead.design.luts * max(1, lead.design.shortfall / (self.margin + 1e-4)) ** 2

        return min(leads, key=likely_luts)

    def unbeaten(self) -> tuple[Design, ...]:
        designs: list[Design] = []
        for design in sorted(self.designs, key=lambda design: (design.luts, design.shortfall)):
            if not designs or design is self.best or design.shortfall < designs[-1].shortfall:
                designs.append(design)
        return tuple(designs)


def search(
    teacher: Teacher, plain: tuple[Program, float], margin: float, seed: int = 0
) -> Frontier:
    """The cheapest Program that is expected to lose at most the share `margin` of accuracy.

    `plain` is the teacher's ordinary Program and score step, chosen if nothing smaller will do.
    """
    random = np.random.default_rng(seed)
    count = int(np.clip(len(teacher.units), _FEWEST_LESSONS, _MOST_LESSONS))
    lessons = teacher.lessons(2 * count, random).hardest(count // 2, random)
    trials = _Trials(lessons, teacher.lessons(2 * count, random), _SPENT * margin, plain)
    finalists = []
    for width in _WIDTHS:
        hidden = int(width * np.clip(plain[0].n_classes, 4, 12))
        if hidden and trials.best.luts <= _TOO_SMALL_FOR_HIDDEN_UNITS:
            break
        if leads := trials.descend(first_student(lessons, hidden, random)):
            finalists += trials.wander(trials.likeliest(leads), _FIRST_STEPS, random)
    for _ in range(_LAST_ROUNDS):
        if finalists and trials.best.luts > _TOO_SMALL_FOR_HIDDEN_UNITS:
            finalists += trials.wander(trials.likeliest(finalists), _LAST_STEPS, random)
    return Frontier(trials.unbeaten(), trials.best, margin)
