"""Training from good product alone. docs/design/line.md gives the method."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.arrays import Bools, Floats, Ints
from grainsort.data.folders import measure_for_training, with_spot_limit
from grainsort.data.picture_files import find_pictures, some
from grainsort.data.picture_sets import PictureSet
from grainsort.data.samples import Samples
from grainsort.data.table import listed
from grainsort.errors import InputError
from grainsort.models.clusters import SCORE_STEP, fit_clusters, lower_clusters, with_count
from grainsort.program import Datapath, Gate, Scaling
from grainsort.program.floats import Clusters
from grainsort.program.scaling import CODE_MIN
from grainsort.runtime import Model
from grainsort.runtime.good_product import (
    DEFAULT_LOSS,
    GOOD,
    GOOD_FEATURES,
    LEAST_LOSS,
    MOST_LOSS,
    LossCurve,
    check_good_loss,
)
from grainsort.runtime.record import TrainingRecord
from grainsort.spec.line.spots import COLOUR_RARITY
from grainsort.vision.imaging import Imaging
from grainsort.vision.suffixes import is_picture

FOLDS = 5
_LEAST_KERNELS = 30
_KERNELS_A_CLUSTER, _MOST_CLUSTERS = 45, 4
_MOST_ROWS = 4000  # that the clusters are fitted to
_ROOM = 2.5  # the inputs' range, against that of the product
_TRIMMED = 0.05  # of the kernels are left out of each fit: the furthest, in case they are defects
_STRAY_FENCE = 4.0  # beyond the median distance, in steps from it to the 90th percentile
_SHORTNESS = 3.5  # the weight of a length that is too short: broken kernels are a common defect
_RARENESS = 2.0  # the weight of rare tints, which show real defects far better than mean colours
_SPOT_DEVIATIONS = 6.0  # at which the count of spot pixels lies that 1 % of good kernels exceed
_STRAY_SPOTS = 5
_TAIL_KERNELS = 5  # beyond the loss of so few, the curve is extended and not measured


@dataclass(frozen=True, eq=False)
class GoodOutcome:
    model: Model
    kernels: int
    strays: tuple[str, ...]  # the picture of each kernel that was set aside as a defect

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.model.training.warnings

    def summary(self) -> dict[str, Any]:
        """Plain values, as `train --json` prints them."""
        model, record = self.model, self.model.training
        assert model.good
        return {
            "samples": self.kernels,
            "classes": list(model.classes),
            "features": list(model.features),
            "model": record.description,
            "identity": model.identity,
            "parameters": model.float_model.n_parameters,
            "folds": FOLDS,
            "good_loss": model.good.loss,
            "cv_unknown": float(record.unknown.sum() / record.confusion.sum()),
            "strays": list(self.strays),
            "warnings": list(self.warnings),
        }


def load_good(
    folder: Path, dpi: float | None = None, shrink: int | None = None, aspect: float | None = None
) -> Samples:
    """The kernels of every picture in `folder`, as the line finds them."""
    if folder.is_file() and not is_picture(folder):
        raise InputError(f"{folder}: --good-only learns from pictures; give a folder of them")
    pictures = PictureSet(folder)
    pictures.labels = dict.fromkeys(find_pictures(folder, warnings=pictures.warnings), GOOD)
    below = {path.relative_to(folder).parent.as_posix() for path in pictures.labels}
    if len(below) > 1:
        names = listed(sorted(below - {"."}))
        pictures.warnings.append(f"every subfolder was taken as good product: {names}")
    imaging = Imaging(
        ("stream", "spots"), shrink=shrink or 0, aspect=1.0 if aspect is None else aspect
    )
    return measure_for_training(pictures, imaging, dpi)


def train_good_only(samples: Samples, loss: float = DEFAULT_LOSS, seed: int = 0) -> GoodOutcome:
    """A model that calls the share `loss` of new good kernels unknown."""
    check_good_loss(loss)
    if len(samples) < _LEAST_KERNELS or samples.views is None:
        raise InputError(
            f"{Path(samples.sources[0]).parent}: has {len(samples)} whole kernels; --good-only "
            f"needs {_LEAST_KERNELS} or more on a bare backing, and a few hundred are better"
        )
    columns = [samples.names.index(name) for name in GOOD_FEATURES]
    # For each kernel: its picture, then its views on composed belts.
    features = np.concatenate([samples.features[:, None], samples.views], axis=1)[..., columns]
    folds = _folds(samples, seed)
    first_look = _held_out_distances(features, folds, seed)
    kept = ~_strays(np.nanmedian(first_look, axis=1))
    features, folds = features[kept], folds[kept]
    distances = first_look if kept.all() else _held_out_distances(features, folds, seed)

    losses = np.unique([loss, *np.geomspace(LEAST_LOSS, MOST_LOSS, 24).round(4)])
    limits, limit = _limits(distances, losses), float(_limits(distances, np.array([loss]))[0])
    scaling, clusters = _fit(features, seed)
    clusters = replace(clusters, limit=limit)
    strays = tuple(samples.sources[~kept].tolist())
    lost = distances[:, 0] > limit
    record = TrainingRecord.of(
        rows := _rows(features),
        np.zeros(len(rows), np.int64),
        description=f"good product alone, {len(clusters.centres)} clusters",
        seed=seed,
        confusion=np.array([[len(lost)]], np.int64),
        unknown=np.array([[lost.sum()]], np.int64),
        float_accuracy=float(1 - lost.mean()),
        warnings=(*samples.warnings, *_cautions(len(features), loss, strays)),
        fingerprints=samples.fingerprints,
    )
    model = Model(
        classes=(GOOD,),
        features=GOOD_FEATURES,
        imaging=with_spot_limit(
            samples.take(kept), least=_spots_at(clusters, scaling, limits[0])
        ).imaging,
        scaling=scaling,
        float_model=clusters,
        datapath=Datapath(lower_clusters(clusters), _gate()),
        score_step=SCORE_STEP,
        training=record,
        good=LossCurve(loss, losses, np.rint((limit - limits) / SCORE_STEP).astype(np.int64)),
    )
    return GoodOutcome(model, len(samples), strays)


def _folds(samples: Samples, seed: int) -> Ints:
    """A picture's kernels share a fold, if there are enough pictures of like sizes."""
    _, pictures, sizes = np.unique(samples.sources, return_inverse=True, return_counts=True)
    if len(sizes) < FOLDS or sizes.max() > len(samples) / 3:
        pictures = np.arange(len(samples))
    return np.random.default_rng(seed).permutation(pictures.max() + 1)[pictures] % FOLDS


