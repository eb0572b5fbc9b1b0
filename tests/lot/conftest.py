from dataclasses import replace

import numpy as np
import pytest

from grainsort.data.csv_text import csv_text
from grainsort.program import Datapath, Dense, Gate, Program
from programs import ints, model_of

MEANS = np.array([[0.4, 0, 0.1, 0], [0, 0.4, 0.1, 0]])
DEVIATION = 0.05


@pytest.fixture(scope="session")
def model():
    """Vitreous where x0 exceeds x1; unknown beyond five deviations of that class."""
    program = Program(ints([13] * 4), (Dense(ints(np.eye(4, 2)), ints([0, 0])),))
    low, high = (ints(4096 * (MEANS + side * 5 * DEVIATION)) for side in (-1, 1))
    plain = model_of(Datapath(program, Gate(low, high)))
    training = replace(
        plain.training,
        class_means=MEANS,
        class_deviations=np.full((2, 4), DEVIATION),
        confusion=ints([[2000, 0], [0, 2000]]),
    )
    return replace(plain, classes=("vitreous", "starchy"), training=training)


@pytest.fixture
def model_file(model, tmp_path):
    model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.fixture
def table(tmp_path):
    """Writes a labelled table of so many kernels of each class, then of stones."""

    def write(vitreous, starchy, stones=0, shift=0.0):
        counts = vitreous, starchy, stones
        rows = np.repeat([*MEANS, [0.5, 0.1, -2, 0.7]], counts, axis=0) + shift
        rows += np.random.default_rng(0).normal(0, DEVIATION, rows.shape)
        labels = np.repeat(["Vitreous", "starchy", "stone"], counts)
        cells = ([*row, label] for row, label in zip(rows.tolist(), labels, strict=True))
        (tmp_path / "lot.csv").write_text(csv_text(["x0", "x1", "x2", "x3", "class"], cells))
        return tmp_path / "lot.csv"

    return write
