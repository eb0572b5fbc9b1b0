"""A model's score on labelled data."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.arrays import Ints
from grainsort.data.load import load_for_model
from grainsort.data.measuring_method import check_methods
from grainsort.data.names import match_classes
from grainsort.data.table import listed
from grainsort.data.table_format import TableFormat
from grainsort.errors import InputError
from grainsort.lot.drift import describe_shift, describe_swap, swapped_columns
from grainsort.lot.shares import Interval, wilson
from grainsort.runtime import Device
from grainsort.runtime.good_product import GOOD, count_reasons


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Kernels of classes that the model lacks are counted apart, as `strangers`."""

    classes: tuple[str, ...]
    confusion: Ints  # true class by best class, before any kernel is called unknown
    unknown: int
    saturated: int
    strangers: int
    strangers_unknown: int
    device: str
    warnings: tuple[str, ...]
    split: str | None = None  # the part that was scored, of a data set that has several

    @property
    def samples(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> Interval:
        return wilson(int(self.confusion.trace()), self.samples)

    def recall(self) -> list[float | None]:
        return self._right_among(self.confusion.sum(axis=1))

    def precision(self) -> list[float | None]:
        return self._right_among(self.confusion.sum(axis=0))

    def _right_among(self, totals: Ints) -> list[float | None]:
        pairs = zip(self.confusion.diagonal().tolist(), totals.tolist(), strict=True)
        return [right / total if total else None for right, total in pairs]

    def as_json(self) -> dict[str, Any]:
        return {
            "samples": self.samples,
            "accuracy": self.accuracy.estimate,
            "accuracy_interval": [self.accuracy.low, self.accuracy.high],
            **asdict(self),
            "confusion": self.confusion.tolist(),
            "recall": dict(zip(self.classes, self.recall(), strict=True)),
            "precision": dict(zip(self.classes, self.precision(), strict=True)),
        }


@dataclass(frozen=True, eq=False)
class GoodEvaluation:
    """Of a model of good product: each class's kernels, and why those that were unknown were so."""

    kernels: dict[str, int]
    reasons: dict[str, dict[str, int]]
    device: str
    warnings: tuple[str, ...]
    split: str | None = None

    def as_json(self) -> dict[str, Any]:
        """The class `good` is the good product, and all others are defects."""
        unknown = {name: sum(counts.values()) for name, counts in self.reasons.items()}
        good = [name for name, place in match_classes(unknown, [GOOD]).items() if place >= 0]
        samples, lost = (sum(counts[name] for name in good) for counts in (self.kernels, unknown))
        strangers, removed = sum(self.kernels.values()) - samples, sum(unknown.values()) - lost
        return {
            "samples": samples,
            "accuracy": (samples - lost + removed) / (samples + strangers) if samples else None,
            "classes": [GOOD],
            "unknown": lost,
            "strangers": strangers,
            "strangers_unknown": removed,
            "good_lost": lost / samples if samples else None,
            "removed": removed / strangers if samples and strangers else None,
            "unknown_share": {name: unknown[name] / count for name, count in self.kernels.items()},
            **asdict(self),
        }


def evaluate(
    device: Device,
    path: Path | str,
    *,
    label: str | None = None,
    dpi: float | None = None,
    table_format: TableFormat | None = None,
) -> Evaluation | GoodEvaluation:
    """Score a labelled table, or a folder with a subfolder for each class."""
    model = device.model
    samples = load_for_model(
        [path],
        model.features,
        model.imaging,
        labelled=True,
        label=label,
        dpi=dpi,
        table_format=table_format,
    )
    check_methods(path, samples.methods, model.training.table_methods)
    labels = [] if samples.labels is None else samples.labels.tolist()
    split = None if samples.splits is None else samples.splits[0]
    if model.good:
        unknown = device.run(samples.features).with_unknown(samples.spotted).unknown
        reasons, kernels = model.reasons(samples.features, unknown), dict(Counter(labels))
        by_class = {name: count_reasons(reasons[samples.labels == name]) for name in kernels}
        return GoodEvaluation(kernels, by_class, device.description, samples.warnings, split)
    index = match_classes(labels, model.classes)
    truth = np.array([index[name] for name in labels], dtype=np.intp)
    known = truth >= 0
    foreign = listed(sorted(repr(name) for name in index if index[name] < 0))
    if not known.any():
        raise InputError(
            f"{path}: its classes ({foreign}) are not the model's "
            f"({listed(map(repr, model.classes))}); rename them to match"
        )

    if not samples.imaging and (pair := swapped_columns(model, samples.features[known])):
        raise InputError(f"{path}: {describe_swap(pair)}")
    results = device.run(samples.features).with_unknown(samples.spotted)
    confusion = np.zeros((len(model.classes),) * 2, np.int64)
    np.add.at(confusion, (truth[known], results.best[known].astype(np.intp)), 1)
    warnings = list(samples.warnings)
    if foreign:
        warnings.append(
            f"left out of the accuracy, as the model lacks their classes ({foreign}): "
            f"{np.count_nonzero(~known):,} kernels"
        )
    if drift := describe_shift(model, samples.features[known], results.best[known]):
        warnings.append(f"{path} is unlike the training data: {drift}")
    return Evaluation(
        classes=model.classes,
        confusion=confusion,
        unknown=int(results.unknown[known].sum()),
        saturated=int(results.saturated.sum()),
        strangers=int((~known).sum()),
        strangers_unknown=int(results.unknown[~known].sum()),
        device=device.description,
        warnings=tuple(warnings),
        split=split,
    )
