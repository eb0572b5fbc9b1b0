"""An MLP is Dense, Narrow and, for logistic units, Lookup for each hidden layer; then Dense."""

import numpy as np

from grainsort.arrays import Floats
from grainsort.models.lowering.chain import Chain, WordLengths, table_bits
from grainsort.program import Lookup, Narrow, Program
from grainsort.program.floats import Mlp, logistic

_HEADROOM = 1.25  # over the largest sum seen


def lower_mlp(model: Mlp, units: Floats, lengths: WordLengths) -> tuple[Program, float]:
    chain, values = Chain(units, lengths.inputs), units
    for weights, bias in zip(model.weights[:-1], model.biases[:-1], strict=True):
        sums = values @ weights + bias
        if model.activation == "logistic":
            index_bits = min(lengths.table_index, table_bits(len(model.weights) - 1))
            _add_logistic_layer(chain, weights, sums, lengths, index_bits)
            values = logistic(sums)
        else:
            _add_relu_layer(chain, weights, sums, lengths)
            values = np.maximum(sums, 0)
    scores = values @ model.weights[-1] + model.biases[-1]
    layer, step = chain.scoring(model.weights[-1], scores, lengths.largest_weight)
    chain.add(layer)
    return chain.finish(step)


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
    step = np.ptp(curve) / top
    table = np.rint((curve - curve[0]) / step).astype(np.int64)
    chain.add(Lookup.elementwise(table, -half, sums.shape[1]))
    chain.steps = np.full(sums.shape[1], step)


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
