"""Tables and pictures through a model: a result for each kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from grainsort.arrays import Bools, Floats, Ints, Texts
from grainsort.data.csv_text import csv_cell, csv_text
from grainsort.data.load import load_for_model
from grainsort.data.measuring_method import check_methods
from grainsort.data.names import name_key
from grainsort.data.samples import Samples
from grainsort.data.table import listed
from grainsort.data.table_format import TableFormat
from grainsort.lot.assessment import Lot, Terms, assess
from grainsort.lot.brokens import find_brokens
from grainsort.lot.drift import describe_shift, swapped_columns
from grainsort.lot.tally import Tally, area_sums
from grainsort.program import Results
from grainsort.runtime import Device, Model
from grainsort.runtime.good_product import count_reasons

if TYPE_CHECKING:  # OpenCV and Pillow are slow to load, and a table needs neither
    from grainsort.vision.measure import Measured
OUTLINED_SCANS = 12  # outlines take the most memory, and a report shows only so many
_ROWS_AT_ONCE = 10_000
_LARGEST_SIZE = 1e100  # its square must be finite


@dataclass(frozen=True, eq=False)
class Classified:
    """`samples` holds every object; `results` has a row for each whole kernel among them."""

    model: Model
    samples: Samples
    results: Results
    pictures: tuple[Measured, ...]
    device: str

    @cached_property
    def whole(self) -> Bools:
        return self.samples.statuses == "kernel"

    @cached_property
    def outcomes(self) -> Texts:
        """For each object: its class, "unknown", "clump", "border" or "other"."""
        names = np.array([*self.model.classes, "unknown"], dtype=object)
        outcomes = self.samples.statuses.copy()
        outcomes[self.whole] = names[np.where(self.results.unknown, -1, self.results.best)]
        return outcomes

    @cached_property
    def reasons(self) -> Texts:
        """For a model of good product: why each object is not good, or "" if that is not known."""
        reasons, features = np.full(len(self.samples), "", object), self.samples.features
        if self.samples.spotted is not None:
            reasons[self.samples.spotted] = "spotted"
        reasons[self.whole] = self.model.reasons(features[self.whole], self.results.unknown)
        return reasons

    def outcomes_by_picture(self) -> Iterator[tuple[Measured, Texts]]:
        starts: dict[str, int] = {}
        for row in np.flatnonzero(self.samples.items == 1).tolist():
            starts.setdefault(self.samples.sources[row], row)
        for picture in self.pictures:
            start = starts.get(picture.source, 0)
            yield picture, self.outcomes[start : start + len(picture)]

    def sizes(self, name: str) -> Floats | None:
        """Each whole kernel's "area" or "length" in one unit, if the input gives that."""
        pictures = self.pictures
        if pictures and sum(map(len, pictures)) == len(self.samples):
            is_leaf = self.model.imaging and self.model.imaging.subject == "leaf"
            if is_leaf or len({not picture.dpi for picture in pictures}) > 1:
                return None
            power = 2 if name == "area" else 1
            sizes = np.concatenate([getattr(p, name) / (p.dpi or 1) ** power for p in pictures])
        else:
            keys = [name_key(feature).removeprefix("stream") for feature in self.samples.names]
            if name not in keys:
                return None
            sizes = self.samples.features[:, keys.index(name)]
        sizes = sizes[self.whole]
        return sizes if sizes.size and 0 < sizes.min() <= sizes.max() < _LARGEST_SIZE else None

    def tally(self) -> Tally:
        classes, areas = len(self.model.classes), self.sizes("area")
        outcomes = np.where(self.results.unknown, classes, self.results.best)
        counts: Ints = np.bincount(outcomes.astype(np.intp), minlength=classes + 1).astype(np.int64)
        return Tally(
            counts[:-1],
            unknown=int(counts[-1]),
            clump=int((self.samples.statuses == "clump").sum()),
            border=int((self.samples.statuses == "border").sum()),
            saturated=int(self.results.saturated.sum()),
            in_clumps=sum(map(_kernels_in_clumps, self.pictures)),
            areas=None if areas is None else area_sums(outcomes, areas, classes + 1),
            reasons=count_reasons(self.reasons[self.whole]) if self.model.good else None,
        )

    def lot(self, terms: Terms | None = None) -> Lot:
        model, features = self.model, self.samples.take(self.whole).features
        drift = describe_shift(model, features, self.results.best)
        swapped = None if self.pictures else swapped_columns(model, features)
        brokens, lengths = None, self.sizes("length")
        if lengths is not None and (not model.imaging or model.imaging.subject == "kernels"):
            brokens = find_brokens(model, self.results, lengths, self.sizes("area"))
        warnings = [*self.samples.warnings, *self._picture_warnings()]
        return assess(
            model,
            self.tally(),
            terms,
            drift=drift,
            swapped=swapped,
            brokens=brokens,
            warnings=warnings,
        )

    @property
    def scale(self) -> str | None:
        """The scale that the pictures were taken to have; None for tables."""
        if not self.pictures:
            return None
        scales = sorted({picture.dpi for picture in self.pictures if picture.dpi})
        trained = self.model.imaging.dpi if self.model.imaging else None
        parts = [f"{dpi:g} dpi" for dpi in scales]
        if not all(picture.dpi for picture in self.pictures):
            parts.append("unknown, taken to be that of the training pictures")
        used = f"the model measures at {trained:g} dpi" if trained else "the model has none"
        return f"{', '.join(parts)}; {used}" if trained or scales else parts[0]

    def csv(self) -> str:
        """A row for each kernel and clump. Rulers and what the border cuts are left out."""
        scores = (f"score_{name}" for name in self.model.score_names)
        why = ["reason"] if self.model.good else []
        header = csv_text(["source", "item", "class", "best", "margin", *scores, *why], [])
        return "".join([header, *self._lines()])

    def _lines(self) -> Iterator[str]:
        """Each distinct text is escaped once."""
        samples, cell = self.samples, cache(csv_cell)
        records, blank = self._records(), "," * (1 + len(self.model.score_names))
        columns = samples.sources, samples.items.tolist(), self.outcomes, samples.statuses
        ends = (f",{cell(why)}\n" for why in self.reasons) if self.model.good else repeat("\n")
        for source, item, outcome, status, end in zip(*columns, ends, strict=False):
            if status in ("kernel", "clump"):
                record = next(records) if status == "kernel" else blank
                yield f"{cell(source)},{item},{cell(outcome)},{record}{end}"

    def _records(self) -> Iterator[str]:
        results, names = self.results, [csv_cell(name) for name in self.model.score_names]
        pattern = "%s" + (",%r" if results.scores.dtype.kind == "f" else ",%d") * (1 + len(names))
        for start in range(0, len(results), _ROWS_AT_ONCE):
            batch = slice(start, start + _ROWS_AT_ONCE)
            best = map(names.__getitem__, results.best[batch].tolist())
            numbers = results.margin[batch].tolist(), *results.scores[batch].T.tolist()
            yield from map(pattern.__mod__, zip(best, *numbers, strict=True))

    def _picture_warnings(self) -> list[str]:
        bare = [p.source for p in self.pictures if "kernel" not in p.statuses and not p.problem]
        more = f" and {len(bare) - 1:,} more" if len(bare) > 1 else ""
        return (
            [f"no whole kernel was found in {bare[0]}{more}"] if bare and self.whole.any() else []
        )


