"""Training from good product alone. docs/design/line.md gives the method."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.data.folders import measure_for_training, with_spot_limit
from grainsort.data.picture_files import find_pictures, some
from grainsort.data.picture_sets import PictureSet
from grainsort.data.samples import Samples
from grainsort.data.table import listed
from grainsort.errors import InputError
from grainsort.extras import is_installed, not_installed
from grainsort.models.clusters import SCORE_STEP, lower_clusters
from grainsort.models.good_product import (
    TAIL_KERNELS,
    are_strays,
    fit_good_product,
    held_out_distances,
    limits_for,
    rows_of,
    spots_at,
)
from grainsort.program import Datapath, Gate
from grainsort.program.scaling import CODE_MIN
from grainsort.runtime import Model
from grainsort.runtime.good_product import (
    DEFAULT_LOSS,
    GOOD,
    LEAST_LOSS,
    MOST_LOSS,
    LossCurve,
    check_good_loss,
)
from grainsort.runtime.record import TrainingRecord
from grainsort.spec.line.good import FLAW_FEATURES, GOOD_FEATURES
from grainsort.training.filters.choice import FEWEST_KERNELS
from grainsort.training.filters.flaws import learn_flaws
from grainsort.vision.imaging import Imaging
from grainsort.vision.suffixes import is_picture

FOLDS = 5
_LEAST_KERNELS = 30
_FOLDS_KEPT_FROM_FILTERS = 2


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
            "folds": _FOLDS_KEPT_FROM_FILTERS if model.filters else FOLDS,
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


def train_good_only(
    samples: Samples, loss: float = DEFAULT_LOSS, seed: int = 0, filters: bool | None = None
) -> GoodOutcome:
    """A model that calls the share `loss` of new good kernels unknown.

    Unless `filters` says otherwise, it learns filters if the sample is large.
    """
    check_good_loss(loss)
    if (kernels := len(samples)) < _LEAST_KERNELS or samples.views is None:
        raise InputError(
            f"{Path(samples.sources[0]).parent}: has {kernels} whole kernels; --good-only "
            f"needs {_LEAST_KERNELS} or more on a bare backing, and a few hundred are better"
        )
    names: tuple[str, ...] = GOOD_FEATURES
    features, folds = _features(samples, names), _folds(samples, seed)
    distances, warnings = held_out_distances(features, folds, seed), [*samples.warnings]
    kept = ~are_strays(distances)
    strays, samples, folds = tuple(samples.sources[~kept].tolist()), samples.take(kept), folds[kept]
    if filters is None and kernels >= FEWEST_KERNELS and not (filters := is_installed("optax")):
        warnings.append(f"learned filters would find more defects, but {not_installed('optax')}")
    tested = folds < (_FOLDS_KEPT_FROM_FILTERS if filters else FOLDS)
    if filters:
        samples, names = learn_flaws(samples, np.flatnonzero(~tested), seed), names + FLAW_FEATURES
    if filters or strays:
        distances = held_out_distances(features := _features(samples, names), folds, seed)[tested]

    losses = np.unique([loss, *np.geomspace(LEAST_LOSS, MOST_LOSS, 24).round(4)])
    limits = limits_for(distances, losses)
    limit = float(limits[losses == loss][0])
    scaling, clusters = fit_good_product(features, seed)
    clusters = replace(clusters, limit=limit)
    lost = distances[:, 0] > limit
    record = TrainingRecord.of(
        rows := rows_of(features),
        np.zeros(len(rows), np.int64),
        description=f"good product alone, {len(clusters.centres)} clusters"
        + ", learned filters" * bool(filters),
        seed=seed,
        confusion=np.array([[len(lost)]], np.int64),
        unknown=np.array([[lost.sum()]], np.int64),
        float_accuracy=float(1 - lost.mean()),
        warnings=(*warnings, *_cautions(len(samples), len(lost), loss, strays)),
        fingerprints=samples.fingerprints,
    )
    model = Model(
        classes=(GOOD,),
        features=names,
        imaging=with_spot_limit(samples, least=spots_at(scaling, clusters, limits[0])).imaging,
        scaling=scaling,
        float_model=clusters,
        datapath=Datapath(lower_clusters(clusters), _gate(names)),
        score_step=SCORE_STEP,
        training=record,
        good=LossCurve(loss, losses, np.rint((limit - limits) / SCORE_STEP).astype(np.int64)),
    )
    return GoodOutcome(model, kernels, strays)


def _features(samples: Samples, names: tuple[str, ...]) -> Floats:
    """For each kernel: its picture, then its views on composed belts."""
    assert samples.views is not None
    columns = [samples.names.index(name) for name in names]
    return np.concatenate([samples.features[:, None], samples.views], axis=1)[..., columns]


def _folds(samples: Samples, seed: int) -> Ints:
    """A picture's kernels share a fold, if there are enough pictures of like sizes."""
    _, pictures, sizes = np.unique(samples.sources, return_inverse=True, return_counts=True)
    if len(sizes) < FOLDS or sizes.max() > len(samples) / 3:
        pictures = np.arange(len(samples))
    return np.random.default_rng(seed).permutation(pictures.max() + 1)[pictures] % FOLDS


def _gate(names: tuple[str, ...]) -> Gate:
    """Knows every kernel whose first score is the best, and no other."""
    gate = Gate.open(2, len(names))
    gate.high[1] = CODE_MIN  # no count of spot pixels has this code
    return gate


def _cautions(kernels: int, tested: int, loss: float, strays: tuple[str, ...]) -> list[str]:
    texts = []
    if strays:
        texts.append(
            f"{len(strays):,} kernels are far from all the others, and were set aside as defects: "
            f"{some([*map(Path, dict.fromkeys(strays))])}; if they are good, more good product "
            "will be lost than --good-loss says"
        )
    if tested * loss < TAIL_KERNELS:
        texts.append(
            f"{kernels:,} kernels show a loss of {loss:g} only roughly; "
            f"give {TAIL_KERNELS / loss * kernels / tested:,.0f} or more"
        )
    return texts
