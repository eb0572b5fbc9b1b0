"""Broken kernels by length: those under three quarters of a whole kernel of the same lot."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools, Floats
from grainsort.data.names import name_key
from grainsort.data.scale import size_columns
from grainsort.lot.drift import MIN_KERNELS
from grainsort.lot.shares import Interval, wilson
from grainsort.program import Results
from grainsort.runtime import Model

BROKEN_BELOW = 0.75  # of a whole kernel's length
_MAIN_SHARE = 0.1  # a class that is rarer than this may be pieces of another one


@dataclass(frozen=True)
class Brokens:
    """Shares are of all kernels, the unknown ones too."""

    count: int
    share: Interval
    share_by_area: Interval | None


def find_brokens(
    model: Model, results: Results, lengths: Floats, areas: Floats | None
) -> Brokens | None:
    """None if too few kernels are whole to show their length.

    Where classes differ in length, a short kernel may be a piece of a long one. The interval
    reaches from the shortest to the longest whole kernel that each could belong to.
    """
    best = model.nearest_classes(results.best)
    names_pieces = np.array(["broken" in name_key(name) for name in model.classes])
    recognised = ~results.unknown & ~names_pieces[best]
    counts = np.bincount(best[recognised], minlength=len(model.classes))
    if counts.sum() < MIN_KERNELS:
        return None
    of_class = np.zeros(len(counts))
    for index in np.flatnonzero(counts):
        of_class[index] = _whole_length(lengths[recognised & (best == index)])
    is_main = counts >= min(counts.max(), _MAIN_SHARE * counts.sum())
    own, longest = of_class[best], of_class[is_main].max()
    if size_columns(model.features):
        likely = np.where(recognised | is_main[best], own, of_class[counts.argmax()])
        longest = np.where(recognised & is_main[best], own, longest)
    else:  # the class says nothing about size, and may hold nothing but pieces
        likely = np.full(len(best), _whole_length(lengths[recognised]))
    shortest = np.where(recognised, own, of_class[is_main].min())
    limits = likely, np.minimum(shortest, likely), np.maximum(longest, likely)
    broken = [lengths < BROKEN_BELOW * whole for whole in limits]
    if broken[0].mean() > 0.5:
        return None
    by_area = None if areas is None else _share(broken, areas)
    return Brokens(int(broken[0].sum()), _share(broken, np.ones(len(best))), by_area)


def _whole_length(lengths: Floats) -> float:
    """The mean of those that are not broken, found from the long end."""
    long = np.median(lengths[lengths >= BROKEN_BELOW * np.quantile(lengths, 0.9)])
    return float(lengths[lengths >= BROKEN_BELOW * long].mean())


def _share(broken: list[Bools], weights: Floats) -> Interval:
    size = weights.sum() ** 2 / (weights**2).sum()  # of an equally good sample of equal weights
    likely, fewest, most = (wilson(size * weights[b].sum() / weights.sum(), size) for b in broken)
    return Interval(float(likely.estimate), float(fewest.low), float(most.high))