def classify(
    device: Device,
    paths: Sequence[Path | str],
    dpi: float | None = None,
    watch: Callable[[Measured], None] | None = None,
    table_format: TableFormat | None = None,
    ruler: float | None = None,
) -> Classified:
    """Classify tables, pictures and folders of pictures with the device's model.

    `watch` sees each picture's objects, with the outlines that the result may not keep.
    """
    model = device.model
    pictures: list[Measured] = []
    outlined = 0

    def keep(picture: Measured) -> None:
        nonlocal outlined
        if watch:
            watch(picture)
        is_shown = len(picture) > 1 and outlined < OUTLINED_SCANS
        outlined += is_shown
        outlines = picture.outlines if is_shown else ()
        pictures.append(replace(picture, outlines=outlines, features=np.empty((0, 0))))

    samples = load_for_model(
        paths,
        model.features,
        model.imaging,
        dpi=dpi,
        watch=keep,
        table_format=table_format,
        ruler=ruler,
    )
    check_methods(listed(paths, most=3), samples.methods, model.training.table_methods)
    whole = samples.take(samples.statuses == "kernel")
    results = device.run(whole.features).with_unknown(whole.spotted)
    return Classified(model, samples, results, tuple(pictures), device.description)


def _kernels_in_clumps(picture: Measured) -> int:
    """By area, which misses the kernels that lie under others."""
    kernels, clumps = (picture.area[picture.statuses == status] for status in ("kernel", "clump"))
    if not kernels.size or not clumps.size:
        return 2 * len(clumps)
    return int(np.maximum(2, np.rint(clumps / np.median(kernels))).sum())
