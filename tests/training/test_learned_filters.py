"""Learning filters, on synthetic seeds whose classes differ only in texture."""

import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from grainsort import training
from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.training import trainer
from grainsort.training.filters import choice, network, tasks
from grainsort.training.filters.batches import PatchSampler
from grainsort.training.filters.lowering import (
    HIDDEN_CHANNELS,
    LAYERS,
    STEPS,
    colour_layer,
    lowered,
    with_only,
)
from grainsort.vision.features import measure_cutouts
from grainsort.vision.stream.filters import cells_of, filter_inputs
from grainsort.vision.stream.learning.patches import COLOURED, MARGIN, OWN, Patch
from grainsort.vision.synthetic import Sprite, lay_belt
from grainsort.vision.synthetic.belt import joined

LINE = training.Options(recipe="line")
_GRAIN = {"fine": 2, "coarse": 6}  # pixels in a square of each class's pattern


def seeds(label, count, rng):
    """Half of each is dark and half pale, in squares."""
    y, x = np.indices((24, 30))
    inside = cv2.ellipse(np.zeros(y.shape, np.uint8), (15, 12), (13, 10), 0, 0, 360, 1, cv2.FILLED)
    for down, across in rng.integers(12, size=(count, 2)):
        pale = ((y + down) // _GRAIN[label] + (x + across) // _GRAIN[label]) % 2
        grey = np.where(pale, 200, 140) * rng.normal(1, 0.03)
        rgba = np.dstack([grey, 0.9 * grey, 0.6 * grey, np.full(y.shape, 255)]) * inside[..., None]
        yield Sprite(label, label, rgba.astype(np.uint8))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("textures"), np.random.default_rng(0)
    for split, scans in ("train", 5), ("val", 1):
        for label in _GRAIN:
            (folder / split / label).mkdir(parents=True)
            for k in range(scans):
                rgb = joined(lay_belt(seeds(label, 16, rng), 160, k, coverage=0.15, gap=6)).rgb
                Image.fromarray(rgb).save(folder / split / label / f"{k}.png")
    return folder


@pytest.fixture(scope="module")
def samples(folder):
    return training.load(folder, LINE)


@pytest.fixture(scope="module")
def learnt(samples):
    """The outcome, and the patches that its filters were given."""
    given, train_filters = [], network.train_filters

    def watched(pictured, *rest):
        given.extend(pictured)
        return train_filters(pictured, *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "train_filters", watched)
        patch.setattr(tasks.ClassTask, "most_steps", 150)
        patch.setattr("grainsort.training.filters.kernels._MOST_BELT_VIEWS", 2)
        options = replace(LINE, features=("stream", "learned"), hidden=())
        return training.train(samples, options), given


def test_filters_tell_textures_apart_and_commands_agree(learnt, folder, cli, tmp_path):
    outcome, _ = learnt
    assert outcome.held_out["val"].accuracy > 0.95
    assert outcome.model.filters.n_weights <= 2020
    outcome.model.save(path := tmp_path / "model.json")
    assert Model.load(path).filters == outcome.model.filters
    scored = json.loads(cli("evaluate", path, folder, "--json").stdout)
    assert scored["accuracy"] == pytest.approx(outcome.held_out["val"].accuracy)


def test_no_scored_kernel_taught_the_filters(samples, learnt):
    outcome, given = learnt
    tested = outcome.validation.rows
    taught = measure_cutouts(map(Patch.cutout, given), ["stream"])
    assert len(tested) > 20
    assert np.array_equal(taught, np.delete(samples.features, tested, axis=0)[:, : taught.shape[1]])
    assert "kept from the filters" in outcome.folds_text


def test_the_line_recipe_keeps_filters_only_where_they_gain(samples, learnt, monkeypatch):
    plain = training.train(samples, options := replace(LINE, hidden=()))
    assert plain.model.filters is None and not choice.may_gain(plain, options)  # too few kernels
    assert choice.gains(learnt[0], plain) and not choice.gains(plain, plain)
    monkeypatch.setattr(choice, "FEWEST_KERNELS", 100)
    monkeypatch.setattr(trainer, "_outcome", lambda *_: plain)
    monkeypatch.setattr(trainer, "_with_filters", lambda *_: learnt[0])
    assert training.train(samples, options) is learnt[0]
    monkeypatch.setattr("grainsort.extras.find_spec", lambda _: None)
    assert "'.[filters]'" in training.train(samples, options).warnings[-1]
    with pytest.raises(InputError, match=r"\.\[filters\]"):
        training.load("anywhere", training.Options(features=("stream", "learned")))


def test_filters_need_the_line():
    with pytest.raises(InputError, match="--features stream,learned"):
        training.Options(features=("size", "learned")).resolved()


def test_training_does_not_load_jax_by_itself():
    check = "import sys, grainsort.training; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_integers_give_what_training_saw():
    rng = np.random.default_rng(0)
    pixels = rng.integers(60, 200, (12 + 2 * MARGIN, 16 + 2 * MARGIN, 4), np.uint8)
    pixels[..., 3] = rng.random(pixels.shape[:2]) < 0.8
    pixels[MARGIN:-MARGIN, MARGIN:-MARGIN, 3] += OWN
    colours, layers, inputs = colour_layer(pixels[..., :3].reshape(-1, 3)), [], 4
    for (size, _), channels in zip(LAYERS, (*HIDDEN_CHANNELS, 16), strict=True):
        shape = size * size * inputs, channels
        weights = rng.choice([-0.5, -0.125, 0.0625, 0.25, *[0] * (shape[0] // 4)], shape)
        layers.append((weights, rng.uniform(0, 1, channels)))
        inputs = channels
    filters = lowered(colours, layers)
    _, canvases = PatchSampler([[Patch(pixels, (0, 0), 1)]], filters).draw(8, rng)
    seen = network.mean_channels(colours, layers, canvases._replace(lights=np.ones((8, 3))))
    for canvas, means in zip(canvases.pixels, np.asarray(seen) * STEPS, strict=True):
        (top, left), own = np.argwhere(canvas[..., 3] >= OWN)[0], canvas[..., 3] >= OWN
        assert own.sum() == 12 * 16
        around = np.pad(canvas, ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)))[top:, left:]
        margin = filters.reach - filters.stride  # where the canvas's cells begin
        patch = Patch(around[: len(pixels), : pixels.shape[1]], (top - margin, left - margin), 1)
        assert patch.cutout(filters).filter_sums / own.sum() == pytest.approx(means, abs=1e-3)

    wanted = np.arange(filters.channels) == 5
    fewer, inputs = (
        with_only(filters, wanted),
        filter_inputs(pixels[..., :3], pixels[..., 3] & COLOURED > 0),
    )
    assert len(fewer.bounds[-2]) < len(filters.bounds[-2])
    assert np.array_equal(cells_of(fewer, inputs), cells_of(filters, inputs)[..., wanted])
