"""What a model of good product alone adds: its one control, and why a kernel is not good."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats, Ints, Texts
from grainsort.errors import InputError
from grainsort.program.floats import Clusters
from grainsort.spec.line.good import COLOURS, FLAW_FEATURES, GOOD_FEATURES, SIZES

GOOD = "good"
DEFAULT_LOSS, LEAST_LOSS, MOST_LOSS = 0.02, 0.001, 0.3
REASONS = "spotted", "off-colour", "broken", "misshapen", "foreign"


def check_good_loss(loss: float) -> None:
    if not LEAST_LOSS <= loss <= MOST_LOSS:
        raise InputError(
            f"--good-loss {loss:g}: give a share from {LEAST_LOSS:g} to {MOST_LOSS:g}, "
            "such as 0.02 for 2 %"
        )


@dataclass(frozen=True, eq=False)
class LossCurve:
    """The share `losses[k]` of held-out good kernels scored less than `scores[k]`.

    The score 0 belongs to `loss`, which the model was trained for.
    """

    loss: float
    losses: Floats
    scores: Ints

    def __post_init__(self) -> None:
        check_good_loss(self.loss)
        if self.losses.ndim != 1 or self.scores.shape != self.losses.shape or not self.scores.size:
            raise ValueError("the loss curve needs a score for each loss")
        if (np.diff(self.losses, prepend=0) <= 0).any() or (np.diff(self.scores) < 0).any():
            raise ValueError("the loss curve must rise")
        if np.abs(self.scores).max() >> 31:
            raise ValueError("the loss curve's scores must fit 32 bits")

    def least_score(self, loss: float) -> int:
        check_good_loss(loss)
        return round(float(np.interp(np.log(loss), np.log(self.losses), self.scores)))


def reasons_for(clusters: Clusters, units: Floats) -> Texts:
    """For each kernel, the one of REASONS in which it differs most from good product."""
    place = {name: index for index, name in enumerate(GOOD_FEATURES)}
    colour, size = (
        _distance_in(clusters, units, [place[name] for name in names]) > clusters.limit
        for names in (COLOURS, SIZES)
    )
    rows, nearest = np.arange(len(units)), clusters.distances(units).argmin(axis=1)
    deviations = clusters.deviations(units)[rows, nearest]
    missing = len(place) + len(FLAW_FEATURES) - units.shape[1]
    terms = np.pad(clusters.terms(deviations), ((0, 0), (0, missing)))
    *tones, width, length, spots, chipped, bent, marked, rough, brown = terms.T
    tone, spots, form = sum(tones) + brown, spots + marked + rough, width + length + chipped + bent
    # A kernel of another colour is all spot pixels, and a spot also changes the tones.
    is_spotted = ~colour & (spots > np.minimum(clusters.limit / 2, tone + form))
    is_short = deviations[:, place["stream_length"]] < 0
    is_broken = is_short * length + chipped > np.max([width, bent, ~is_short * length], axis=0)
    found = {
        "foreign": colour & size,
        "spotted": is_spotted,
        "off-colour": colour | (~size & (tone > form)),
        "broken": is_broken,
    }
    return np.select(list(found.values()), list(found), "misshapen").astype(object)


def count_reasons(reasons: Texts) -> dict[str, int]:
    counts = Counter(reasons.tolist())
    return {reason: counts[reason] for reason in REASONS}


def _distance_in(clusters: Clusters, units: Floats, columns: list[int]) -> Floats:
    """The squared distance to the nearest cluster, in these features alone."""
    roots = np.linalg.pinv(clusters.whitening)[..., columns]
    precisions = np.linalg.pinv(roots.swapaxes(1, 2) @ roots)
    offsets = units[:, None, columns] - clusters.centres[:, columns]
    return np.asarray(np.einsum("rki,kij,rkj->rk", offsets, precisions, offsets).min(axis=1))
