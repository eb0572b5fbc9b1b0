"""Raises the price of a LUT step by step, and keeps the cheapest design within the margin."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grainsort.models.area.biases import tuned
from grainsort.models.area.distillation import SoftLabels, Teacher
from grainsort.models.area.integers import program_of
from grainsort.models.area.pruning import first_student, pruned, regrown, total_cost
from grainsort.models.area.rounding import rounded
from grainsort.models.area.student import Student
from grainsort.program import Dense, Program
from grainsort.program.cost import estimate_luts

_FEWEST_SAMPLES, _MOST_SAMPLES = 3000, 8000
_MARGIN_USED = 0.9  # of the margin: the cheapest design to pass has been a little lucky
_WIDTHS = (0, 2, 1.5, 3)  # hidden units a class, in each fresh start
_TOO_SMALL_FOR_HIDDEN_UNITS = 50  # LUTs

_PRICES = np.geomspace(1e-5, 4e-2, 22)  # nats of loss that a LUT must save
_FEWEST_LUTS_A_WEIGHT = 2.5  # so a student with too many weights is not worth rounding
_FAR_OUT = 0.04  # this far past the margin, a higher price is not tried

_FIRST_STEPS = 7  # of local search, from each fresh start
_LAST_ROUNDS, _LAST_STEPS = 3, 12  # and then from the best so far
_PRICE_STEP = 1.15
_SETBACK_LUTS = 3  # a step may be this much worse, to leave a local minimum
_ROUNDINGS = ((0.35, 0.6), (0.6, 1.1))  # prices for rounding, as shares of that for pruning


@dataclass(frozen=True, eq=False)
class SmallCore:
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

    designs: tuple[SmallCore, ...]
    chosen: SmallCore
    margin: float


class _Attempt(NamedTuple):
    student: Student
    price: float
    design: SmallCore


class _Search:
    def __init__(
        self, train: SoftLabels, test: SoftLabels, margin: float, plain: tuple[Program, float]
    ) -> None:
        self.train, self.test, self.margin = train, test, margin
        self.designs: list[SmallCore] = []
        self.best = self.evaluate(*plain)

    def evaluate(self, program: Program, score_step: float) -> SmallCore:
        luts = estimate_luts(program)
        self.designs.append(SmallCore(program, score_step, luts, *self.test.compare(program)))
        return self.designs[-1]

    def try_rounding(self, student: Student, price: float) -> _Attempt:
        program, step = program_of(rounded(student, price), price)
        design = self.evaluate(tuned(program, step, self.train), step)
        if design.shortfall <= self.margin and design.luts < self.best.luts:
            self.best = design
        return _Attempt(student, price, design)

    def sweep_prices(self, student: Student) -> list[_Attempt]:
        """Prune at each price in turn, until accuracy is far out of the margin."""
        attempts: list[_Attempt] = []
        for price in _PRICES.tolist():
            student = pruned(student, price)
            if not student.is_weight.any():
                break
            if student.is_weight.sum() * _FEWEST_LUTS_A_WEIGHT <= self.best.luts:
                attempts.append(self.try_rounding(student, price))
            if sum(a.design.shortfall > self.margin + _FAR_OUT for a in attempts[-2:]) == 2:
                break
        return attempts

    def refine(self, start: _Attempt, steps: int, random: np.random.Generator) -> list[_Attempt]:
        """Trade weights for others, at a price that keeps the designs near the margin."""
        student, price, attempts = start.student, start.price, [start]
        for _ in range(steps):
            trial = pruned(pruned(regrown(student, random), price), price)
            if total_cost(trial, price) < total_cost(student, price) + price * _SETBACK_LUTS:
                student = trial
            new = [self.try_rounding(student, price * random.uniform(*ends)) for ends in _ROUNDINGS]
            attempts += new
            passed = any(attempt.design.shortfall <= self.margin for attempt in new)
            price = price * _PRICE_STEP if passed else price / _PRICE_STEP
        return attempts

    def most_promising(self, attempts: list[_Attempt]) -> _Attempt:
        """The one that should be cheapest, once it is brought to the margin."""
        margin = self.margin + 1e-4
        return min(attempts, key=lambda a: a.design.luts * max(1, a.design.shortfall / margin) ** 2)

    def pareto_front(self) -> tuple[SmallCore, ...]:
        designs: list[SmallCore] = []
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
    count = int(np.clip(len(teacher.units), _FEWEST_SAMPLES, _MOST_SAMPLES))
    samples = teacher.sample(2 * count, random).hardest(count // 2, random)
    state = _Search(samples, teacher.sample(2 * count, random), _MARGIN_USED * margin, plain)
    finalists = []
    for width in _WIDTHS:
        hidden = int(width * np.clip(plain[0].n_classes, 4, 12))
        if hidden and state.best.luts <= _TOO_SMALL_FOR_HIDDEN_UNITS:
            break
        if attempts := state.sweep_prices(first_student(samples, hidden, random)):
            finalists += state.refine(state.most_promising(attempts), _FIRST_STEPS, random)
    for _ in range(_LAST_ROUNDS):
        if finalists and state.best.luts > _TOO_SMALL_FOR_HIDDEN_UNITS:
            finalists += state.refine(state.most_promising(finalists), _LAST_STEPS, random)
    return Frontier(state.pareto_front(), state.best, margin)
