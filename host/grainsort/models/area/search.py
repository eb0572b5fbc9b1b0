"""Raises the price of a LUT step by step, and keeps the cheapest design within the margin."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.area.cost import estimate_luts
from grainsort.models.area.integers import program_of
from grainsort.models.area.lessons import Lessons
from grainsort.models.area.pruning import first_student, pruned
from grainsort.models.area.rounding import rounded
from grainsort.models.area.student import Student
from grainsort.program import Program

_PRICES = np.geomspace(3e-6, 2e-2, 23)  # nats of loss that a LUT must save
_RETRIES = (0.3, 0.45, 0.67, 1.5, 2.2)  # other prices for rounding, near the best design
_FEWEST_LESSONS, _MOST_LESSONS = 3000, 8000
_STANDARD_ERRORS = 0
_HOPELESS = 0.04  # this far past the margin, a higher price is not tried
_TOO_SMALL_FOR_HIDDEN_UNITS = 50  # LUTs


@dataclass(frozen=True, eq=False)
class Design:
    program: Program
    score_step: float
    luts: int  # estimated
    shortfall: float  # the accuracy that it is expected to lose against the float model
    error: float  # the standard error of that

    def within(self, margin: float) -> bool:
        return self.shortfall + _STANDARD_ERRORS * self.error <= margin


@dataclass(frozen=True, eq=False)
class Frontier:
    """`designs` run from the cheapest up, each more accurate than the last."""

    designs: tuple[Design, ...]
    chosen: Design


class _Trials:
    def __init__(self, exam: Lessons, margin: float, plain: tuple[Program, float]) -> None:
        self.exam, self.margin = exam, margin
        self.designs: list[Design] = []
        self.best = self.judge(*plain)

    def judge(self, program: Program, score_step: float) -> Design:
        luts, shortfall = estimate_luts(program), self.exam.shortfall(program)
        self.designs.append(Design(program, score_step, luts, *shortfall))
        return self.designs[-1]

    def attempt(self, student: Student, price: float) -> Design:
        design = self.judge(*program_of(rounded(student, price), price))
        if design.within(self.margin) and design.luts < self.best.luts:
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
    teacher: Callable[[Floats], Floats],
    plain: tuple[Program, float],
    units: Floats,
    targets: Ints,
    margin: float,
    seed: int = 0,
) -> Frontier:
    """The cheapest Program expected to lose at most the share `margin` of accuracy.

    `teacher` gives the float model's class probabilities for rows like `units`, its training rows
    scaled to -1 .. 1. `plain` is its ordinary Program and score step, chosen if nothing else will do.
    """
    random = np.random.default_rng(seed)
    count = int(np.clip(len(units), _FEWEST_LESSONS, _MOST_LESSONS))
    lessons = Lessons.draw(teacher, units, targets, count, random)
    trials = _Trials(Lessons.draw(teacher, units, targets, count * 3 // 2, random), margin, plain)
    unchanged = trials.best
    trials.descend(first_student(lessons, 0, random))
    hidden = int(np.clip(2 * unchanged.program.n_classes, 6, 24))
    if trials.best is unchanged or trials.best.luts > _TOO_SMALL_FOR_HIDDEN_UNITS:
        trials.descend(first_student(lessons, hidden, random))
    if trials.best is unchanged:
        trials.descend(first_student(lessons, 2 * hidden, random))
    return trials.frontier()
