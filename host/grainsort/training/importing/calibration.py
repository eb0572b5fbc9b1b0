"""Ranges and word lengths for a network that may have seen far more than the rows at hand."""

from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.base import varies
from grainsort.models.folds import thinned
from grainsort.models.quantisation import FIRST_BITS, MAX_BITS, Quantised, quantise
from grainsort.models.ranges import fit_scaling
from grainsort.program import Scaling
from grainsort.program.floats import Mlp, logistic

# Stricter than the 99.5 % that other rows should reach, so that they do.
_AGREEMENT = 0.999
_MOST_ROWS, _PROBES = 4000, 3000
_FEW_ROWS = 200
_FARTHEST_OUTLIER = 16  # in usual ranges; covering more would leave the other rows too few bits
_NEGLIGIBLE = 1e-7  # of the most that a unit of the same layer matters


@dataclass(frozen=True, eq=False)
class Calibrated:
    scaling: Scaling
    float_model: Mlp  # takes scaled features
    quantised: Quantised  # its agreement is with the original, on the rows given


def calibrate(
    network: Mlp, features: Floats, targets: Ints, answers: Ints, bits: int | None, seed: int
) -> Calibrated:
    """The shortest words that give the original's `answers`, and follow `network` around them."""
    scaling = _wide_scaling(network, features, targets)
    units = np.clip(scaling.units(features[thinned(targets, _MOST_ROWS, seed)]), -1, 1)
    probes = np.vstack([units, _between_and_beyond(units, seed)])
    model = _without_idle_units(_on_units(network, scaling), probes)
    codes, tried = scaling.codes(features), []
    for length in range(FIRST_BITS, MAX_BITS + 1) if bits is None else [bits]:
        quantised = quantise(model, probes, length, seed)
        best = quantised.program.scores(quantised.program.inputs_of(codes)).argmax(axis=1)
        on_rows = float(np.mean(best == answers))
        tried.append((min(on_rows, quantised.agreement), replace(quantised, agreement=on_rows)))
        if tried[-1][0] >= _AGREEMENT:
            break
    return Calibrated(scaling, model, max(tried, key=lambda attempt: attempt[0])[1])


def _wide_scaling(network: Mlp, features: Floats, targets: Ints) -> Scaling:
    """The original never saturates, so the range reaches well past the rows."""
    usual = fit_scaling(features, targets)
    farthest = np.abs(features - usual.centre).max(axis=0)
    reach = np.maximum(
        usual.reach * (4 if len(features) < _FEW_ROWS else 2),
        np.minimum(1.1 * farthest, _FARTHEST_OUTLIER * usual.reach),
    )
    # Only the weights tell the scale of a feature that is constant in these rows.
    pull, varying = np.abs(network.weights[0]).max(axis=1) + 1e-30, varies(features)
    alike = (pull * reach)[varying].max() / pull
    return Scaling(usual.centre, np.where(varying, reach, np.minimum(reach, alike)))


def _between_and_beyond(units: Floats, seed: int) -> Floats:
    """Points on lines through pairs of rows. They cross the borders and pass the extremes."""
    random = np.random.default_rng(seed)
    start, end = units[random.integers(len(units), size=(2, _PROBES))]
    along = random.uniform(-1, 2, size=(_PROBES, 1))
    noise = random.normal(size=start.shape) * random.uniform(0, 1, size=(_PROBES, 1)) ** 4
    spread = np.where(varies(units), units.std(axis=0), 0.1)
    return np.clip(start + along * (end - start) + noise * spread, -1, 1)


def _on_units(network: Mlp, scaling: Scaling) -> Mlp:
    weights, bias = network.weights[0], network.biases[0]
    return replace(
        network,
        weights=(weights * scaling.reach[:, None], *network.weights[1:]),
        biases=(bias + scaling.centre @ weights, *network.biases[1:]),
    )


def _without_idle_units(model: Mlp, probes: Floats) -> Mlp:
    """A unit that is dead or stuck joins the next bias, so its weights set no one's scale."""
    weights, biases, values = list(model.weights), list(model.biases), probes
    for k in range(len(weights) - 1):
        sums = values @ weights[k] + biases[k]
        values = logistic(sums) if model.activation == "logistic" else np.maximum(sums, 0)
        effect = np.ptp(values, axis=0) * np.abs(weights[k + 1]).max(axis=1)
        kept = effect >= _NEGLIGIBLE * effect.max()
        biases[k + 1] = biases[k + 1] + values[:, ~kept].mean(axis=0) @ weights[k + 1][~kept]
        weights[k], biases[k], values = weights[k][:, kept], biases[k][kept], values[:, kept]
        weights[k + 1] = weights[k + 1][kept]
    return replace(model, weights=tuple(weights), biases=tuple(biases))
