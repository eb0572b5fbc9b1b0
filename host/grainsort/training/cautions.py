"""Warnings about what the folds found."""

from collections.abc import Iterator, Mapping

import numpy as np

from grainsort.training.options import Options
from grainsort.training.validation import Validation

_WIDE_GAP = 0.10
_COSTLY_ROUNDING = 0.01
_MANY_UNKNOWN = 0.05
# Shares of the way from chance to a perfect score.
_NO_SKILL = 0.05  # guessing, however many kernels show it
_SOME_SKILL = 1 / 3  # not guessing, though few kernels may leave it unproven
_LIKELY_LEAD, _SURE_LEAD = 2.0, 2.5  # in standard errors


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def against_chance(found: Validation) -> str | None:
    """A score near chance is guessing. A high one from few kernels or groups is only unproven."""
    skill = (found.mean_recall - found.chance) / max(1 - found.chance, 0.5)
    lead = found.errors_above_chance
    is_guessing = skill < _NO_SKILL or (lead < _LIKELY_LEAD and skill < _SOME_SKILL)
    if lead > _SURE_LEAD and not is_guessing:
        return None
    scores = (
        f"it gets {_percent(found.mean_recall)} of the average class right, "
        f"and chance gets {_percent(found.chance)}"
    )
    if is_guessing:
        return (
            f"the model is no better than guessing, as far as these kernels can show: {scores}; "
            "try other features or more examples"
        )
    groups = len(np.unique(found.groups))
    what = "kernels" if groups == len(found.rows) else "scans or groups"
    return (
        f"the score is uncertain: {scores}, but {groups:,} {what} are too few to be sure; add more"
    )


def cautions(
    classes: tuple[str, ...],
    found: Validation,
    ungrouped: Validation | None,
    options: Options,
    held_out: Mapping[str, Validation] | None = None,
) -> Iterator[str]:
    """`ungrouped` is the same model in random folds, where the kernels have groups."""
    counts = found.confusion.sum(axis=1)
    if luck := against_chance(found):
        yield luck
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
    for split, part in (held_out or {}).items():
        expected = float(found.recall[part.targets].mean())  # for that split's mix of classes
        if expected - part.accuracy > _WIDE_GAP and expected > part.interval[1]:
            yield (
                f"the {split} split scores {_percent(part.accuracy)} but the folds score "
                f"{_percent(expected)}. Its kernels differ from the training ones, so expect the "
                "lower figure; add training scans like them"
            )
    allowed = options.margin_share if options.optimise else 0.0
    if found.float_accuracy - found.accuracy > allowed + max(
        _COSTLY_ROUNDING, 2.5 / len(found.rows)
    ):
        cure = "give a smaller --margin" if options.optimise else "give more --bits"
        cure = "give more --luts" if options.luts else cure
        yield (
            f"fixed point scores {_percent(found.accuracy)} where float scores "
            f"{_percent(found.float_accuracy)}; {cure}"
        )
    if found.unknown.mean() > max(_MANY_UNKNOWN, 3.5 / len(found.rows)):
        yield (
            f"{_percent(found.unknown.mean())} of the held-out kernels were called unknown; "
            "look for stray objects or wrong values, or add more varied scans"
        )
