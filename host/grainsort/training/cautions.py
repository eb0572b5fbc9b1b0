"""Warnings about what the folds found."""

from collections.abc import Iterator

import numpy as np

from grainsort.training.options import Options
from grainsort.training.validation import Validation

_WIDE_GAP = 0.10
_COSTLY_ROUNDING = 0.01
_MANY_UNKNOWN = 0.05


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def cautions(
    classes: tuple[str, ...], found: Validation, ungrouped: Validation | None, options: Options
) -> Iterator[str]:
    """`ungrouped` is the same model in random folds, where the kernels have groups."""
    counts = found.confusion.sum(axis=1)
    if not found.beats_guessing:
        yield (
            f"the model is no better than guessing, as far as these kernels can show: it scores "
            f"{_percent(found.accuracy)}, and always naming the commonest class scores "
            f"{_percent(counts.max() / counts.sum())}; try other features or more examples"
        )
    elif (missed := np.flatnonzero((found.recall == 0) & (counts > 0))).size:
        names = ", ".join(repr(classes[k]) for k in missed)
        yield f"the model never recognised {names}; try other features or more examples"
    if ungrouped and ungrouped.accuracy - found.accuracy > _WIDE_GAP:
        yield (
            f"grouped and random folds disagree widely: {_percent(found.accuracy)} with each scan "
            f"or group kept whole, {_percent(ungrouped.accuracy)} at random. The model learns the "
            "scan more than the class, so expect the lower figure; keep light and scale the same, "
            "and add scans of each class"
        )
    allowed = options.margin_share if options.optimise else 0.0
    if found.float_accuracy - found.accuracy > allowed + max(
        _COSTLY_ROUNDING, 2.5 / len(found.rows)
    ):
        cure = "give a smaller --margin" if options.optimise else "give more --bits"
        yield (
            f"fixed point scores {_percent(found.accuracy)} where float scores "
            f"{_percent(found.float_accuracy)}; {cure}"
        )
    if found.unknown.mean() > max(_MANY_UNKNOWN, 3.5 / len(found.rows)):
        yield (
            f"{_percent(found.unknown.mean())} of the held-out kernels were called unknown; "
            "look for stray objects or wrong values, or add more varied scans"
        )
