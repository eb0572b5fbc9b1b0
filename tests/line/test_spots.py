"""Spot pixels and rarity: the twin against their definition, and the RTL against the twin."""

from dataclasses import replace

import numpy as np
import pytest

from grainsort.program import Flag
from grainsort.runtime.line.devices import TwinLine
from grainsort.spec.line.seams import ENTRIES
from grainsort.spec.line.spots import CELLS, FOREIGN, MAX_SPOTS, REACH
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.parting import SeamTable
from grainsort.vision.stream.spots import ColourGrid, SpotTables
from line.lines import run_strip, same_as_twin, settings_of
from line.test_front_end import patchy

KEEP_ALL = "unknown", "clump", "border", "doubtful"


def with_rules(settings, **changes):
    return replace(settings, rules=replace(settings.rules, **changes))


def test_a_marked_pixel_outside_the_mask_counts_for_the_next_one_within_reach():
    mask, entries = np.zeros((3, 20), bool), np.zeros((3, 20), np.uint16)
    mask[0, [10, 11]] = mask[1, 0] = mask[2, REACH + 1] = True
    entries[0, [3, 8, 10, 19]] = entries[2, 0] = 1
    tables = SpotTables.of(np.arange(ENTRIES) == 1, np.full(CELLS, 2), ColourGrid())
    channels = tables.channels(np.zeros((3, 20, 3), np.uint8), mask, entries, np.ones(20, bool))
    assert channels.tolist() == [[3, 2], [0, 2], [0, 2], [0, 2]]


@pytest.mark.parametrize(
    ("width", "columns", "grid"),
    [(64, None, (190, 200, 2)), (47, (5, 40), (0, 511, 4)), (5, None, (130, 77, 3))],
)
def test_any_tables_give_the_twins_records(opened, width, columns, grid):
    rng = np.random.default_rng(width)
    cells = rng.integers(FOREIGN, size=CELLS) + FOREIGN * (rng.random(CELLS) < 0.1)
    spots = SpotTables.of(rng.random(ENTRIES) < 0.3, cells, ColourGrid(*grid))
    detection = Detection(seams=SeamTable.of(rng.random(ENTRIES) < 0.05), smallest=1, spots=spots)
    options = {"columns": columns, "line_rate": 100_000, "keep": KEEP_ALL}
    settings = with_rules(settings_of(width, detection, delay=2, **options), most_spots=6)
    records = same_as_twin(opened(settings), patchy(rng, 150, width))
    assert records.eject.tolist() == (records.spots > 6).tolist()
    assert 0 < records.eject.sum() < len(records)


def test_a_kept_clump_is_ejected_for_its_spots_and_the_count_never_wraps(opened):
    rgb = np.zeros((50, 130, 3), np.uint8)
    rgb[2:48, 2:20] = rgb[2:48, 30:48] = 200
    rgb[10:13, 35:38] = rgb[2:48, 60:105] = red = 200, 60, 60  # 9 pixels, and 2,070
    cells = FOREIGN * (np.arange(CELLS) == ColourGrid().cells(np.array(red, np.uint8)))
    detection = Detection(
        largest=100, spots=SpotTables.of(np.zeros(ENTRIES, bool), cells, ColourGrid())
    )
    settings = with_rules(settings_of(130, detection, keep=KEEP_ALL, delay=0.5), most_spots=8)
    records = same_as_twin(opened(settings), rgb)
    assert records.has(Flag.CLUMP).all()
    assert records.spots.tolist() == [0, 9, MAX_SPOTS]
    assert records.eject.tolist() == [False, True, True]


def test_the_least_score_replaces_the_gate_and_changes_while_the_line_runs(opened):
    rgb = np.pad(patchy(np.random.default_rng(0), 90, 40), ((10, 10), (0, 0), (0, 0)))
    settings = settings_of(40, Detection(smallest=1), keep=KEEP_ALL[1:], line_rate=100_000, delay=2)
    gated = run_strip(TwinLine(settings), rgb).results
    low, high = np.percentile(gated.scores[:, 0], [30, 70]).astype(int).tolist()
    line = opened(with_rules(settings, least_score=low))
    assert (same_as_twin(line, rgb).results.unknown == (gated.scores[:, 0] < low)).all()
    line.set_least_score(high)
    assert (run_strip(line, rgb).results.unknown == (gated.scores[:, 0] < high)).all()
    assert low < high and (gated.unknown != (gated.scores[:, 0] < high)).any()
