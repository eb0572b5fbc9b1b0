"""Kernels with which a core is tried before it gets real ones."""

import numpy as np

from grainsort.arrays import Ints
from grainsort.program import Datapath
from grainsort.program.scaling import CODE_MAX, CODE_MIN, ONE


def known_kernels(datapath: Datapath) -> Ints:
    """Eight rows of codes: both extremes, the centres of two boxes, and four within range."""
    gate, n_features = datapath.gate, datapath.program.n_inputs
    extremes = np.repeat([[CODE_MIN], [CODE_MAX]], n_features, axis=1)
    centres = (gate.low + gate.high)[[0, -1]] // 2
    scattered = np.random.default_rng(0).integers(-ONE, ONE, (4, n_features))
    return np.vstack([extremes, centres, scattered]).astype(np.int64)
