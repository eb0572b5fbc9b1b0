"""The range of each feature that a model's inputs cover."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.models.base import differ
from grainsort.program import Scaling

_TAIL = 0.05
_HEADROOM = 1.1


def fit_scaling(features: Floats, targets: Ints) -> Scaling:
    """The training range with a little headroom, without outliers: those saturate.

    The bulk of a feature spans the middle 90 % of every class, however small the class. An
    outlier lies more than twice that span away from it.
    """
    by_class = [features[targets == c] for c in np.unique(targets)]
    bulk_low = np.min([np.quantile(x, _TAIL, axis=0, method="higher") for x in by_class], axis=0)
    bulk_high = np.max(
        [np.quantile(x, 1 - _TAIL, axis=0, method="lower") for x in by_class], axis=0
    )
    slack = np.where(differ(bulk_low, bulk_high), 2 * (bulk_high - bulk_low), np.inf)
    usual = (features >= bulk_low - slack) & (features <= bulk_high + slack)
    low = features.min(axis=0, where=usual, initial=np.inf)
    high = features.max(axis=0, where=usual, initial=-np.inf)
    centre, half = low / 2 + high / 2, high / 2 - low / 2
    return Scaling(
        centre, np.where(differ(low, high), _HEADROOM * half, np.maximum(np.abs(centre), 1))
    )


def clipped_units(scaling: Scaling, features: Floats) -> Floats:
    """What a float model learns from. Rounding leaves a constant column no noise to learn."""
    return np.clip(scaling.units(features), -1, 1).round(10)
