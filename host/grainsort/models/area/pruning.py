"""Starts a student, and thins it as the price of a weight rises."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from grainsort.arrays import Bools, Floats
from grainsort.models.area.distillation import SoftLabels
from grainsort.models.area.student import RIDGE, Student
from grainsort.models.base import standard_scale

_MOST_WEIGHTS = 400  # a Newton step costs their square
_LASSO, _LASSO_CORNER = 2e-4, 0.02
_LUTS_A_WEIGHT = 5
_PRUNED_BELOW = 3e-3
_STEPS = 4
_DRAWN, _REGROWN = 80, 0.25


def first_student(samples: SoftLabels, hidden: int, random: np.random.Generator) -> Student:
    """Trained with a lasso on standardised features, then cut to its largest weights."""
    units, n_classes = samples.units, samples.probabilities.shape[1]
    sizes = (units.shape[1], hidden, n_classes) if hidden else (units.shape[1], n_classes)
    start = [random.normal(0, a**-0.5, (a + 1) * b) for a, b in pairwise(sizes)]
    mean, scale = units.mean(axis=0), standard_scale(units)
    columns = (_by_column((units - mean) / scale), _by_column(samples.probabilities))
    student = Student(sizes, np.concatenate(start), *columns)
    lasso = _LASSO * ~student.is_bias

    def objective(parameters: Floats) -> tuple[float, Floats]:
        trial, sizes = student.having(parameters), np.hypot(parameters, _LASSO_CORNER)
        return trial.loss + float(lasso @ sizes), trial.gradient() + lasso * parameters / sizes

    limits = {"maxiter": 250 if hidden else 60}
    found = minimize(objective, student.parameters, jac=True, method="L-BFGS-B", options=limits).x
    ranks = np.argsort(-np.abs(found) * ~student.is_bias, kind="stable").argsort()
    found *= student.is_bias | (ranks < _MOST_WEIGHTS)
    first = student.layers(found)[0]
    first[:-1] /= scale[:, None]
    first[-1] -= mean @ first[:-1]
    return replace(student, parameters=found, inputs=_by_column(units))


def _by_column(rows: Floats) -> np.ndarray:
    return np.ascontiguousarray(rows.T, dtype=np.float32)


def pruned(student: Student, price: float) -> Student:
    """Without the weights that save less loss than their LUTs cost, at `price` nats a LUT.

    Each step decays a weight by the inverse of its square (an adaptive ridge). Those that are
    worth under four times `pull` collapse, while correlated ones take up their work.
    """
    pull = price * _LUTS_A_WEIGHT / 4
    for _ in range(_STEPS):
        student, anchors = anchored(student)
        free = student.is_weight & ~anchors
        decay = 2 * pull * free / np.maximum(student.parameters**2, _PRUNED_BELOW**2)
        student = student.stepped(free | student.is_bias, decay)
        gone = free & (np.abs(student.parameters) < _PRUNED_BELOW)
        student = student.having(student.parameters * ~gone)
    return anchored(student)[0]


def regrown(student: Student, random: np.random.Generator) -> Student:
    """With a few pruned weights back: of a random draw, those that would lower the loss most.

    Pruning again may then drop others instead, which pruning alone can never bring about.
    """
    student, anchors = anchored(student)
    free = (student.is_weight & ~anchors) | student.is_bias
    drawn = np.zeros_like(free)
    drawn[random.permutation(np.flatnonzero(~free & ~anchors))[:_DRAWN]] = True
    chosen = np.flatnonzero(free | drawn)
    hessian, gradient = student.curvature(chosen), student.gradient()[chosen]
    old, new = free[chosen], drawn[chosen]
    overlap = np.linalg.solve(hessian[np.ix_(old, old)], hessian[np.ix_(old, new)])
    slopes = gradient[new] - gradient[old] @ overlap
    curvatures = hessian.diagonal()[new] - (hessian[np.ix_(old, new)] * overlap).sum(axis=0)
    gains = slopes**2 / np.maximum(curvatures, RIDGE)
    count = max(2, int(_REGROWN * student.is_weight.sum()))
    free[chosen[new][np.argsort(-gains, kind="stable")[:count]]] = True
    return student.refitted(free, 3)


def total_cost(student: Student, price: float) -> float:
    """The loss, plus the price of the weights."""
    return student.loss + price * _LUTS_A_WEIGHT * int(student.is_weight.sum())


def anchored(student: Student) -> tuple[Student, Bools]:
    """Idle hidden units removed, and each other one's largest weight, its anchor, made 1 or -1.

    A ReLU's scale can move freely between its two layers; holding the anchor stops that.
    """
    if len(student.sizes) == 2:
        return student, np.zeros(len(student.parameters), dtype=bool)
    first, second = student.layers(student.parameters.copy())
    ends = first[:-1].T, second[:-1], student.forward.values[1]
    useful = np.logical_and.reduce([end.any(axis=1) for end in ends])
    useful[0] |= not useful.any()
    second[-1] += student.forward.values[1][~useful].mean(axis=1) @ second[:-1][~useful]
    first, second = first[:, useful], second[np.append(useful, True)]
    places = np.abs(first[:-1]).argmax(axis=0), np.arange(first.shape[1])
    scales = np.maximum(np.abs(first[places]), _PRUNED_BELOW**2)
    first /= scales
    second[:-1] *= scales[:, None]
    sizes = (student.sizes[0], first.shape[1], student.sizes[2])
    student = replace(student, sizes=sizes, parameters=np.append(first, second))
    anchors = np.zeros(len(student.parameters), dtype=bool)
    student.layers(anchors)[0][places] = True
    return student, anchors
