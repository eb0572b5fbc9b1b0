"""A short strip on which `selftest` and `verify` compare a line with its twin."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.program import Flag, Scaling
from grainsort.program.scaling import ONE
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.scales import features_of
from grainsort.runtime.line.settings import LineOptions, Settings, check_model, settings_for
from grainsort.runtime.line.timing import CYCLES_PER_MS
from grainsort.runtime.model import Model
from grainsort.spec.line.bar import frame_cycles
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.pixels import HUES
from grainsort.spec.line.seams import SHAPE
from grainsort.spec.line.spots import CELLS, FOREIGN, LEAST_SHIFT
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.features import ALL_NAMES, STEPS
from grainsort.vision.stream.parting import SeamTable
from grainsort.vision.stream.pixels import FlatField
from grainsort.vision.stream.spots import ColourGrid, SpotTables

_LINES, _WIDTH, _CELL = 80, 64, 16
_MARKED = 0.03  # of the seam table's entries
_SPOTTED = 25  # percent of the objects
_DELAY_MS, _PULSE_MS = 0.4, 0.002  # the slowest engine judges the whole strip within this delay
_BAR_FRAMES = 6  # more, in which a bar books and shifts its pulses


def known_strip(seed: int) -> Bytes:
    """Ellipses of all shapes and colours, with a clump, a speck and objects on the border."""
    random = np.random.default_rng(seed)
    rgb = np.zeros((_LINES, _WIDTH, 3), np.uint8)
    for y, x in np.ndindex(_LINES // _CELL, _WIDTH // _CELL):
        centre = (x * _CELL + _CELL // 2, y * _CELL + _CELL // 2)
        axes, colour = random.integers(2, 7, 2).tolist(), random.integers(90, 220, 3).tolist()
        cv2.ellipse(rgb, centre, axes, random.uniform(0, 180), 0, 360, colour, cv2.FILLED)
    rgb[23:25, 24:40] = rgb[38:41, :8] = rgb[-8:, 40] = rgb[16, 48] = 200
    return rgb + random.integers(0, 30, rgb.shape, dtype=np.uint8)


def known_settings(model: Model, build: LineBuild, seed: int) -> Settings:
    """The scaling is fitted to the strip, whose objects would otherwise saturate every input."""
    check_model(model)
    random = np.random.default_rng(seed)
    flat = FlatField(
        *(random.integers(*ends, (_WIDTH, 3), np.int64) for ends in ((0, 9), (230, 280)))
    )
    edges = [_WIDTH * valve // build.valves for valve in range(build.valves + 1)]
    spans = tuple((first, max(first, end - 1)) for first, end in pairwise(edges))
    delay = _DELAY_MS + build.bar * _BAR_FRAMES * frame_cycles(build.valves) / CYCLES_PER_MS
    options = LineOptions(
        () if model.good else model.classes[::2], spans=spans, delay=delay, pulse=_PULSE_MS
    )
    colours = ColourTable.of(0, random.integers(195, 215, HUES * HUES))
    seams = random.random(SHAPE) < _MARKED
    seams[..., 0] = seams[0] = False  # so that the bare backing and most of each object stay
    cells = random.integers(FOREIGN, size=CELLS) + FOREIGN * (random.random(CELLS) < _MARKED)
    spots = SpotTables.of(random.random(SHAPE) < _MARKED, cells, ColourGrid(200, 180, LEAST_SHIFT))
    detection = Detection(colours, SeamTable.of(seams), 4, largest=150, longest=20, spots=spots)

    def scaled(centre: Floats, reach: Floats) -> Settings:
        settings = settings_for(
            replace(model, scaling=Scaling(centre, reach)), _WIDTH, options, flat
        )
        return replace(settings, detection=detection).wired(bar=build.bar)

    step = 1 / STEPS[[ALL_NAMES.index(name) for name in model.features]]
    coarse = scaled(2**15 * step, ONE * step)  # a code for each value of each feature
    records = TwinLine(coarse).run(known_strip(seed))
    features = features_of(coarse.model, records[~records.has(Flag.CLUMP)].codes)
    fine = scaled(features.mean(axis=0), 3 * features.std(axis=0) + step)
    # Limits that only some of the objects keep, so that both verdicts are checked.
    rules = replace(fine.rules, most_spots=int(np.percentile(records.spots, 100 - _SPOTTED)))
    if model.good:
        scores = TwinLine(fine).run(known_strip(seed)).results.scores
        rules = replace(rules, least_score=int(np.median(scores[:, 0])))
    return replace(fine, rules=rules)
