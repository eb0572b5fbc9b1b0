"""A sparse network that imitates the float model: linear, or with one layer of ReLUs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from grainsort.arrays import Bools, Floats, Ints
from grainsort.models.area.distillation import cross_entropy
from grainsort.models.network import Array, ForwardPass, bias_mask, layers_of

RIDGE = 2e-7
_CURVATURE_TERMS = 2500


@dataclass(frozen=True, eq=False)
class Student:
    """`inputs` and `wanted` have a column for each kernel, in single precision."""

    sizes: tuple[int, ...]
    parameters: Floats
    inputs: Array
    wanted: Array
    smoothing: float = 0.0  # the share of the curvature that is taken at softened scores

    def having(self, parameters: Floats) -> "Student":
        return replace(self, parameters=parameters)

    def layers(self, vector: Array) -> list[Array]:
        return layers_of(self.sizes, vector)

    @cached_property
    def is_bias(self) -> Bools:
        return bias_mask(self.sizes)

    @property
    def is_weight(self) -> Bools:
        """Those that have not been pruned."""
        return (self.parameters != 0) & ~self.is_bias

    @cached_property
    def forward(self) -> ForwardPass:
        return ForwardPass(self.layers(self.parameters), self.inputs, "relu")

    @cached_property
    def _softmax(self) -> tuple[Array, float]:
        return cross_entropy(self.forward.sums, self.wanted)

    @property
    def loss(self) -> float:
        """Cross-entropy, in nats a kernel."""
        return self._softmax[1]

    def gradient(self) -> Floats:
        total = self.forward.gradient(self._softmax[0] - self.wanted)
        return total.astype(np.float64) / self.inputs.shape[1]

    @cached_property
    def _curvature_terms(self) -> tuple[list[Array], list[Array]]:
        """Gauss-Newton has a term for each kernel and class. Most are tiny, so they are sampled."""
        p = self._softmax[0]  # each class's probability
        if self.smoothing:
            softened = np.sqrt(np.sqrt(p))
            p = (1 - self.smoothing) * p + self.smoothing * softened / softened.sum(axis=0)
        importance = np.sqrt(p * (1 - p) ** 2).ravel().astype(np.float64) + 1e-9
        expected = np.minimum(1, importance * _CURVATURE_TERMS / importance.sum())
        taken = np.flatnonzero(np.diff(np.cumsum(expected).astype(np.int64), prepend=0))
        classes, kernels = np.divmod(taken, p.shape[1])
        delta = -p.take(kernels, axis=1)
        delta[classes, np.arange(len(taken))] += 1
        delta *= np.sqrt(p.ravel()[taken] / expected[taken] / p.shape[1])
        values = [value.take(kernels, axis=1) for value in self.forward.values]
        return values, self.forward.backward(delta, values)

    def curvature(self, chosen: Ints) -> Floats:
        """The loss's Hessian in the `chosen` parameters, which are in rising order."""
        values, deltas = self._curvature_terms
        parts, start = [], 0
        for value, delta in zip(values, deltas, strict=True):
            size = (len(value) + 1) * len(delta)
            own = chosen[(chosen >= start) & (chosen < start + size)] - start
            rows, units = np.divmod(own, len(delta))
            parts.append(np.vstack([value, np.ones_like(value[:1])])[rows] * delta[units])
            start += size
        jacobian = np.concatenate(parts)
        hessian = (jacobian @ jacobian.T).astype(np.float64)
        rounding = 1e-5 * hessian.diagonal()  # single precision must not make it indefinite
        return hessian + np.diag(rounding + RIDGE)

    def noise_costs(self) -> Iterator[Floats]:
        """For each layer, the loss that noise of unit variance on each of its inputs adds."""
        for layer, delta in zip(self.forward.layers, self._curvature_terms[1], strict=True):
            yield 0.5 * np.square(layer[:-1] @ delta).sum(axis=1, dtype=np.float64)

    def score_noise_cost(self) -> float:
        """The loss that noise of unit variance on every score adds."""
        return 0.5 * float(np.square(self._curvature_terms[1][-1]).sum())

    def stepped(self, free: Bools, decay: Floats | float = 0.0) -> "Student":
        """After a damped Newton step in `free`. Each parameter p adds `decay * p^2 / 2`."""
        chosen, decays = np.flatnonzero(free), (decay + RIDGE) * ~self.is_bias

        def objective(student: Student) -> float:
            return student.loss + 0.5 * float(decays @ student.parameters**2)

        hessian = self.curvature(chosen) + np.diag(decays[chosen])
        gradient = (self.gradient() + decays * self.parameters)[chosen]
        for damping, length in ((0, 1), (0, 0.4), (1e-4, 0.4), (1e-2, 0.4), (0.3, 0.4)):
            factor = cho_factor(hessian + damping * np.eye(len(chosen)), check_finite=False)
            parameters = self.parameters.copy()
            parameters[chosen] -= length * cho_solve(factor, gradient, check_finite=False)
            if objective(trial := self.having(parameters)) < objective(self):
                return trial
        return self

    def refitted(self, free: Bools, most_steps: int) -> "Student":
        student = self
        for _ in range(most_steps):
            student, before = student.stepped(free), student.loss
            if before - student.loss < 2e-4:
                break
        return student
