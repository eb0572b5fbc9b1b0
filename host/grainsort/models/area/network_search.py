"""Looks among sparse networks: prunes several at rising prices, then trades weights."""

from typing import NamedTuple

import numpy as np

from grainsort.models.area.biases import tuned
from grainsort.models.area.distillation import SoftLabels
from grainsort.models.area.integers import program_of
from grainsort.models.area.pruning import first_student, pruned, regrown, total_cost
from grainsort.models.area.rounding import rounded
from grainsort.models.area.shortlist import Shortlist, SmallCore
from grainsort.models.area.student import Student

_WIDTHS = (0, 2, 1.5, 3)  # hidden units a class, in each fresh start
_LUTS_A_CLASS_WITH_HIDDEN_UNITS = 25  # no such network is smaller

_PRICES = np.geomspace(1e-5, 4e-2, 22)  # nats of loss that a LUT must save
_FEWEST_LUTS_A_WEIGHT = 2.5  # so a student with too many weights is not worth rounding

_FIRST_STEPS = 7  # of local search, from each fresh start
_LAST_ROUNDS, _LAST_STEPS = 3, 12  # and then from the best so far
_PRICE_STEP = 1.15
_SETBACK_LUTS = 3  # a step may be this much worse, to leave a local minimum
_ROUNDINGS = ((0.35, 0.6), (0.6, 1.1))  # prices for rounding, as shares of that for pruning


class _Attempt(NamedTuple):
    student: Student
    price: float
    design: SmallCore


class NetworkSearch:
    def __init__(self, train: SoftLabels, found: Shortlist, random: np.random.Generator) -> None:
        self._train, self._found, self._random = train, found, random

    def run(self) -> None:
        n_classes, finalists = self._train.probabilities.shape[1], []
        too_small = _LUTS_A_CLASS_WITH_HIDDEN_UNITS * n_classes
        for width in _WIDTHS:
            hidden = int(width * np.clip(n_classes, 4, 12))
            if hidden and self._found.most_luts <= too_small:
                break
            if attempts := self._sweep_prices(first_student(self._train, hidden, self._random)):
                finalists += self._refine(attempts, _FIRST_STEPS)
        for _ in range(_LAST_ROUNDS):
            if finalists and self._found.most_luts > too_small:
                finalists += self._refine(finalists, _LAST_STEPS)

    def _try_rounding(self, student: Student, price: float) -> _Attempt:
        program, step = program_of(rounded(student, price), price)
        return _Attempt(student, price, self._found.add(tuned(program, step, self._train), step))

    def _sweep_prices(self, student: Student) -> list[_Attempt]:
        """Prune at each price in turn, until accuracy is far out."""
        attempts: list[_Attempt] = []
        for price in _PRICES.tolist():
            student = pruned(student, price)
            if not student.is_weight.any():
                break
            if student.is_weight.sum() * _FEWEST_LUTS_A_WEIGHT <= self._found.most_luts:
                attempts.append(self._try_rounding(student, price))
            if sum(self._found.is_far_out(attempt.design) for attempt in attempts[-2:]) == 2:
                break
        return attempts

    def _refine(self, earlier: list[_Attempt], steps: int) -> list[_Attempt]:
        """From the most promising, trade weights at a price that keeps designs near the limit."""
        start, random = min(earlier, key=lambda a: self._found.outlook(a.design)), self._random
        student, price, attempts = start.student, start.price, [start]
        for _ in range(steps):
            trial = pruned(pruned(regrown(student, random), price), price)
            if total_cost(trial, price) < total_cost(student, price) + price * _SETBACK_LUTS:
                student = trial
            new = [self._try_rounding(student, price * random.uniform(*e)) for e in _ROUNDINGS]
            attempts += new
            shrink = any(self._found.should_shrink(attempt.design) for attempt in new)
            price = price * _PRICE_STEP if shrink else price / _PRICE_STEP
        return attempts
