"""The integer networks on which grainsort and its peers are compared.

Each has 8-bit inputs and weights, sums cut to 8 bits, a 256-entry sigmoid and a linear last layer.
7-3-3 was trained on the UCI seeds table; the others have seeded random weights.
"""

from dataclasses import dataclass

import numpy as np

from grainsort.program import Datapath, Dense, Ellipsoids, Gate, Lookup, Narrow, Program, Scaling
from grainsort.program.activations import logistic
from grainsort.program.ellipsoids import MAX_AXES
from grainsort.program.floats import Mlp
from grainsort.runtime import Model
from grainsort.runtime.record import TrainingRecord

SIGMOID = np.minimum(255, np.round(256 * logistic(np.arange(-128, 128) / 16))).astype(np.int64)


@dataclass(frozen=True)
class Network:
    w1: np.ndarray
    b1: np.ndarray
    shift: int
    w2: np.ndarray
    b2: np.ndarray

    def program(self) -> Program:
        inputs, hidden = self.w1.shape
        w2, b2 = self.w2, self.b2
        if len(b2) == 1:  # a sign test is a contest against a score of zero
            w2, b2 = np.column_stack([0 * w2, w2]), np.append(0, b2)
        operations = (
            Dense(self.w1, self.b1),
            Narrow(np.full(hidden, self.shift), -128, 127),
            Lookup.elementwise(SIGMOID, -128, hidden),
            Dense(w2, b2),
        )
        return Program(np.full(inputs, 8), operations)


def _rounded(values, fraction_bits):
    return np.round(values * 2.0**fraction_bits).astype(np.int64)


def random_network(inputs, hidden, outputs) -> Network:
    rng = np.random.default_rng(0)
    w1 = rng.normal(0, 4 / inputs**0.5, (inputs, hidden))
    w2 = rng.normal(0, 4 / hidden**0.5, (hidden, outputs))
    b1 = rng.normal(0, 1, hidden)
    bits1, bits2 = (int(np.floor(np.log2(127 / np.abs(w).max()))) for w in (w1, w2))
    w1, b1, w2, shift = _rounded(w1, bits1), _rounded(b1, bits1 + 7), _rounded(w2, bits2), bits1 + 3
    x = rng.integers(-128, 128, (10_000, inputs))
    sums = SIGMOID[np.clip((x @ w1 + b1) >> shift, -128, 127) + 128] @ w2
    return Network(w1, b1, shift, w2, -_rounded(np.median(sums, axis=0), 0))


def model_of(network, ellipsoids=True) -> Model:
    """With seeded random scaling, and a random gate of the size that training makes."""
    program, rng = network.program(), np.random.default_rng(0)
    k, n = program.n_classes, program.n_inputs
    boxes = rng.integers(-4300, -3900, (k, n)), rng.integers(3900, 4300, (k, n))
    weights = np.rint(rng.normal(0, 4 / n**0.5, (k, n, MAX_AXES))).astype(np.int64)
    shapes = Ellipsoids(rng.integers(-300, 300, (k, n)), rng.integers(5, 7, (k, n)), weights)
    gate = Gate(*boxes, ellipsoids=shapes if ellipsoids else None)
    scaling = Scaling(rng.uniform(1, 100, n), rng.uniform(0.1, 10, n))
    # The C reads neither the float model nor the training record.
    blank, counts = np.zeros((k, n)), np.eye(k, dtype=np.int64)
    record = TrainingRecord("", 0, blank[0], blank[0], blank, blank, counts, 0 * counts, 0.0)
    names = (tuple(map(str, range(size))) for size in (k, n))
    unused = Mlp((blank.T,), (blank[:, 0],), "relu")
    return Model(*names, None, scaling, unused, Datapath(program, gate), 1.0, record)


_SEEDS_W1 = [
    [9, 9, 4, -6, 8, -17, 27],
    [35, 41, -7, 53, 12, -3, -66],
    [26, 28, -9, -59, -1, 24, 46],
]
NETWORKS = {
    "7-3-3": Network(
        np.array(_SEEDS_W1).T,
        np.array([600, 5593, 707]),
        6,
        np.array([[-12, 30, -19], [72, 12, -83], [-73, 63, 10]]),
        np.array([-2669, -14053, 16024]),
    ),
    "21-4-1": random_network(21, 4, 1),
    "15-10-2": random_network(15, 10, 2),
    "100-51-3": random_network(100, 51, 3),
}
