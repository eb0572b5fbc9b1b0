"""An ANFIS is a rescaling, Lookup for the memberships, rounds of Product and Narrow, and Dense."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.anfis import in_raw_units
from grainsort.models.lowering.chain import (
    MAX_ACTIVATION_BITS,
    MAX_WEIGHT_BITS,
    Chain,
    WordLengths,
    table_bits,
)
from grainsort.program import Dense, Lookup, Narrow, Product, Program
from grainsort.program.floats import Anfis
from grainsort.program.scaling import RANGE_BITS

_EXTRA_BITS = 4  # a rule's strength is a product of fractions, so it is mostly small


@dataclass(frozen=True, eq=False)
class _Factor:
    """Where a partial product's elements lie in the vector: an axis for each input it covers.

    The axis after the last input's is the consequent's: each input, then the constant 1.
    """

    axes: tuple[int, ...]
    places: Ints


def lower_anfis(model: Anfis, units: Floats, lengths: WordLengths) -> tuple[Program, float]:
    n_inputs, each = model.centres.shape
    index_bits = min(lengths.table_index, table_bits(n_inputs * each + 2))
    fraction = min(lengths.activations + _EXTRA_BITS, MAX_ACTIVATION_BITS)
    chain = Chain(units, min(lengths.inputs + _EXTRA_BITS, RANGE_BITS))
    zoomed = _zoom(chain, model, index_bits)
    chain.add(_memberships(zoomed, index_bits, fraction))
    factors = [_Factor((k,), k * each + np.arange(each)) for k in range(n_inputs)]
    factors.append(_Factor((n_inputs,), n_inputs * each + np.arange(n_inputs + 1)))
    while len(factors) > 1:
        factors = _multiply_pairs(chain, factors, fraction)
    places = factors[0].places.transpose(np.argsort(factors[0].axes)).ravel()
    weights = np.concatenate(list(zoomed.consequents))[places.argsort()]
    chain.steps = np.full(len(weights), 2.0**-fraction)
    layer, step = chain.scoring(weights, model.scores(units), lengths.largest_weight)
    chain.add(layer)
    return chain.finish(step)


def _zoom(chain: Chain, model: Anfis, index_bits: int) -> Anfis:
    """Spreads each input's `low` .. `high` over the tables. Returns the model in those terms."""
    half = 1 << (index_bits - 1)
    centre, reach = (model.high + model.low) / 2, (model.high - model.low) / 2
    gains = chain.steps * half / reach
    shifts = np.maximum(np.floor(np.log2(((1 << MAX_WEIGHT_BITS - 1) - 1) / gains)), 0)
    weights = np.rint(gains * 2**shifts)
    bias = np.rint(weights * (0.5 - centre / chain.steps))
    chain.add(Dense(np.diag(weights).astype(np.int64), bias.astype(np.int64)))
    chain.add(Narrow(shifts.astype(np.int64), -half, half - 1))
    return in_raw_units(model, -centre / reach, 1 / reach)


def _memberships(model: Anfis, index_bits: int, fraction: int) -> Lookup:
    """Every membership, then every input, then 1; all with `fraction` fraction bits."""
    n_inputs, each = model.centres.shape
    half = 1 << (index_bits - 1)
    units = (np.arange(-half, half) + 0.5) / half
    grades = model.memberships(np.repeat(units[:, None], n_inputs, axis=1)).reshape(len(units), -1)
    tables = np.rint(np.vstack([grades.T, units, np.ones_like(units)]) * 2**fraction)
    inputs, n_grades = np.arange(n_inputs), n_inputs * each
    sources = np.concatenate([np.repeat(inputs, each), inputs, [0]])
    choices = np.concatenate([np.arange(n_grades), np.full(n_inputs, n_grades), [n_grades + 1]])
    return Lookup(tables.astype(np.int64), -half, sources, choices)


def _multiply_pairs(chain: Chain, factors: list[_Factor], fraction: int) -> list[_Factor]:
    """One round. The vector's last element is 1, by which an unpaired factor is carried on."""
    one = _Factor((), np.array(len(chain.bounds) - 1))
    queue = sorted(factors, key=lambda factor: factor.places.size)
    queue += [one] * (len(queue) % 2)
    lefts: list[int] = []
    rights: list[int] = []
    products = []
    for a, b in zip(queue[::2], queue[1::2], strict=True):
        places = len(lefts) + np.arange(a.places.size * b.places.size)
        products.append(_Factor(a.axes + b.axes, places.reshape(a.places.shape + b.places.shape)))
        lefts += np.repeat(a.places, b.places.size).tolist()
        rights += np.tile(b.places.ravel(), a.places.size).tolist()
    carried = [int(one.places)] * (len(products) > 2)
    chain.add(Product(np.array(lefts + carried), np.array(rights + carried)))
    chain.add(Narrow(np.full(len(chain.bounds), fraction), -(1 << fraction), 1 << fraction))
    return products
