"""Ranges and Programs for a network that was quantised before it came."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from grainsort.arrays import Floats
from grainsort.backends.engine.image import fits
from grainsort.models.lowering import WordLengths, lower
from grainsort.models.lowering.chain import Thrift
from grainsort.models.quantisation import Quantised
from grainsort.program import Datapath, Gate, Program, Scaling
from grainsort.program.activations import Steps
from grainsort.program.floats import Mlp, Network
from grainsort.program.scaling import ONE
from grainsort.training.importing.network import ImportedNetwork


def on_the_grid(network: ImportedNetwork, wide: Scaling) -> Scaling:
    """Ranges in which a step of the network's inputs is a power of two of codes."""
    first, factors = network.activations[0], network.factors(0)
    if factors is None or not isinstance(first, Steps) or first.high - first.low >= 2 * ONE:
        # Features that lie on a binary grid get the middle of a code, and so stay exact.
        code = _power_of_two(wide.reach) / ONE
        return Scaling((np.rint(wide.centre / code) - 0.5) * code, code * ONE)
    # The inputs are quantised. Cover all their steps, and let each step begin where a code does.
    edge = (first.low + first.high + 1) // 2 - 0.5 * (first.rounding == "even")
    centre = (edge - network.biases[0]) / factors
    seen = (np.abs(wide.centre - centre) + wide.reach) * np.abs(factors)
    steps = _power_of_two(np.maximum(seen, (first.high - first.low + 1) / 2))
    return Scaling(centre, np.minimum(steps, ONE) / np.abs(factors))


def _power_of_two(values: Floats) -> Floats:
    return 2 ** np.ceil(np.log2(values))


def keeping_integers(model: Mlp | Network, probes: Floats, bits: int) -> Iterator[Quantised]:
    """The exact Program. Before it, a thriftier one, if only that fits the engine."""
    made = (lower(model, probes, replace(WordLengths.of(bits), thrift=each)) for each in Thrift)
    programs = [exact := next(made)]
    if not _fits_engine(exact[0]):
        programs[:0] = islice((each for each in made if _fits_engine(each[0])), 1)
    codes = Scaling(np.zeros(probes.shape[1]), np.ones(probes.shape[1])).codes(probes)
    wanted = model.scores(probes).argmax(axis=1)
    for program, step in programs:
        best = program.scores(program.inputs_of(codes)).argmax(axis=1)
        yield Quantised(program, step, bits, float(np.mean(best == wanted)))


def _fits_engine(program: Program) -> bool:
    return fits(Datapath(program, Gate.open(program.n_classes, program.n_inputs)))
