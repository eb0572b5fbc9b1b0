"""What becomes of each kernel, on strips whose objects and verdicts are written out here."""

from dataclasses import replace

import numpy as np
import pytest

from grainsort.program import Flag, Results
from grainsort.runtime.line.devices import State, TwinLine
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.snapshot import Totals
from grainsort.sim.chute.machine import Machine
from grainsort.sim.chute.separation import Separation
from grainsort.vision.synthetic import BeltChunk, Placed
from line.lines import settings_of

SETTINGS = settings_of(128, valves=4, line_rate=20_000, pulse=1, delay=9.5)  # pulses of 20 lines


def kernel(label, left, top, right, bottom):
    area = (right - left) * (bottom - top)
    return Placed(label, label, left, top, area, left, top, right, bottom)


def machine_of(kernels, *objects):
    """Each object is its box, whether it is ejected, and its flags."""
    left, top, right, bottom, eject, flags = np.array(objects, np.int64).reshape(-1, 6).T
    zeros = np.zeros((len(left), len(SETTINGS.model.features)), np.int64)
    results = Results(zeros[:, 0], zeros[:, :3], zeros[:, 0], flags)
    place = bottom - 1, left, right - 1, bottom - top, (right - left) * (bottom - top)
    records = Records(results, *place, zeros, eject > 0, eject < 0, 0 * eject)
    machine = Machine(TwinLine(SETTINGS), {"bad"})
    last = Totals(SETTINGS).snapshot(State(lines=1000), running=False)
    machine(BeltChunk(0, np.zeros((1, 128, 3), np.uint8), tuple(kernels)), records, last)
    machine(None, Records.none(SETTINGS.model), last)
    return machine


LEFT, RIGHT, BOTH = (10, 10, 30, 30), (30, 10, 50, 30), (10, 10, 50, 30)
HALVES = (10, 10, 20, 30), (21, 10, 30, 30)
MOST_AND_TIP = (10, 10, 25, 30), (26, 10, 30, 30)


@pytest.mark.parametrize(
    ("labels", "objects", "lost", "removed", "singly"),
    [
        ("good bad", [(*LEFT, 0, 0), (*RIGHT, 1, 0)], 0, 1, 2),
        ("good bad", [(*BOTH, 1, Flag.CLUMP)], 1, 1, 0),
        ("good bad", [(*BOTH, 0, 0)], 0, 0, 0),
        ("good bad", [(*LEFT, 1, 0)], 1, 0, 1),  # the defect was never seen
        ("good bad", [], 0, 0, 0),
        ("good", [(*HALVES[0], 1, 0), (*HALVES[1], 0, 0)], 1, 0, 0),
        ("bad", [(*HALVES[0], 1, 0), (*HALVES[1], 0, 0)], 0, 0, 0),
        ("bad", [(*HALVES[0], 1, 0), (*HALVES[1], 1, 0)], 0, 1, 0),
        ("good", [(*MOST_AND_TIP[0], 0, 0), (*MOST_AND_TIP[1], 1, 0)], 1, 0, 1),
    ],
)
def test_any_doubt_counts_against_the_line(labels, objects, lost, removed, singly):
    kernels = [
        kernel(label, *box) for label, box in zip(labels.split(), (LEFT, RIGHT), strict=False)
    ]
    machine = machine_of(kernels, *objects)
    found = machine.before_jets()
    assert (found.good_ejected, found.bad_ejected) == (lost, removed)
    assert machine.pairing.singly.sum() == singly


def test_a_jet_takes_every_kernel_whose_middle_half_it_meets():
    target = 40, 100, 56, 121  # under columns 32 to 63; the pulse covers lines 100 to 120
    boxes = {
        target: True,
        (17, 100, 41, 120): True,  # its middle half ends at column 35
        (12, 100, 36, 120): False,
        (58, 100, 78, 120): True,  # begins at column 63
        (59, 100, 79, 120): False,
        (40, 114, 56, 134): True,  # begins at line 119
        (40, 116, 56, 136): False,
        (40, 86, 56, 106): True,
        (40, 84, 56, 104): False,
    }
    machine = machine_of([kernel("good", *box) for box in boxes], (*target, 1, 0))
    assert machine.thrown().tolist() == list(boxes.values())


def test_a_verdict_after_the_time_of_its_pulse_removes_nothing():
    long = 40, 10, 56, 500
    machine = machine_of([kernel("bad", *long)], (*long, 1, 0))
    assert (machine.before_jets().removed, machine.with_jets().removed) == (1, 0)


def test_intervals_count_a_kernel_once_however_often_it_is_laid():
    found = Separation("", good=950, bad=50, good_ejected=38, bad_ejected=50)
    assert found.figures() == {
        "removed": 1,
        "good_lost": 0.04,
        "purity": 1,
        "reject_ratio": 50 / 38,
    }
    again = replace(found, good=9500, bad=500, good_ejected=380, bad_ejected=500)
    few, many = found.intervals(100, 20), found.intervals(900, 50)
    assert few["removed"] == pytest.approx((0.839, 1), abs=1e-3)  # Wilson's, for 20 of 20
    for name, value in found.figures().items():
        assert again.intervals(100, 20)[name] == pytest.approx(few[name])
        assert few[name][0] < many[name][0] <= value <= many[name][1] <= few[name][1]
