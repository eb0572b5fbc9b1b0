"""When `--recipe line` tries filters, and when it keeps them."""

import numpy as np

from grainsort.training.options import Options
from grainsort.training.outcome import Outcome

FEWEST_KERNELS = 2000  # with fewer, the held-out part is too small to show a gain
_GOOD_ENOUGH = 0.95
_WORTH_LOGIC = 0.01


def may_gain(plain: Outcome, asked: Options) -> bool:
    """Filters take minutes to learn, so a small or easy job does without them."""
    options = asked.resolved()
    is_open = options.recipe == "line" and not (asked.features or options.optimise)
    return (
        is_open
        and options.model == "mlp"
        and plain.data.samples.product is not None
        and len(plain.data.rows) >= FEWEST_KERNELS
        and plain.validation.accuracy < _GOOD_ENOUGH
    )


def gains(filtered: Outcome, plain: Outcome) -> bool:
    """On the kernels that both were tested on: by a point, and by more than the standard error."""
    new, old = filtered.validation, plain.validation
    _, in_new, in_old = np.intersect1d(new.rows, old.rows, return_indices=True)
    gain = (new.best == new.targets)[in_new].astype(float) - (old.best == old.targets)[in_old]
    by_group = np.bincount(new.groups[in_new], gain - gain.mean())
    return bool(gain.mean() > max(_WORTH_LOGIC, np.linalg.norm(by_group) / len(gain)))
