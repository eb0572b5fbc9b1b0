"""Three ways to lower a network's loss."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from grainsort.arrays import Floats
from grainsort.errors import InputError
from grainsort.models.network import NetworkLoss, layers_of

MAX_LEVENBERG_MARQUARDT_PARAMETERS = 1000
_PATIENCE = 10


@dataclass
class StoppingRule:
    """The loss after each iteration, and the rules that end training."""

    network: NetworkLoss
    max_iter: int
    target_error: float
    tol: float
    losses: list[float] = field(default_factory=list)

    def should_stop(self, parameters: Floats, loss: float) -> bool:
        self.losses.append(loss)
        recent = self.losses[-_PATIENCE - 1 :]
        return (
            len(self.losses) >= self.max_iter
            or (len(recent) > _PATIENCE and max(recent) - min(recent) < self.tol * loss)
            or (0 < self.target_error >= self.network.squared_error(parameters))
        )

    def run(self, start: Floats, steps: Iterator[tuple[Floats, float]]) -> Floats:
        parameters = start
        for parameters, loss in steps:
            if self.should_stop(parameters, loss):
                break
        return parameters


def lbfgs(network: NetworkLoss, start: Floats, stopping: StoppingRule) -> Floats:
    """Searches in whitened inputs: the same minimum, far sooner, as grain features correlate."""
    inputs = network.inputs.astype(np.float64)
    spreads, axes = np.linalg.eigh(inputs @ inputs.T / len(network))
    whitening = (axes / np.sqrt(spreads + 0.01 + 100 * network.decay[0])) @ axes.T

    def whitened(vector: Floats) -> Floats:
        result = vector.copy()
        weights = layers_of(network.sizes, result)[0][:-1]
        weights[:] = whitening @ weights
        return result

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, gradient = network.loss_and_gradient(whitened(point))
        return loss, whitened(gradient)

    def watch(intermediate_result: OptimizeResult) -> None:
        if stopping.should_stop(whitened(intermediate_result.x), float(intermediate_result.fun)):
            raise StopIteration

    limits = {"maxiter": stopping.max_iter, "ftol": 0, "gtol": 1e-7}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", callback=watch, options=limits)
    return whitened(found.x)


def backpropagation(
    network: NetworkLoss,
    parameters: Floats,
    rate: float,
    momentum: float,
    batch_size: int | None,
    random: np.random.RandomState,
) -> Iterator[tuple[Floats, float]]:
    """Gradient descent. Yields the parameters and the mean loss of each pass over the kernels."""
    velocity = np.zeros_like(parameters)
    while True:
        batches = [network]
        if batch_size:
            order = random.permutation(len(network))
            batches = [
                network.on(order[k : k + batch_size]) for k in range(0, len(order), batch_size)
            ]
        total = 0.0
        for batch in batches:
            with np.errstate(over="ignore", invalid="ignore"):
                loss, gradient = batch.loss_and_gradient(parameters)
            if not np.isfinite(loss):
                raise InputError("backpropagation diverged; lower the learning rate")
            velocity = momentum * velocity - rate * gradient
            parameters = parameters + velocity
            total += loss * len(batch)
        yield parameters, total / len(network)


def levenberg_marquardt(network: NetworkLoss, parameters: Floats) -> Iterator[tuple[Floats, float]]:
    """Damped Gauss-Newton steps, until no damping finds a lower loss."""
    if len(parameters) > MAX_LEVENBERG_MARQUARDT_PARAMETERS:
        raise InputError(
            f"Levenberg-Marquardt takes at most {MAX_LEVENBERG_MARQUARDT_PARAMETERS:,} parameters "
            f"and this network has {len(parameters):,}; use the lbfgs trainer or a smaller network"
        )
    damping, identity = 0.01, np.eye(len(parameters))
    loss, gradient = network.loss_and_gradient(parameters)
    curvature = network.curvature(parameters)
    while damping < 1e6:
        trial = parameters - np.linalg.solve(curvature + damping * identity, gradient)
        trial_loss, trial_gradient = network.loss_and_gradient(trial)
        if trial_loss < loss:
            parameters, loss, gradient = trial, trial_loss, trial_gradient
            yield parameters, loss
            damping, curvature = max(damping / 5, 1e-8), network.curvature(parameters)
        else:
            damping *= 5