def _rows(features: Floats) -> Floats:
    """The pictures first, then the first views, and so on."""
    rows = features.swapaxes(0, 1).reshape(-1, features.shape[-1])
    return rows[~np.isnan(rows[:, 0])]


def _fit(features: Floats, seed: int) -> tuple[Scaling, Clusters]:
    rows, kernels = _rows(features), len(features)
    low, centre, high = np.percentile(rows, [3, 50, 97], axis=0)
    reach = np.maximum(2 * _ROOM * np.maximum(high - centre, centre - low), 0.1 * centre + 0.5)
    spots = _usual_spots(features[..., -1]) / _SPOT_DEVIATIONS
    centre[-1], reach[-1] = 0, 16 * spots
    scaling = Scaling(centre, reach)
    units = scaling.units(features).clip(-1, 1)[:, : max(2, _MOST_ROWS // kernels), :-1]
    count = int(np.clip(kernels // _KERNELS_A_CLUSTER, 1, _MOST_CLUSTERS))
    rough = np.nanmedian(_distances(fit_clusters(_rows(units), count, seed), units), axis=1)
    clusters = fit_clusters(_rows(units[rough <= np.quantile(rough, 1 - _TRIMMED)]), count, seed)
    below, above = np.ones((2, units.shape[-1]))
    above[GOOD_FEATURES.index(COLOUR_RARITY)] = _RARENESS
    below[GOOD_FEATURES.index("stream_length")] = _SHORTNESS
    below[GOOD_FEATURES.index(COLOUR_RARITY)] = 0  # colours cannot be too common
    return scaling, with_count(replace(clusters, below=below, above=above), 1 / 16)


def _usual_spots(counts: Floats) -> float:
    """The count that 1 % of good kernels exceed. Stray defects have far more, in every view."""
    typical = np.nanmedian(counts, axis=1)
    sound = counts[typical <= 3 * np.quantile(typical, 0.9) + _STRAY_SPOTS]
    return 1 + max(float(np.nanquantile(part, 0.99)) for part in (sound[:, 0], sound))


def _spots_at(clusters: Clusters, scaling: Scaling, distance: float) -> int:
    """The count of spot pixels that alone puts a kernel this far away."""
    return int(distance**0.5 * scaling.reach[-1] / clusters.whitening[0, -1, -1])


def _distances(clusters: Clusters, units: Floats) -> Floats:
    found = clusters.distances(units.reshape(-1, units.shape[-1])).min(axis=1)
    return np.asarray(found.reshape(units.shape[:-1]))


def _held_out_distances(features: Floats, folds: Ints, seed: int) -> Floats:
    distances = np.empty(features.shape[:2])
    for fold in np.unique(folds):
        scaling, clusters = _fit(features[folds != fold], seed)
        units = scaling.units(features[folds == fold]).clip(-1, 1)
        distances[folds == fold] = _distances(clusters, units)
    return distances


def _strays(distances: Floats) -> Bools:
    median, high = np.quantile(roots := np.sqrt(distances), [0.5, 0.9])
    return np.asarray(roots > median + _STRAY_FENCE * (high - median))


def _limits(distances: Floats, losses: Floats) -> Floats:
    """The distances beyond which these shares lie, both of the pictures and of the views."""
    least = min(_TAIL_KERNELS / len(distances), 0.1)
    limits = []
    for part in distances[:, :1], distances[:, 1:]:
        if len(found := part[~np.isnan(part)]):
            near, far = np.quantile(found, [1 - 4 * least, 1 - least])
            beyond = (far - near) * np.log(np.maximum(least / losses, 1)) / np.log(4)
            limits.append(np.quantile(found, 1 - np.maximum(losses, least)) + beyond)
    return np.asarray(np.max(limits, axis=0))


def _gate() -> Gate:
    """Knows every kernel whose first score is the best, and no other."""
    gate = Gate.open(2, len(GOOD_FEATURES))
    gate.high[1] = CODE_MIN  # no count of spot pixels has this code
    return gate


def _cautions(kernels: int, loss: float, strays: tuple[str, ...]) -> list[str]:
    texts = []
    if strays:
        texts.append(
            f"{len(strays):,} kernels are far from all the others, and were set aside as defects: "
            f"{some([*map(Path, dict.fromkeys(strays))])}; if they are good, more good product "
            "will be lost than --good-loss says"
        )
    if kernels * loss < _TAIL_KERNELS:
        texts.append(
            f"{kernels:,} kernels show a loss of {loss:g} only roughly; "
            f"give {_TAIL_KERNELS / loss:,.0f} or more"
        )
    return texts
