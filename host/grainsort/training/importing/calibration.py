"""Ranges and word lengths for a network that may have seen far more than the rows at hand."""

from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.base import varies
from grainsort.models.folds import thinned
from grainsort.models.quantisation import FIRST_BITS, MAX_BITS, Quantised, quantise
from grainsort.models.ranges import fit_scaling
from grainsort.program import Program, Scaling
from grainsort.program.floats import Mlp, logistic

# Stricter than the 99.5 % that other rows should reach, so that they do.
_AGREEMENT, _WIDE_ENOUGH = 0.999, 0.997
_MOST_ROWS, _PROBES = 4000, 3000
# The original never saturates, so ranges are widened: from so many rows up, by these factors.
# Many rows show the range well enough to give the margin up, if the network needs that last bit.
_WIDENINGS = ((1000, (2, 1)), (200, (2,)), (0, (4,)))
_FARTHEST_OUTLIER = 16  # in usual ranges; covering more would leave the other rows too few bits
_NEGLIGIBLE = 1e-7  # of the most that a unit of the same layer matters


@dataclass(frozen=True, eq=False)
class Calibrated:
    """Agreements are with the original. That of `quantised` is on probes, some far from any row."""

    scaling: Scaling
    float_model: Mlp  # takes scaled features
    quantised: Quantised
    on_rows: float
    on_blends: float  # of two rows of a class: they show a loss that a few rows would hide

    @property
    def agreement(self) -> float:
        return min(self.on_rows, self.on_blends)


def calibrate(
    network: Mlp, features: Floats, targets: Ints, answers: Ints, bits: int | None, seed: int
) -> Calibrated:
    """The shortest words that give the original's `answers`, and follow `network` around them."""
    rows = features[thinned(targets, _MOST_ROWS, seed)]
    blends = _blends(features, targets, seed)
    checks = [(features, answers), (blends, network.scores(blends).argmax(axis=1))]
    tried = []
    for widening in next(ways for least, ways in _WIDENINGS if len(features) >= least):
        scaling = _wide_scaling(network, features, targets, widening)
        units = np.clip(scaling.units(rows), -1, 1)
        probes = np.vstack([units, _between_and_beyond(units, seed)])
        model = _without_idle_units(_on_units(network, scaling), probes)
        for length in range(FIRST_BITS, MAX_BITS + 1) if bits is None else [bits]:
            quantised = quantise(model, probes, length, seed)
            shares = (_agreement(quantised.program, scaling.codes(x), y) for x, y in checks)
            tried.append(made := Calibrated(scaling, model, quantised, *shares))
            if min(made.agreement, quantised.agreement) >= _AGREEMENT:
                return made
        if max(made.agreement for made in tried) >= _WIDE_ENOUGH:
            break
    return max(tried, key=lambda made: min(made.agreement, made.quantised.agreement))


def _agreement(program: Program, codes: Ints, answers: Ints) -> float:
    return float(np.mean(program.scores(program.inputs_of(codes)).argmax(axis=1) == answers))


def _blends(features: Floats, targets: Ints, seed: int) -> Floats:
    random = np.random.default_rng(seed)
    order, counts = targets.argsort(kind="stable"), np.bincount(targets)
    first = random.integers(len(targets), size=_PROBES)
    classes = targets[first]
    second = order[(counts.cumsum() - counts)[classes] + random.integers(counts[classes])]
    return features[first] + random.random((_PROBES, 1)) * (features[second] - features[first])


def _wide_scaling(network: Mlp, features: Floats, targets: Ints, widening: int) -> Scaling:
    usual = fit_scaling(features, targets)
    farthest = np.abs(features - usual.centre).max(axis=0)
    reach = np.maximum(
        usual.reach * widening,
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
