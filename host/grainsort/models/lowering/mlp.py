"""An MLP is Dense, Narrow and, unless it is a ReLU, Lookup for each hidden layer; then Dense."""

import numpy as np

from grainsort.arrays import Floats
from grainsort.models.lowering.chain import Chain, WordLengths, table_bits
from grainsort.models.lowering.steps import add_steps_layer, whole_scoring
from grainsort.program import Lookup, Narrow, Program
from grainsort.program.activations import Curve, Logistic, Relu, Steps, logistic
from grainsort.program.floats import Mlp, Network

_HEADROOM = 1.25  # over the largest sum seen


def needs_table(function: object) -> bool:
    return bool(function.levels.size) if isinstance(function, Steps) else function != Relu()


def lower_mlp(model: Mlp | Network, units: Floats, lengths: WordLengths) -> tuple[Program, float]:
    chain, values, functions = Chain(units, lengths.inputs), units, model.functions
    index_bits = min(lengths.table_index, table_bits(max(1, sum(map(needs_table, functions)))))
    zeros = chain.steps / 2  # the value for which each of the chain's integers is 0
    for weights, bias, function in zip(model.weights, model.biases, functions, strict=False):
        sums = values @ weights + bias
        values = function(sums)
        match function:
            case Relu():
                _add_relu_layer(chain, weights, sums, lengths)
            case Logistic():
                _add_logistic_layer(chain, weights, sums, lengths, index_bits)
            case Curve():
                _add_curve_layer(chain, weights, sums, function, lengths, index_bits)
            case Steps():
                on_integers = weights * chain.steps[:, None], bias + zeros @ weights
                add_steps_layer(chain, *on_integers, sums, function, lengths)
        if isinstance(function, Steps):
            zeros = np.full(len(bias), function.levels.min() if function.levels.size else 0.0)
        else:
            zeros = values.mean(axis=0) - chain.steps * chain.values.mean(axis=0)
    weights, bias, found = model.weights[-1], model.biases[-1], None
    if functions and isinstance(functions[-1], Steps):
        found = whole_scoring(weights * chain.steps[:, None], bias + zeros @ weights)
    layer, step = found or chain.scoring(weights, values @ weights + bias, lengths.largest_weight)
    chain.add(layer)
    return chain.finish(step)


def _add_curve_layer(
    chain: Chain, weights: Floats, sums: Floats, curve: Curve, lengths: WordLengths, index_bits: int
) -> None:
    width = float(np.ptp(curve.sums)) / ((1 << index_bits) - 1)
    first = round(curve.sums[0] / width)
    entries = curve((first + np.arange(1 << index_bits)) * width)
    limits = first, first + len(entries) - 1
    _add_sums(chain, weights, sums + width / 2, np.full(sums.shape[1], width), limits, lengths)
    _add_table(chain, entries - entries.min(), first, lengths)


def _add_table(chain: Chain, entries: Floats, first: int, lengths: WordLengths) -> None:
    step, units = np.ptp(entries) / ((1 << lengths.activations) - 1) or 1.0, len(chain.bounds)
    chain.add(Lookup.elementwise(np.rint(entries / step).astype(np.int64), first, units))
    chain.steps = np.full(units, step)


def _add_logistic_layer(
    chain: Chain, weights: Floats, sums: Floats, lengths: WordLengths, index_bits: int
) -> None:
    """The table spans the sums that occur, but no further than its entries still change."""
    half, top = 1 << (index_bits - 1), (1 << lengths.activations) - 1
    reach = np.clip(_HEADROOM * np.abs(sums).max(), 1e-3, np.log(4 * top))
    curve = logistic((np.arange(-half, half) + 0.5) * reach / half)
    _add_sums(
        chain, weights, sums, np.full(sums.shape[1], reach / half), (-half, half - 1), lengths
    )
    _add_table(chain, curve - curve[0], -half, lengths)


def _add_relu_layer(chain: Chain, weights: Floats, sums: Floats, lengths: WordLengths) -> None:
    top = (1 << lengths.activations) - 1
    reach = np.maximum(_HEADROOM * sums.max(axis=0), 0.05 * np.abs(sums).max(axis=0) + 1e-9)
    # A step no finer than the weights can express.
    finest = np.abs(weights * chain.steps[:, None]).max(axis=0) / lengths.largest_weight
    steps = np.maximum(reach / top, finest)
    _add_sums(chain, weights, sums + steps / 2, steps, (0, top), lengths)
    chain.steps = steps


def _add_sums(
    chain: Chain,
    weights: Floats,
    sums: Floats,
    steps: Floats,
    limits: tuple[int, int],
    lengths: WordLengths,
) -> None:
    """Each unit's sum, floored to its step and saturated. Each unit has its own weight scale.

    Fraction bits beyond the operands' own width would be lost in the floor, so a unit with
    small weights gets short ones.
    """
    peaks = np.abs(weights * chain.steps[:, None]).max(axis=0) / steps
    room = np.floor(np.log2(lengths.largest_weight / np.maximum(peaks, 1e-30)))
    shifts = np.clip(room, 0, chain.bounds.bits).astype(np.int64)
    # A unit too steep for its weights is flattened, which keeps the place where it switches.
    flattening = np.maximum(peaks / lengths.largest_weight, 1)
    chain.add(chain.dense(weights, sums, steps * flattening / 2.0**shifts, lengths.largest_weight))
    chain.add(Narrow(shifts, *limits))
