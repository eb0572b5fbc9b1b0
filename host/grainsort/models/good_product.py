"""Fits clusters to good product, and finds how far its kernels lie from them.

`features` are (kernels, views, columns). The columns are the GOOD_FEATURES, then any
FLAW_FEATURES. A kernel's first view is its own picture, and a view that it lacks is NaN.
"""

from dataclasses import replace

import numpy as np

from grainsort.arrays import Bools, Floats, Ints
from grainsort.models.clusters import fit_clusters, with_own_inputs
from grainsort.program import Scaling
from grainsort.program.floats import MAX_DEVIATION, Clusters
from grainsort.spec.line.good import FLAW_FEATURES, GOOD_FEATURES
from grainsort.spec.line.spots import COLOUR_RARITY, SPOT_PIXELS

TAIL_KERNELS = 5  # beyond the loss of so few, the curve is extended and not measured
_KERNELS_A_CLUSTER, _MOST_CLUSTERS = 45, 4
_MOST_ROWS = 4000  # that the clusters are fitted to
_ROOM = 2.5  # the inputs' range, against that of the product
_TRIMMED = 0.05  # of the kernels are left out of each fit: the furthest, in case they are defects
_STRAY_FENCE = 4.0  # beyond the median distance, in steps from it to the 90th percentile
_SPOT_DEVIATIONS = 6.0  # at which the count of spot pixels lies that 1 % of good kernels exceed
# The weights of a squared deviation below the centre and above it, where they are not 1.
_WEIGHTS = {
    COLOUR_RARITY: (0, 2.0),  # rare tints show real defects far better than mean colours do
    "stream_length": (3.5, 1.0),  # broken kernels are a common defect
    SPOT_PIXELS: (0, 1.0),
}
# Filters see spots and contrast too, and a sound kernel's crease deceives them less.
_WEIGHTS_WITH_FLAWS = _WEIGHTS | {
    "stream_grey_variance": (1.0, 0.5),
    "stream_width": (1.0, 2.0),
    SPOT_PIXELS: (0, 0.25),
    **{name: (0, up) for name, up in zip(FLAW_FEATURES, (0.9, 0.7, 0.7, 0.3, 0.6), strict=True)},
}
_SHORTNESS_WITH_FLAWS = (1.5, 2.5), (2.5, 3.2)  # by length over width: long kernels break most
_LEAST_FLAW_STEP = 0.02
_STRAY_SPOTS = 5
_SPOTS = GOOD_FEATURES.index(
    SPOT_PIXELS
)  # this column and those after it are left out of the clusters' fit


def rows_of(features: Floats) -> Floats:
    """The pictures first, then the first views, and so on."""
    rows = features.swapaxes(0, 1).reshape(-1, features.shape[-1])
    return rows[~np.isnan(rows[:, 0])]


def fit_good_product(features: Floats, seed: int) -> tuple[Scaling, Clusters]:
    scaling, kernels = _scaling(features), len(features)
    units = scaling.units(features).clip(-1, 1)[:, : max(2, _MOST_ROWS // kernels), :_SPOTS]
    count = int(np.clip(kernels // _KERNELS_A_CLUSTER, 1, _MOST_CLUSTERS))
    rough = np.nanmedian(_distances(fit_clusters(rows_of(units), count, seed), units), axis=1)
    clusters = fit_clusters(rows_of(units[rough <= np.quantile(rough, 1 - _TRIMMED)]), count, seed)
    below, above = _weights(dict(zip(GOOD_FEATURES + FLAW_FEATURES, scaling.centre, strict=False)))
    clusters = with_own_inputs(clusters, len(below) - _SPOTS, 1 / MAX_DEVIATION)
    return scaling, replace(clusters, below=below, above=above)


def _weights(usual: dict[str, float]) -> Floats:
    """(2, features), for a product with these usual values."""
    weights = _WEIGHTS
    if FLAW_FEATURES[0] in usual:
        slenderness = usual["stream_length"] / usual["stream_width"]
        shortness = float(np.interp(slenderness, *_SHORTNESS_WITH_FLAWS))
        weights = _WEIGHTS_WITH_FLAWS | {"stream_length": (shortness, 1.0)}
    return np.transpose([weights.get(name, (1.0, 1.0)) for name in usual])


def _scaling(features: Floats) -> Scaling:
    low, centre, high = np.percentile(rows_of(features), [3, 50, 97], axis=0)
    reach = np.maximum(2 * _ROOM * np.maximum(high - centre, centre - low), 0.1 * centre + 0.5)
    usual, unusual = np.percentile(features[:, 0, _SPOTS + 1 :], [50, 84], axis=0)
    flaws = np.maximum(unusual - usual, _LEAST_FLAW_STEP)
    spots = _usual_spots(features[..., _SPOTS]) / _SPOT_DEVIATIONS
    centre[_SPOTS:], reach[_SPOTS:] = (0, *usual), MAX_DEVIATION * np.array([spots, *flaws])
    return Scaling(centre, reach)


def _usual_spots(counts: Floats) -> float:
    """The count that 1 % of good kernels exceed. Stray defects have far more, in every view."""
    typical = np.nanmedian(counts, axis=1)
    sound = counts[typical <= 3 * np.quantile(typical, 0.9) + _STRAY_SPOTS]
    return 1 + max(float(np.nanquantile(part, 0.99)) for part in (sound[:, 0], sound))


def spots_at(scaling: Scaling, clusters: Clusters, distance: float) -> int:
    """The count of spot pixels that alone puts a kernel this far away."""
    return int((distance / clusters.above[_SPOTS]) ** 0.5 * scaling.reach[_SPOTS] / MAX_DEVIATION)


def _distances(clusters: Clusters, units: Floats) -> Floats:
    found = clusters.distances(units.reshape(-1, units.shape[-1])).min(axis=1)
    return np.asarray(found.reshape(units.shape[:-1]))


def held_out_distances(features: Floats, folds: Ints, seed: int) -> Floats:
    """(kernels, views), each from the clusters of the other folds."""
    distances = np.empty(features.shape[:2])
    for fold in np.unique(folds):
        scaling, clusters = fit_good_product(features[folds != fold], seed)
        units = scaling.units(features[folds == fold]).clip(-1, 1)
        distances[folds == fold] = _distances(clusters, units)
    return distances


def are_strays(distances: Floats) -> Bools:
    median, high = np.quantile(roots := np.sqrt(np.nanmedian(distances, axis=1)), [0.5, 0.9])
    return np.asarray(roots > median + _STRAY_FENCE * (high - median))


def limits_for(distances: Floats, losses: Floats) -> Floats:
    """The distances beyond which these shares lie, both of the pictures and of the views."""
    least = min(TAIL_KERNELS / len(distances), 0.1)
    limits = []
    for part in distances[:, :1], distances[:, 1:]:
        if len(found := part[~np.isnan(part)]):
            near, far = np.quantile(found, [1 - 4 * least, 1 - least])
            beyond = (far - near) * np.log(np.maximum(least / losses, 1)) / np.log(4)
            limits.append(np.quantile(found, 1 - np.maximum(losses, least)) + beyond)
    return np.asarray(np.max(limits, axis=0))
