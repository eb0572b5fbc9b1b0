"""Raises the price of a LUT step by step, and keeps the cheapest design within the margin."""

from dataclasses import dataclass

import numpy as np

from grainsort.models.area.biases import tuned
from grainsort.models.area.cost import estimate_luts
from grainsort.models.area.integers import program_of
from grainsort.models.area.lessons import Lessons, Teacher
from grainsort.models.area.pruning import first_student, pruned
from grainsort.models.area.rounding import rounded
from grainsort.models.area.student import Student
from grainsort.program import Dense, Program

_PRICES = np.geomspace(1e-5, 4e-2, 22)  # nats of loss that a LUT must save
_RETRIES = (0.3, 0.45, 0.67, 1.5, 2.2)  # other prices for rounding, near the best design
_FEWEST_LESSONS, _MOST_LESSONS = 3000, 8000
_SPENT = 0.9  # of the margin: the cheapest design to pass has been a little lucky
_HOPELESS = 0.04  # this far past the margin, a higher price is not tried
_TOO_SMALL_FOR_HIDDEN_UNITS = 50  # LUTs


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

    def attempt(self, student: Student, price: float) -> Design:
        program, step = program_of(rounded(student, price), price)
        design = self.judge(tuned(program, step, self.lessons), step)
        if design.shortfall <= self.margin and design.luts < self.best.luts:
            self.best = design
        return design

    def descend(self, student: Student) -> None:
        """Try each price; then round again, at other prices, the students around the margin."""
        path = []
        for price in _PRICES.tolist():
            student = pruned(student, price)
            if not student.is_weight.any():
                break
            design = self.attempt(student, price)
            path.append((student, price, design))
            if len(path) > 8 and design.shortfall > self.margin + _HOPELESS:
                break
        near = [step for step in path if step[2].shortfall < 1.5 * self.margin]
        for student, price, _ in near[-4:]:
            for factor in _RETRIES:
                self.attempt(student, price * factor)

    def frontier(self) -> Frontier:
        designs: list[Design] = []
        for design in sorted(self.designs, key=lambda design: (design.luts, design.shortfall)):
            if not designs or design is self.best or design.shortfall < designs[-1].shortfall:
                designs.append(design)
        return Frontier(tuple(designs), self.best)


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
    unchanged = trials.best
    trials.descend(first_student(lessons, 0, random))
    hidden = int(np.clip(2 * unchanged.program.n_classes, 6, 24))
    if trials.best.luts > _TOO_SMALL_FOR_HIDDEN_UNITS:
        trials.descend(first_student(lessons, hidden, random))
    if trials.best is unchanged:
        trials.descend(first_student(lessons, 2 * hidden, random))
    return trials.frontier()
