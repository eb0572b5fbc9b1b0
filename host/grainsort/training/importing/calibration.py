"""Ranges and word lengths for a network that may have seen far more than the rows at hand."""

from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.base import varies
from grainsort.models.folds import thinned
from grainsort.models.quantisation import AGREEMENT, FIRST_BITS, MAX_BITS, Quantised, quantise
from grainsort.models.ranges import fit_scaling
from grainsort.program import Program, Scaling
from grainsort.program.floats import Mlp, Network
from grainsort.program.scaling import Difference, take_differences
from grainsort.training.importing.cancellation import with_differences, with_linear_units_merged
from grainsort.training.importing.float_model import float_model_of
from grainsort.training.importing.network import ImportedNetwork
from grainsort.training.importing.quantised import keeping_integers, on_the_grid

# Stricter than the 99.5 % that other rows should reach, so that they do.
_AGREEMENT, _WIDE_ENOUGH = 0.999, 0.997
_MOST_ROWS, _PROBES = 4000, 3000
# The original never saturates, so ranges are widened: from so many rows up, by these factors.
# Many rows show the range well enough to give the margin up, if the network needs that last bit.
_WIDENINGS: tuple[tuple[int, tuple[float, ...]], ...]
_WIDENINGS = ((1000, (2, 1)), (200, (2,)), (0, (4,)))
_FARTHEST_OUTLIER = 16  # in usual ranges; covering more would leave the other rows too few bits


@dataclass(frozen=True, eq=False)
class Calibrated:
    """Agreements are with the original. That of `quantised` is on probes, some far from any row."""

    scaling: Scaling
    float_model: Mlp | Network  # takes scaled features
    quantised: Quantised
    on_rows: float
    on_blends: float  # of two rows of a class: they show a loss that a few rows would hide

    @property
    def agreement(self) -> float:
        return min(self.on_rows, self.on_blends)

    @property
    def worst(self) -> float:
        return min(self.agreement, self.quantised.agreement)


def calibrate(
    network: ImportedNetwork,
    features: Floats,
    targets: Ints,
    answers: Ints,
    bits: int | None,
    seed: int,
    *,
    for_line: bool = False,
) -> Calibrated:
    """The shortest words that give the original's `answers`, and follow `network` around them.

    If none do, it is rewritten. The line cannot take differences, so there that is a last resort.
    """
    blends = _blends(features, targets, seed)
    checks = [(features, answers), (blends, network.scores(blends).argmax(axis=1))]
    plain = _calibrate(network, (), targets, checks, bits, seed)
    if bits is not None or plain.worst >= _AGREEMENT or (for_line and plain.agreement >= AGREEMENT):
        return plain
    merged = with_linear_units_merged(network, features)
    made = _calibrate(*with_differences(merged, features), targets, checks, bits, seed)
    is_needed = plain.agreement < min(AGREEMENT, made.agreement)
    return made if is_needed or 1 - made.worst < (1 - plain.worst) / 2 else plain


def _calibrate(
    network: ImportedNetwork,
    differences: tuple[Difference, ...],
    targets: Ints,
    checks: list[tuple[Floats, Ints]],
    bits: int | None,
    seed: int,
) -> Calibrated:
    """`network` takes features with the `differences` taken. The first check is the data."""
    features = take_differences(checks[0][0], differences)
    rows = features[thinned(targets, _MOST_ROWS, seed)]
    tried = []
    for scaling in _scalings(network, features, targets):
        units = np.clip(scaling.units(rows), -1, 1)
        probes = np.vstack([units, _between_and_beyond(units, seed)])
        model = float_model_of(network, scaling, probes)
        scaling = replace(scaling, differences=differences)
        if network.is_quantised:
            attempts = keeping_integers(model, probes, bits or MAX_BITS)
        else:
            lengths = range(FIRST_BITS, MAX_BITS + 1) if bits is None else [bits]
            attempts = (quantise(model, probes, length, seed) for length in lengths)
        for quantised in attempts:
            shares = (_agreement(quantised.program, scaling.codes(x), y) for x, y in checks)
            tried.append(made := Calibrated(scaling, model, quantised, *shares))
            if made.worst >= (_WIDE_ENOUGH if network.is_quantised else _AGREEMENT):
                return made
        if max(made.agreement for made in tried) >= _WIDE_ENOUGH:
            break
    # Among few rows, one on the border makes many attempts look alike.
    return max(tried, key=lambda made: (made.worst, made.on_blends + made.quantised.agreement))


def _scalings(network: ImportedNetwork, features: Floats, targets: Ints) -> list[Scaling]:
    """The most wanted first."""
    widenings = next(ways for least, ways in _WIDENINGS if len(features) >= least)
    if network.is_quantised and widenings[-1] > 1:  # its steps turn a small error into a whole one
        widenings = (*widenings, widenings[-1] * 0.7)
    scalings = [_wide_scaling(network, features, targets, widening) for widening in widenings]
    return [on_the_grid(network, scalings[0]), *scalings] if network.is_quantised else scalings


def _agreement(program: Program, codes: Ints, answers: Ints) -> float:
    return float(np.mean(program.scores(program.inputs_of(codes)).argmax(axis=1) == answers))


def _blends(features: Floats, targets: Ints, seed: int) -> Floats:
    random = np.random.default_rng(seed)
    order, counts = targets.argsort(kind="stable"), np.bincount(targets)
    first = random.integers(len(targets), size=_PROBES)
    classes = targets[first]
    second = order[(counts.cumsum() - counts)[classes] + random.integers(counts[classes])]
    return features[first] + random.random((_PROBES, 1)) * (features[second] - features[first])


def _wide_scaling(
    network: ImportedNetwork, features: Floats, targets: Ints, widening: float
) -> Scaling:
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
