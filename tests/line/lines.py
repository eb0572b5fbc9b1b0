"""A model and strips for the line's tests, made without training."""

from dataclasses import replace
from functools import cache

import numpy as np

from benches.patterns import painted, scipy_objects
from grainsort.program import Datapath, Dense, Gate, Program, Scaling
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.spec.line.registers import Fault
from grainsort.vision.imaging import Imaging
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.features import NAMES
from programs import ints, model_of

EVERYTHING = Detection(smallest=1)
ALL = ("class 0", "class 1", "class 2")
TWIN_FAULTS = Fault.BLOCKED | Fault.REJECT_RATE | Fault.LIGHT


@cache
def line_model():
    """Takes every feature, out of order and so finely scaled that one wrong bit shows."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(NAMES))
    order = order[order != NAMES.index("grey_bin_09")]  # so a plain grey of 141 passes the gate
    centre = np.array([3000, 60, 30, 2000, 500, 150, 150, 150, *[0.1] * 15, 1.5])[order]
    reach = np.array([4000, 100, 60, 1000, 600, 16, 16, 16, *[0.12] * 15, 2])[order]
    weights = ints(rng.integers(-1, 2, (len(order), 3)))
    program = Program(ints([6] * len(order)), (Dense(weights, ints([0, 0, 0])),))
    gate = Gate(*(ints(np.full((3, len(order)), limit)) for limit in (-20_000, 20_000)))
    return replace(
        model_of(Datapath(program, gate)),
        features=tuple(NAMES[k] for k in order),
        imaging=Imaging(("stream", "histogram", "spots")),
        scaling=Scaling(centre, reach),
    )


def settings_of(width, detection=None, flat=None, **options):
    settings = settings_for(line_model(), width, LineOptions(**options), flat)
    return replace(settings, detection=detection or settings.detection)


def run_strip(line, rgb, lines=64):
    parts = [line.push(rgb[top : top + lines]) for top in range(0, len(rgb), lines)]
    return Records.joined([*parts, line.finish()])


def places_of(records):
    columns = records.last_line, records.left, records.right, records.height, records.area
    return np.column_stack(columns).tolist()


def scipy_places(mask):
    return [[y.max(), x.min(), x.max(), np.ptp(y) + 1, len(x)] for y, x in scipy_objects(mask)]


def same_as_twin(line, rgb):
    records, twin = run_strip(line, rgb), TwinLine(line.settings)
    expected = run_strip(twin, rgb, 23)
    assert len(records) == len(expected) > 0
    assert not records.differs_from(expected).any()
    for count in "lines", "specks", "judged", "ejected":
        assert getattr(line.state(), count) == getattr(twin.state(), count)
    assert line.state().faults & TWIN_FAULTS == twin.state().faults
    return records


def spots(shape, *boxes):
    mask = np.zeros(shape, bool)
    for top, left, rows, columns in boxes:
        mask[top : top + rows, left : left + columns] = True
    return painted(mask)


def idle(line, cycles):
    end = line.board.cycles + cycles
    while line.board.cycles < end:
        line.board.pause()
