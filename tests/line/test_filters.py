"""Learned filters with random weights: the definition, the twin and the RTL."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grainsort.bench.onnx_filters import filter_methods
from grainsort.errors import DeviceError, InputError
from grainsort.hdl.building import build
from grainsort.hdl.design import Design
from grainsort.program import Datapath, Dense, Gate, Narrow, Program, Scaling
from grainsort.runtime import Model
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.sim.devices import open_board
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.filters import PIXEL, FilterLayer, Filters
from grainsort.vision.imaging import Imaging
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.features import ALL_NAMES, NAMES
from grainsort.vision.stream.filters import cells_of, filter_inputs
from grainsort.vision.stream.finder import Finder
from grainsort.vision.stream.learning.patches import Patch
from grainsort.vision.stream.measuring import find_objects, window_of
from grainsort.vision.stream.objects import FIRST_LEARNED, Objects
from line.lines import run_strip, same_as_twin
from programs import ints, model_of

AS_TRAINED = (1, 1, 3), (3, 2, 2), (3, 2, 2), (3, 1, 2), (1, 1, 11)
DETECTION = Detection(smallest=1)


def blots(rows, width, seed):
    """Objects of many shapes and random colours, which also reach every side."""
    rng = np.random.default_rng(seed)
    mask = np.kron(rng.random((rows // 3 + 1, width // 3 + 1)) < 0.3, np.ones((3, 3), bool))
    return rng.integers(60, 256, (rows, width, 3), np.uint8) * mask[:rows, :width, None]


@cache
def random_filters(shapes=AS_TRAINED, seed=0):
    """Scaled so that the channels of `blots` vary, and reach both of their limits."""
    rng, layers = np.random.default_rng(seed), []
    rgb = blots(30, 30, seed).reshape(-1, 3)
    values = filter_inputs(rgb, rgb.any(axis=1)).astype(np.int64)
    for size, stride, channels in shapes:
        windows = np.hstack([rng.permutation(values) for _ in range(size * size)])
        weights = ints(rng.choice([-2, -1, 0, 0, 1, 3], (windows.shape[1], channels)))
        sums = windows @ weights
        shifts = ints(np.log2(sums.std(axis=0) / 8 + 1))
        dense = Dense(weights, (14 << shifts) - ints(sums.mean(axis=0)))
        layers.append(FilterLayer(size, stride, dense, Narrow(shifts, 0, 31)))
        values = layers[-1].apply(windows)
    return Filters(tuple(layers))


@cache
def filter_model():
    """Every step of a learned feature changes its code. It takes more than 32 features."""
    names = ALL_NAMES[: len(NAMES) + random_filters().channels][::-1]
    weights = ints(np.eye(len(names), 2))
    program = Program(ints([4] * len(names)), (Dense(weights, ints([0, 0])),))
    gate = Gate(*(ints(np.full((2, len(names)), limit)) for limit in (-20_000, 20_000)))
    sets = "stream", "histogram", "learned"
    return replace(
        model_of(Datapath(program, gate)),
        features=names,
        imaging=Imaging(sets, detection=DETECTION, filters=random_filters()),
        scaling=Scaling(np.full(len(names), 16.0), np.full(len(names), 16.0)),
    )


def defined_channels(filters, rgb):
    """For each pixel, window by window and in integers, as the manual describes it."""
    values = filter_inputs(rgb, DETECTION.colours.levels(rgb) > 0).astype(np.int64)
    values = np.pad(values, ((0, filters.ahead[0]), (0, 0), (0, 0)))
    for layer, backing in zip(filters.layers, filters.on_backing, strict=True):
        size, stride, (rows, columns) = layer.size, layer.stride, values.shape[:2]
        padded = np.tile(backing, (rows + size - 1, columns + size - 1, 1))
        padded[size - 1 :, size - 1 :] = values
        ys, xs = (range(stride - 1, side, stride) for side in (rows, columns))
        windows = [padded[y : y + size, x : x + size].ravel() for y in ys for x in xs]
        values = layer.apply(np.array(windows)).reshape(len(ys), len(xs), -1)
    y, x = (
        (place + ahead) // filters.stride - 1
        for place, ahead in zip(np.indices(rgb.shape[:2]), filters.ahead, strict=True)
    )
    return values[y, np.minimum(x, values.shape[1] - 1)]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from([AS_TRAINED, ((2, 2, 3),), ((3, 1, 2), (3, 2, 3), (2, 2, 2))]),
    st.integers(9, 40),
    st.integers(9, 40),
    st.integers(1, 41),
)
def test_the_twin_follows_the_definition_in_chunks_of_any_size(shapes, rows, width, lines):
    filters, rgb = random_filters(shapes), blots(rows, width, rows)
    finder = Finder(width, DETECTION, filters=filters)
    parts = [finder.push(rgb[top : top + lines]) for top in range(0, rows, lines)]
    objects = Objects.joined([*parts, finder.flush()])
    channels, mask = defined_channels(filters, rgb), DETECTION.colours.levels(rgb) > 0
    assert len(objects) and len(np.unique(channels)) > 3
    for k in range(len(objects)):
        window, own = window_of(mask, 0, objects, k)
        assert objects.sums[k, FIRST_LEARNED:].tolist() == channels[window][own].sum(0).tolist()


def test_a_patch_gives_the_sums_of_its_whole_picture():
    rgb, filters = np.pad(blots(50, 50, 1), ((0, 0), (0, 12), (0, 0))), random_filters()
    found = find_objects(rgb, DETECTION, filters=filters)
    assert len(found) > 10
    for each in found:
        cutout = Patch.around(each, rgb, DETECTION.colours).cutout(filters)
        assert cutout.filter_sums.tolist() == each.cutout.filter_sums.tolist()


@pytest.mark.parametrize(("rows", "width"), [(41, 64), (22, 67), (15, 2048)])
def test_the_fabric_equals_the_twin(opened, rows, width):
    rate = 20_000 if width > 100 else None  # so that no object is dropped
    options = LineOptions(delay=2, line_rate=rate)
    line = opened(settings_for(filter_model(), width, options), core=None)
    records = same_as_twin(line, blots(rows, width, seed=width))
    assert all(len(set(codes)) > 3 for codes in records.codes.T[: random_filters().channels])


def test_the_next_strip_starts_the_filters_afresh(opened):
    line, rgb = opened(settings_for(filter_model(), 64, LineOptions(delay=1))), blots(22, 64, 0)
    first, second = run_strip(line, rgb), run_strip(line, rgb)
    assert len(first) and np.array_equal(first.codes, second.codes)


def test_a_bitstream_with_other_filters_is_refused(simulator):
    model = filter_model()
    other = replace(model, imaging=replace(model.imaging, filters=random_filters(seed=1)))
    board = open_board(model.datapath, None, simulator, line=LineBuild(filters=model.filters))
    with pytest.raises(DeviceError, match="different learned filters"):
        FabricLine(settings_for(other, 64, LineOptions()), board)


def test_what_cannot_run_the_filters_refuses_them(tmp_path):
    with pytest.raises(InputError, match=r"engine cannot load learned filters.*--core unrolled"):
        build(filter_model(), tmp_path / "out", core="engine", line=LineBuild())
    with pytest.raises(InputError, match="filters need 64"):
        settings_for(filter_model(), 63, LineOptions())
    with pytest.raises(InputError, match=r"train it .* --aspect 2"):
        settings_for(filter_model(), 64, LineOptions(aspect=2))
    with pytest.raises(InputError, match="only `grainsort train` learns"):
        Imaging(("stream", "learned"))


def test_filters_pass_through_the_model_file_and_the_manifest(tmp_path):
    filter_model().save(path := tmp_path / "model.json")
    model = Model.load(path)
    assert model.imaging == filter_model().imaging and model.filters != random_filters(seed=1)
    design = Design.of(model.datapath, line=LineBuild(filters=model.filters))
    manifest = json.loads(json.dumps(design.manifest(model)))
    assert Design.from_manifest(manifest, model.datapath, model.filters) == design


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("size", 2),
        ("stride", 1_000_000),
        ("narrow", {"shifts": [0] * 3, "low": -1, "high": 31}),
        ("dense", {"weights": [[2**20] * 3] * len(PIXEL), "bias": [0] * 3}),
    ],
)
def test_damaged_filters_are_refused(tmp_path, key, value):
    filter_model().save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["imaging"]["filters"]["layers"][0][key] = value
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="damaged"):
        Model.load(path)


def test_onnxruntime_runs_the_same_filters():
    rgb = blots(300, 80, seed=0)
    inputs = filter_inputs(rgb, rgb.any(axis=2))
    expected = cells_of(random_filters(), inputs)
    for run in filter_methods(random_filters(), inputs).values():
        cells = np.concatenate(run(), axis=2)[0].transpose(1, 2, 0).astype(float)
        assert np.abs(cells - expected).mean() < 0.15 * expected.std(axis=(0, 1)).mean()
