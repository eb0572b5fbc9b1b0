"""An imported network as a model file holds it: on scaled features, with its formulas sampled."""

import numpy as np

from grainsort.arrays import Floats
from grainsort.models.lowering.chain import MAX_TABLE_ENTRIES
from grainsort.models.lowering.mlp import needs_table
from grainsort.program import Scaling
from grainsort.program.activations import Activation, Curve, Logistic, Relu, Steps
from grainsort.program.floats import Mlp, Network
from grainsort.training.importing.network import Formula, ImportedNetwork, slopes

_NEGLIGIBLE = 1e-7  # of the most that a unit of the same layer matters
_LEVEL = 1e-5  # of a curve's height: it has ended where it changes by less
_POINTS = 2049
_HEADROOM = 0.05  # of the range of the sums


def float_model_of(network: ImportedNetwork, scaling: Scaling, probes: Floats) -> Mlp | Network:
    """`probes` are scaled features that cover whatever the model will meet."""
    weights, biases, values = list(network.weights), list(network.biases), probes
    biases[0] = biases[0] + scaling.centre @ weights[0]
    weights[0] = weights[0] * scaling.reach[:, None]
    entries = MAX_TABLE_ENTRIES // max(1, sum(map(needs_table, network.activations)))
    activations: list[Activation] = []
    for k, function in enumerate(network.activations):
        sums = values @ weights[k] + biases[k]
        if isinstance(function, Steps) and function.levels.size > entries:
            function = Formula(function, is_stepped=True)
        if isinstance(function, Formula):
            if slopes(function):  # such as a leaky ReLU: every unit can then fill the table
                reach = np.abs(sums).max(axis=0) + 1e-30
                weights[k], biases[k], sums = weights[k] / reach, biases[k] / reach, sums / reach
                weights[k + 1] = weights[k + 1] * reach[:, None]
            sampled, factor = _sampled(function, sums, entries)
            weights[k], biases[k], sums = weights[k] * factor, biases[k] * factor, sums * factor
            activations.append(sampled)
        else:
            activations.append(function)
        values = activations[-1](sums)
        if not network.is_quantised:  # there it would change the integers
            values = _drop_idle_units(weights, biases, k, values)
    if {*activations} <= {Logistic()}:
        return Mlp(tuple(weights), tuple(biases), "logistic")
    if {*activations} == {Relu()}:
        return Mlp(tuple(weights), tuple(biases), "relu")
    return Network(tuple(weights), tuple(biases), tuple(activations))


def _sampled(formula: Formula, sums: Floats, entries: int) -> tuple[Curve | Steps, float]:
    """Over the sums that occur, as far as it changes. With the factor for its sums."""
    spare = _HEADROOM * np.ptp(sums) + 1e-9
    points, values = _points(formula, sums.min() - spare, sums.max() + spare)
    for _ in range(2):
        least = _LEVEL * np.ptp(values)
        first = max(0, int((np.abs(values - values[0]) > least).argmax()) - 1)
        last = -max(1, int((np.abs(values - values[-1]) > least)[::-1].argmax()))
        points, values = _points(formula, points[first], points[last])
    if not formula.is_stepped:
        bends = np.abs(np.diff(values, 2)) > 1e-7 * np.abs(values).max()
        kept = np.concatenate([[True], bends | (np.arange(len(bends)) % 64 == 0), [True]])
        return Curve(points[kept], values[kept]), 1.0
    # Sums and steps often lie on binary grids, which a table on such a grid follows exactly.
    finest = (entries - 2) / np.ptp(points)
    binary, wanted = 2 ** np.floor(np.log2(finest)), formula(sums)
    tables = []
    for factor, within in (binary, 0), (binary, 0.5), (finest, 0.5):
        low, high = (int(np.floor(end * factor)) for end in (points[0], points[-1]))
        levels = formula((np.arange(low, high + 1) + within)[:, None] / factor)[:, 0]
        tables.append((Steps(low, high, "floor", np.nan_to_num(levels)), factor))
    return min(tables, key=lambda table: np.sum(table[0](sums * table[1]) != wanted))


def _points(formula: Formula, low: float, high: float) -> tuple[Floats, Floats]:
    """Those at which it is defined. If they pass 0, where many bend, that is one of them."""
    step = (high - low) / (_POINTS - 2)
    points = (np.floor(low / step) + np.arange(_POINTS)) * step
    values = formula(points[:, None])[:, 0]
    defined = np.isfinite(values)
    return (points[defined], values[defined]) if defined.sum() > 1 else (points, 0 * points)


def _drop_idle_units(weights: list[Floats], biases: list[Floats], k: int, values: Floats) -> Floats:
    """A unit that is dead or stuck joins the next bias, so its weights set no one's scale."""
    effect = np.ptp(values, axis=0) * np.abs(weights[k + 1]).max(axis=1)
    kept = effect >= _NEGLIGIBLE * effect.max()
    biases[k + 1] = biases[k + 1] + values[:, ~kept].mean(axis=0) @ weights[k + 1][~kept]
    weights[k], biases[k], weights[k + 1] = (
        weights[k][:, kept],
        biases[k][kept],
        weights[k + 1][kept],
    )
    return values[:, kept]
