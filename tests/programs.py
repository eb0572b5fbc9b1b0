"""Integer programs and models for tests, made without training."""

import numpy as np
from hypothesis import strategies as st

from grainsort.program import (
    Datapath,
    Dense,
    Ellipsoids,
    Gate,
    Lookup,
    Maximum,
    Narrow,
    Product,
    Program,
    Scaling,
)
from grainsort.program.activations import logistic
from grainsort.program.floats import Mlp
from grainsort.runtime import Model
from grainsort.runtime.record import TrainingRecord


def ints(values):
    return np.array(values, dtype=np.int64)


def random_mlp(inputs, hidden, classes, seed=0):
    """8-bit inputs and weights around a 256-entry sigmoid."""
    rng = np.random.default_rng(seed)
    table = ints(np.minimum(255, np.round(256 * logistic(np.arange(-128, 128) / 16))))
    second = ints(rng.integers(-100, 100, (hidden, classes)))
    operations = (
        Dense(ints(rng.integers(-60, 60, (inputs, hidden))), ints(rng.integers(-999, 999, hidden))),
        Narrow(ints([6] * hidden), -128, 127),
        Lookup.elementwise(table, -128, hidden),
        Dense(second, -128 * second.sum(axis=0)),
    )
    return Program(ints([8] * inputs), operations)


def with_gate(program, seed=0):
    rng = np.random.default_rng(seed)
    shape = (program.n_classes, program.n_inputs)
    low, high = ints(rng.integers(-6000, -3000, shape)), ints(rng.integers(3000, 6000, shape))
    tolerance = seed % min(2, program.n_inputs)
    ellipsoids = random_ellipsoids(*shape, 6 - seed // 2 % 6, rng) if seed % 4 in (1, 2) else None
    return Datapath(program, Gate(low, high, tolerance, ellipsoids))


def random_ellipsoids(classes, features, axes, rng):
    """About half of all codes within 2,000 of zero lie outside. Few weights are large."""
    shape, shifts = (classes, features), rng.integers(3, 7, (classes, features))
    spread = 2.0 ** shifts[..., None] / 4.5 / (features * axes) ** 0.5
    weights = np.rint(spread * rng.standard_t(4, (*shape, axes))).clip(-64, 63)
    return Ellipsoids(ints(rng.integers(-300, 300, shape)), ints(shifts), ints(weights))


def with_ellipsoids(features, classes, axes):
    """Wide boxes, so that the ellipsoids decide."""
    rng, box = np.random.default_rng(0), ints(np.full((classes, features), 30_000))
    ellipsoids = random_ellipsoids(classes, features, axes, rng)
    return Datapath(random_mlp(features, 2, classes), Gate(-box, box, ellipsoids=ellipsoids))


def near_the_surface(datapath):
    from grainsort.sim.stimulus import stimulus  # the board's tests have no simulator

    near = np.random.default_rng(0).integers(-2000, 2000, (3000, datapath.program.n_inputs))
    assert 0.1 < datapath.run(near).unknown.mean() < 0.9
    return np.concatenate([near, stimulus(datapath, near, 2000, seed=0)])


def model_of(datapath):
    """A model whose raw features are its scaled ones. Its float model is not its program."""
    k, n = datapath.gate.low.shape
    confusion = ints(np.eye(k) * 50 + 1)
    statistics = -np.ones(n), np.ones(n), np.zeros((k, n)), np.ones((k, n))
    return Model(
        classes=tuple(f"class {c}" for c in range(k)),
        features=tuple(f"x{f}" for f in range(n)),
        imaging=None,
        scaling=Scaling(np.zeros(n), np.ones(n)),
        float_model=Mlp((np.eye(n, k),), (np.zeros(k),), "relu"),
        datapath=datapath,
        score_step=1.0,
        training=TrainingRecord("for tests", 0, *statistics, confusion, confusion * 0, 0.9),
    )


def _operation(draw, rng, operand):
    size, outputs = len(operand), draw(st.integers(2, 6))
    kinds = ["narrow", "maximum"] + ["dense"] * 2 * (operand.bits <= 18)
    kinds += ["product"] * (operand.bits <= 14) + ["lookup"] * 2 * (operand.bits <= 8)
    match draw(st.sampled_from(kinds)):
        case "dense":
            limit = draw(st.sampled_from([1, 4, 127, 511]))
            weights = rng.integers(-limit, limit + 1, (size, outputs))
            weights *= rng.random(weights.shape) < draw(st.sampled_from([1, 0.5]))
            return Dense(ints(weights), ints(rng.integers(-8 * limit, 8 * limit, outputs)))
        case "narrow":
            low, high = draw(st.sampled_from([(-128, 127), (0, 15), (-5, 20), (3, 100), (-1, 0)]))
            most = max(1, operand.bits - 2)
            return Narrow(ints(rng.integers(max(0, most - 7), most, size)), low, high)
        case "lookup":
            first, last = min(operand.low), max(operand.high)
            tables = ints(rng.integers(-300, 300, (2, last - first + 1)))
            sources, choices = rng.integers(0, size, outputs), rng.integers(0, 2, outputs)
            return Lookup(tables, first, ints(sources), ints(choices))
        case "product":
            return Product(*ints(rng.integers(0, size, (2, outputs))))
    if size < 3:
        return Maximum(ints([1] * size))
    first = draw(st.integers(1, size - 1))
    return Maximum(ints([first, size - first]))


@st.composite
def programs(draw):
    """Chains of every operation, with operands that fit a DSP."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    program = Program(ints(draw(st.lists(st.integers(1, 13), min_size=2, max_size=7))), ())
    for _ in range(draw(st.integers(1, 5))):
        operation = _operation(draw, rng, program.bounds[-1])
        program = Program(program.input_bits, (*program.operations, operation))
    return program
