from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benches.patterns import hard_masks, painted, scipy_objects, stacked
from grainsort.program import Flag, Scaling
from grainsort.program.scaling import ONE
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.scales import Scales
from grainsort.vision.features import histogram
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.features import NAMES, STEPS, in_units, raw_features
from grainsort.vision.stream.objects import sums_of
from line.lines import line_model, places_of, run_strip, scipy_places, settings_of

EVERYTHING = Detection(smallest=1)


@pytest.mark.parametrize("lines", [1, 5, 1000])
def test_hard_patterns_equal_scipy_however_the_strip_is_cut(lines):
    mask = stacked(list(hard_masks(14, 40).values()))
    records = run_strip(TwinLine(settings_of(40, EVERYTHING)), painted(mask), lines)
    assert places_of(records) == scipy_places(mask)


@given(st.integers(0, 10**6), st.integers(4, 30), st.integers(1, 9), st.floats(0.05, 0.7))
def test_sums_survive_any_cut(seed, width, lines, share):
    mask = np.random.default_rng(seed).random((25, width)) < share
    rgb, settings = painted(mask, seed), settings_of(width, EVERYTHING)
    records = run_strip(TwinLine(settings), rgb, lines)
    assert places_of(records) == scipy_places(mask)
    for codes, pixels in zip(records.codes, scipy_objects(mask), strict=True):
        own = np.zeros_like(mask)
        own[pixels] = True
        assert (settings.scales.codes(raw_features(sums_of(rgb, own))) == codes).all()


def ellipse(angle):
    y, x = np.indices((160, 160)) - 80
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return (along / 60) ** 2 + (across / 20) ** 2 <= 1


@pytest.mark.parametrize("angle", [0, 0.4, 1.1, 2.5])
def test_features_are_the_true_ones_at_any_angle(angle):
    mask = ellipse(angle)
    rgb = painted(mask)
    area, length, width, variance, _, *rest, _ = in_units(raw_features(sums_of(rgb, mask)))[0]
    assert area == mask.sum()
    assert (length, width) == pytest.approx((120, 40), rel=0.01)
    assert variance == pytest.approx((rgb[mask] @ [0.299, 0.587, 0.114]).var(), rel=0.01)
    assert rest[:3] == pytest.approx(rgb[mask].mean(axis=0), abs=1 / 256)
    assert sum(rest[3:]) == pytest.approx(1, abs=0.001)
    assert NAMES[8:-1] == histogram.NAMES


def test_position_mirroring_and_quarter_turns_change_no_bit():
    mask = ellipse(0.4)
    rgb = painted(mask)
    far = [np.pad(a, [(700, 0), (1800, 0), (0, 0)][: a.ndim]) for a in (rgb, mask)]
    views = [(rgb, mask), far, (rgb[::-1], mask[::-1]), (np.rot90(rgb), np.rot90(mask))]
    assert len({raw_features(sums_of(*view)).tobytes() for view in views}) == 1


def test_specks_clumps_and_cut_objects_are_told_apart():
    mask = np.zeros((60, 60), bool)
    mask[0:4, 10:14] = mask[10:14, 0:4] = mask[16:20, 56:] = mask[56:, 30:34] = True
    mask[22:26, 10:14] = mask[22, 20] = mask[30:40, 10:20] = mask[45, 10:30] = True
    line = TwinLine(settings_of(60, Detection(smallest=4, largest=50, longest=12)))
    flags = run_strip(line, painted(mask)).results.flags & (Flag.CLUMP | Flag.BORDER)
    assert flags.tolist() == [*[Flag.BORDER] * 3, 0, Flag.CLUMP, Flag.CLUMP, Flag.BORDER]
    assert line.state().specks == 1


@given(st.floats(0.01, 0.99), st.floats(1e-4, 1))
def test_integer_scales_are_within_a_code_of_the_float_scaling(centre, reach):
    model = line_model()
    steps = STEPS[[NAMES.index(name) for name in model.features]]
    scaling = Scaling(centre * 65535 / steps, reach * 65535 / steps)
    raw = np.repeat(np.arange(0, 65536, 7)[:, None], len(NAMES), axis=1)
    codes = Scales.of(replace(model, scaling=scaling)).codes(raw)
    exact = scaling.codes(raw[:, : len(steps)] / steps)
    assert np.abs(codes - exact)[np.abs(exact) <= ONE].max(initial=0) <= 1
    assert (np.diff(codes, axis=0) >= 0).all()
