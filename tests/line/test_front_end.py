"""The colour table, parting, light tracking and reject rate in the RTL, against the twin."""

from dataclasses import replace

import numpy as np
import pytest

from benches.patterns import painted
from grainsort.program import Flag
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.scales import LightTarget
from grainsort.spec.line import light
from grainsort.spec.line.pixels import HUES
from grainsort.spec.line.registers import RATE_OBJECTS, Fault, LineRegister
from grainsort.spec.line.seams import ENTRIES
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.parting import SeamTable
from line.lines import line_model, run_strip, same_as_twin, settings_of

ALL = ("class 0", "class 1", "class 2")


def patchy(rng, rows, columns):
    """Patches of any colour, with noise, on a dark backing."""
    patches = rng.integers(0, 256, (rows // 3 + 1, columns // 3 + 1, 3))
    patches *= rng.random((*patches.shape[:2], 1)) < 0.4
    rgb = patches.repeat(3, 0).repeat(3, 1)[:rows, :columns]
    return (rgb + rng.integers(-12, 13, rgb.shape)).clip(0, 255).astype(np.uint8)


def dots(rows, grey):
    """Three objects of 4 by 4 pixels in every six lines."""
    y, x = np.indices((rows, 20))
    return np.repeat((((y % 6 > 1) & (x % 6 > 1)) * grey)[..., None], 3, axis=2).astype(np.uint8)


@pytest.mark.parametrize(
    ("seed", "width", "columns", "aspect"),
    [(0, 64, None, 1.0), (1, 47, (5, 40), 2.7), (2, 4, None, 0.4), (3, 30, (0, 12), 0.8)],
)
def test_any_tables_give_the_twins_records(opened, seed, width, columns, aspect):
    rng = np.random.default_rng(seed)
    low, rest = rng.integers(0, 3, HUES**2) ** 8, rng.integers(150, 240, HUES**2)
    colours = ColourTable.of(low * (rng.random(HUES**2) < 0.1), rest, shift=3 - seed)
    detection = Detection(colours, SeamTable.of(rng.random(ENTRIES) < 0.12), smallest=1)
    options = {"columns": columns, "aspect": aspect, "line_rate": 100_000}
    settings = settings_of(width, detection, delay=2, **options)
    rgb = patchy(rng, 150, width)
    records = same_as_twin(opened(settings), rgb)
    uncut = run_strip(TwinLine(replace(settings, detection=Detection(colours, smallest=1))), rgb)
    assert len(records) != len(uncut)


def test_specks_are_ejected_only_when_asked_for(opened):
    mask = np.zeros((30, 40), bool)
    mask[2:10, 2:10] = mask[4:7, 20:23] = mask[20, 30] = True
    keep = {"keep": ("unknown", "doubtful"), "delay": 0.3}
    assert same_as_twin(
        opened(settings_of(40, Detection(), **keep)), painted(mask)
    ).area.tolist() == [64]
    line = opened(settings_of(40, Detection(), reject=("speck",), **keep))
    records = same_as_twin(line, painted(mask))
    assert records.area.tolist() == [9, 64] and records.eject.tolist() == [True, False]
    assert records.has(Flag.UNKNOWN)[0] and line.state().specks == 1


@pytest.mark.parametrize(("grey", "gain"), [(141, 1.035), (151, 0.967), (60, None)])
def test_the_gain_follows_the_lamp_as_the_twins_does(opened, grey, gain):
    green = line_model().features.index("stream_green")
    settings = settings_of(20, Detection(smallest=1), delay=0.3, reject_band=(0, 1))
    line = opened(replace(settings, light=LightTarget(green, np.full(3, -1024))))  # 146
    records = same_as_twin(line, dots(12 * light.PERIOD, grey))
    found = line.shell[LineRegister.LIGHT_GAIN] / light.ONE
    if gain:
        assert found == pytest.approx(gain, abs=0.02) and found != 1
    else:  # all are unknown, so none votes
        assert records.has(Flag.UNKNOWN).all() and found == 1


@pytest.mark.parametrize(
    ("reject", "band", "is_fault"),
    [(ALL, (0, 0.5), True), (ALL, (0, 1), False), ((), (0.01, 0.5), True), ((), (0, 0.5), False)],
)
def test_a_reject_rate_outside_its_band_drops_healthy(opened, reject, band, is_fault):
    options = {"reject": reject, "reject_band": band, "keep": ("unknown", "doubtful", "border")}
    line = opened(settings_of(20, Detection(smallest=1), delay=0.3, pulse=0.0004, **options))
    same_as_twin(line, dots(2 * RATE_OBJECTS + 12, 150))
    assert line.state().faults == Fault.REJECT_RATE * is_fault
    assert line.state().healthy != is_fault
