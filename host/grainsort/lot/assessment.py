"""A lot's shares, grades, weight and value, from its tally alone."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from grainsort.data.names import name_key
from grainsort.data.numbers import Notation
from grainsort.errors import InputError
from grainsort.lot.brokens import Brokens
from grainsort.lot.drift import describe_swap, excess_unknown, mostly_unknown
from grainsort.lot.grades import GradeResult, Standard, standards_for
from grainsort.lot.shares import Interval, Mixture, wilson
from grainsort.lot.tally import Tally
from grainsort.runtime import Model
from grainsort.runtime.good_product import GOOD

MAX_AMOUNT = 1e12
_MOST_IN_CLUMPS = 0.25  # the kernels in a clump are only estimated, and some lie under others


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
    shares_by_area: Mapping[str, Interval] = field(default_factory=dict)
    grades: tuple[GradeResult, ...] = ()
    brokens: Brokens | None = None
    value: Interval | None = None  # in the unit of the prices
    unlike: str | None = None  # why there are no shares, if the lot is unlike the training data
    warnings: tuple[str, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(dict(zip(self.model.classes, self.tally.counts.tolist(), strict=True)))
        counts.update(unknown=self.tally.unknown, clump=self.tally.clump)
        return dict(counts)

    @property
    def counted_among(self) -> int:
        """The kernels that the shares are of."""
        return self.tally.kernels if self.model.good else self.tally.recognised

    @property
    def thousand_kernel_weight(self) -> float | None:
        mass, kernels = self.terms.mass, self.tally.weighed
        return 1000 * mass / kernels if mass and _is_countable(self.tally) else None

    def as_json(self) -> dict[str, Any]:
        return {
            "total": self.tally.total,
            "counts": self.counts,
            **({"reasons": dict(self.tally.reasons)} if self.tally.reasons else {}),
            "border": self.tally.border,
            "saturated": self.tally.saturated,
            "shares": {name: asdict(share) for name, share in self.shares.items()},
            "shares_by_area": {name: asdict(share) for name, share in self.shares_by_area.items()},
            "brokens": self.brokens and asdict(self.brokens),
            "unlike_training": self.unlike,
            "grades": [
                {
                    "standard": result.standard.name,
                    "grade": result.grade,
                    "possible": result.possible,
                    "classes": result.classes,
                    "share": asdict(result.share),
                    "share_by_area": result.share_by_area and asdict(result.share_by_area),
                    "basis": result.basis,
                }
                for result in self.grades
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
    drift: str | None = None,
    swapped: tuple[str, str] | None = None,
    brokens: Brokens | None = None,
    warnings: Sequence[str] = (),
) -> Lot:
    """`drift` says how the kernels' features differ from the training data, if they do."""
    terms = terms or terms_for(model)
    if model.good:
        return _good_or_not(Lot(model, tally, terms, {}, brokens=brokens), drift, warnings)
    if (drift := mostly_unknown(tally) or drift) or swapped:
        cure = (
            "Check that the lamp, camera, scale and units are those of the training, "
            "or train on such kernels"
        )
        cause = describe_swap(swapped) if swapped else f"{drift}. {cure}"
        unlike = f"This lot is unlike the training data, so no shares are given: {cause}."
        return Lot(model, tally, terms, {}, unlike=unlike, warnings=(*warnings, unlike))
    excess = excess_unknown(model, tally.unknown, tally.kernels)
    warnings = (*warnings, *_warnings(model, tally, terms, excess))
    if not tally.recognised:
        return Lot(model, tally, terms, {}, warnings=warnings)

    record, by_area = model.training, None
    # Large kernels touch more often, so the loose ones of a crowded tray are no fair sample.
    crowded = max(0, tally.in_clumps / tally.weighed - _MOST_IN_CLUMPS) / (1 - _MOST_IN_CLUMPS)
    mixture = partial(Mixture, tally.counts, record.confusion, record.unknown)
    by_count = mixture(excess=excess + crowded * (1 - excess))
    if (areas := tally.areas) is not None:
        if excess:  # the same part of the unknown kernels, by their area
            excess *= float(areas[0, -1] / areas[0].sum()) / (tally.unknown / tally.kernels)
        by_area = mixture(areas[:, :-1], excess + crowded * (1 - excess))
    grades = []
    for standard in terms.standards:
        members = standard.members(model.classes)
        names = tuple(compress(model.classes, members))
        shares = by_count.share_of(members), by_area.share_of(members) if by_area else None
        grades.append(GradeResult(standard, names, *shares))
    prices = [terms.prices.get(name, 0.0) for name in model.classes] if terms.prices else None
    return Lot(
        model,
        tally,
        terms,
        shares=dict(zip(model.classes, by_count.shares(), strict=True)),
        shares_by_area=dict(zip(model.classes, by_area.shares(), strict=True)) if by_area else {},
        grades=tuple(grades),
        brokens=brokens,
        value=by_count.value_of(prices) if prices else None,
        warnings=warnings,
    )


def _good_or_not(lot: Lot, drift: str | None, warnings: Sequence[str]) -> Lot:
    """For a model of good product. Its mistakes on defects are not known, so none is corrected."""
    tally, terms = lot.tally, lot.terms
    warnings = [*warnings, *_warnings(lot.model, tally, terms, excess=0)]
    if drift := drift or mostly_unknown(tally):
        warnings.append(f"{drift}; unless the lot is that bad, check the lamp, camera and scale")
    if not tally.kernels:
        return replace(lot, warnings=tuple(warnings))
    share, value = wilson(tally.recognised, tally.kernels), None
    if terms.prices:
        price = terms.prices[GOOD]
        value = Interval(price * share.estimate, *sorted((price * share.low, price * share.high)))
    return replace(lot, shares={GOOD: share}, value=value, warnings=tuple(warnings))


def _is_countable(tally: Tally) -> bool:
    return tally.weighed > 0 and tally.clumped <= _MOST_IN_CLUMPS * tally.weighed


def _warnings(model: Model, tally: Tally, terms: Terms, excess: float) -> list[str]:
    warnings = []
    if not tally.kernels:
        warnings.append("no whole kernel was found, so there are no shares")
    elif excess > 0.03:
        warnings.append(
            f"{tally.unknown:,} of {tally.kernels:,} kernels are unknown, more than usual for this "
            "model; they could be of any class, so the intervals are wider"
        )
    if tally.clumped > 0.1 * tally.weighed:
        no_weight = ", so no weight is given" if terms.mass and not _is_countable(tally) else ""
        warnings.append(
            f"about {tally.clumped:,} kernels lie in clumps and were not classified{no_weight}; "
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
