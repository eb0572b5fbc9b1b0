"""From samples with the line's features to the same samples with learned ones."""

from dataclasses import replace

import numpy as np

from grainsort.arrays import Ints
from grainsort.data.samples import Samples
from grainsort.training.filters.kernels import measured_with, patches_of
from grainsort.training.filters.lowering import with_only
from grainsort.vision.features import measure_cutouts
from grainsort.vision.stream.learning.patches import random_sizes

_VARIED_VIEWS = 3
_SHAPES = "stream_area", "stream_length", "stream_width"
_TRIED_KERNELS = 400
_LEAST_SPREAD = 0.01  # of a channel's mean, among kernels, for it to be worth its logic


def learn_filters(
    samples: Samples, targets: Ints, taught: Ints, sets: tuple[str, ...], seed: int
) -> Samples:
    """Filters learn from the rows `taught` alone. All rows are then measured with `sets`."""
    from grainsort.training.filters.network import train_filters  # JAX is optional
    from grainsort.training.filters.tasks import ClassTask

    (pictured, on_belts), rng = patches_of(samples), np.random.default_rng(seed)
    assert samples.imaging
    shapes = samples.features[:, [samples.names.index(name) for name in _SHAPES]]
    lessons = [pictured[row] for row in taught], [on_belts[row] for row in taught]
    filters = train_filters(*lessons, ClassTask(shapes[taught], targets[taught], rng), seed)
    tried = (patch.cutout(filters) for patch in lessons[0][:: len(taught) // _TRIED_KERNELS + 1])
    spread = measure_cutouts(tried, ("learned",))[:, : filters.channels].std(axis=0)
    filters = with_only(filters, spread >= min(_LEAST_SPREAD, spread.max()))

    if "spots" in samples.imaging.feature_sets:  # they are counted, even if they are no input
        sets = tuple(dict.fromkeys([*sets, "spots"]))
    views = [
        [*(patch.varied(rng) for _ in range(_VARIED_VIEWS)), *on_belt]
        for patch, on_belt in zip(pictured, on_belts, strict=True)
    ]
    imaging = replace(samples.imaging, feature_sets=sets, filters=filters)
    samples = measured_with(imaging, samples, pictured, views)
    assert samples.views is not None
    factors = random_sizes(rng, samples.views[..., 0].size).reshape(*samples.views.shape[:2], -1)
    samples.views[..., [samples.names.index(name) for name in _SHAPES]] *= factors
    return samples
