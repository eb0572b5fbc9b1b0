"""Filters for good product alone. They learn from sound kernels, and from flawed copies."""

from dataclasses import replace

import numpy as np

from grainsort.arrays import Ints
from grainsort.data.samples import Samples
from grainsort.progress import track
from grainsort.spec.line.good import FLAWS
from grainsort.training.filters.kernels import measured_with, patches_of
from grainsort.vision.stream.learning.flaws import flawed

_LESSONS, _MOST_PIXELS, _MOST_COPIES = 16_000, 65_000_000, 30
_FLAWED = 0.17  # of the lessons have each kind of flaw


def learn_flaws(samples: Samples, taught: Ints, seed: int) -> Samples:
    """Filters learn from the rows `taught` alone. All rows then get a feature for each flaw."""
    from grainsort.training.filters.network import train_filters  # JAX is optional
    from grainsort.training.filters.tasks import FlawTask

    pictured, on_belts = patches_of(samples)
    assert samples.imaging and samples.imaging.detection
    rng, colours = np.random.default_rng(seed), samples.imaging.detection.colours
    pixels = np.mean([pictured[row].pixels[..., 0].size for row in taught])
    count = int(min(_LESSONS, _MOST_PIXELS / pixels, _MOST_COPIES * len(taught)))
    has_flaw = rng.random((count, len(FLAWS))) < _FLAWED
    copies, belt_copies = [], []
    lessons = zip(np.resize(rng.permutation(taught), count), has_flaw, strict=True)
    for row, wanted in track(lessons, "Making synthetic flaws", count):
        copies.append(flawed(pictured[row], wanted, colours, rng))
        views = [on_belts[row][rng.integers(len(on_belts[row]))]] if on_belts[row] else []
        belt_copies.append([flawed(view, wanted, colours, rng) for view in views])
    filters = train_filters(copies, belt_copies, FlawTask(has_flaw), seed)
    sets = *samples.imaging.feature_sets, "learned"
    imaging = replace(samples.imaging, feature_sets=sets, filters=filters)
    return measured_with(imaging, samples, pictured, on_belts)
