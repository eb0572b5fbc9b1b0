"""A lot's shares, grades, weight and value, from its tally alone."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from grainsort.data.names import name_key
from grainsort.data.numbers import Notation
from grainsort.errors import InputError
from grainsort.lot.grades import Standard, Verdict, standards_for
from grainsort.lot.likeness import mostly_unknown
from grainsort.lot.shares import Interval, Mixture, wilson
from grainsort.lot.tally import Tally
from grainsort.runtime import Model

MAX_AMOUNT = 1e12


@dataclass(frozen=True)
class Terms:
    """What the buyer asks of a lot. Made by `terms_for`, so that a slip shows before the work."""

    standards: tuple[Standard, ...] = ()
    mass: float | None = None  # of the sample, in grams
    prices: Mapping[str, float] | None = None


@dataclass(frozen=True)
class Lot:
    """`shares` are of the kernels of the model's classes, and empty if none can be given."""

    model: Model
    tally: Tally
    terms: Terms
    shares: Mapping[str, Interval]
    verdicts: tuple[Verdict, ...] = ()
    value: Interval | None = None  # in the unit of the prices
    unlike: str | None = None  # why there are no shares, if the lot is unlike the training data
    warnings: tuple[str, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(dict(zip(self.model.classes, self.tally.counts.tolist(), strict=True)))
        counts.update(unknown=self.tally.unknown, clump=self.tally.clump)
        return dict(counts)

    @property
    def thousand_kernel_weight(self) -> float | None:
        mass, kernels = self.terms.mass, self.tally.weighed
        return 1000 * mass / kernels if mass and kernels else None

    def as_json(self) -> dict[str, Any]:
        return {
            "total": self.tally.total,
            "counts": self.counts,
            "border": self.tally.border,
            "saturated": self.tally.saturated,
            "shares": {name: asdict(share) for name, share in self.shares.items()},
            "unlike_training": self.unlike,
            "grades": [
                {
                    "standard": verdict.standard.name,
                    "grade": verdict.grade,
                    "possible": verdict.possible,
                    "classes": verdict.classes,
                    "share": asdict(verdict.share),
                }
                for verdict in self.verdicts
            ],
            "thousand_kernel_weight": self.thousand_kernel_weight,
            "value": asdict(self.value) if self.value else None,
            "model": self.model.identity,
            "warnings": list(self.warnings),
        }


def terms_for(
    model: Model,
    *,
    grades: Sequence[Path] = (),
    mass: float | None = None,
    prices: Sequence[str] = (),
) -> Terms:
    """`grades` are files to add to the built-in limits; each of `prices` is "CLASS=VALUE"."""
    if mass is not None and not 0 < mass < MAX_AMOUNT:
        raise InputError(f"--mass {mass:g}: give the sample's mass in grams, above 0")
    return Terms(tuple(standards_for(model.classes, grades)), mass, _prices(model, prices) or None)


def assess(
    model: Model,
    tally: Tally,
    terms: Terms | None = None,
    *,
    finding: str | None = None,
    warnings: Sequence[str] = (),
) -> Lot:
    """`finding` is what `likeness.shifted` found, where the kernels' features were at hand."""
    terms = terms or terms_for(model)
    if finding := mostly_unknown(tally) or finding:
        unlike = (
            f"This lot is unlike the training data, so no shares are given: {finding}. Check that "
            "the lamp, camera, scale and units are those of the training, or train on such kernels."
        )
        return Lot(model, tally, terms, {}, unlike=unlike, warnings=(*warnings, unlike))
    lot = Lot(model, tally, terms, {}, warnings=(*warnings, *_warnings(model, tally, terms)))
    if not tally.recognised:
        return lot

    mixture = Mixture(tally.counts, model.training.confusion, model.training.unknown)
    strangers = _strangers(model, tally)
    verdicts = []
    for standard in terms.standards:
        members = standard.members(model.classes)
        names = tuple(name for name, member in zip(model.classes, members, strict=True) if member)
        share = _widened(mixture.share_of(members), strangers, 0, 1)
        verdicts.append(Verdict(standard, names, share))
    value = None
    if terms.prices:
        prices = [terms.prices.get(name, 0.0) for name in model.classes]
        value = _widened(mixture.mean_of(prices), strangers, min(0, *prices), max(prices))
    shares = dict(zip(model.classes, mixture.shares(), strict=True))
    return replace(lot, shares=shares, verdicts=tuple(verdicts), value=value)


def _strangers(model: Model, tally: Tally) -> float:
    """The share of unknown kernels beyond those that the gate turns away from any lot."""
    usual = float(model.training.unknown.sum() / model.training.confusion.sum())
    unknown = wilson(tally.unknown, tally.kernels)
    return (unknown.estimate - usual) / (1 - usual) if unknown.low > usual else 0.0


def _widened(interval: Interval, strangers: float, least: float, most: float) -> Interval:
    """Nobody knows on which side of a limit the strangers would count, or what they are worth."""
    return Interval(
        interval.estimate,
        interval.low - strangers * (interval.low - least),
        min(most, interval.high + strangers * (most - interval.high)),
    )


def _warnings(model: Model, tally: Tally, terms: Terms) -> list[str]:
    warnings = []
    if not tally.kernels:
        warnings.append("no whole kernel was found, so there are no shares")
    elif _strangers(model, tally) > 0.03:
        warnings.append(
            f"{tally.unknown:,} of {tally.kernels:,} kernels are unknown, more than usual for this "
            "model; the shares are of the others"
        )
    if tally.in_clumps > 0.1 * tally.weighed:
        warnings.append(
            f"about {tally.in_clumps:,} kernels lie in clumps and were not classified; "
            "spread them out and scan again"
        )
    if terms.prices and (free := [name for name in model.classes if name not in terms.prices]):
        warnings.append(f"valued at 0, having no price: {', '.join(free)}")
    return warnings


def _prices(model: Model, texts: Sequence[str]) -> dict[str, float]:
    by_key = {name_key(name): name for name in model.classes}
    prices: dict[str, float] = {}
    for text in texts:
        given, _, amount = text.rpartition("=")
        name = given if given in model.classes else by_key.get(name_key(given))
        if name is None:
            raise InputError(
                f"--price {text}: give CLASS=VALUE, with one of {', '.join(model.classes)}"
            )
        price = Notation().number(amount)
        if math.isnan(price) or abs(price) >= MAX_AMOUNT or "%" in amount:
            raise InputError(f"--price {text}: give a plain number, such as {name}=1250.50")
        if prices.setdefault(name, price) != price:
            raise InputError(f"--price {text}: {name} has a price already; give it one")
    return prices
