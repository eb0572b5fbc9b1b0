"""A trained model, with everything that is reported about it."""

from dataclasses import dataclass
from typing import Any

from grainsort.runtime import Model
from grainsort.training.dataset import Dataset
from grainsort.training.fitting import Fitted
from grainsort.training.validation import Validation


@dataclass(frozen=True, eq=False)
class Outcome:
    """`model` is fitted on all the training data; `validation` tests the way that it was made."""

    model: Model
    data: Dataset
    fitted: Fitted
    validation: Validation
    ungrouped: Validation | None  # in random folds, where the kernels have groups
    held_out: dict[str, Validation]  # the model itself, on the val and test splits

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.model.training.warnings

    @property
    def folds_text(self) -> str:
        return self.data.folds_text(self.validation.folds)

    @property
    def unused_columns(self) -> list[str]:
        """Of a table: ids and text, and the measurements that are constant or not selected."""
        samples, kept = self.data.samples, self.fitted.learnt.columns.tolist()
        dropped = [f"column {name!r}" for i, name in enumerate(samples.names) if i not in kept]
        return [] if samples.imaging else [*samples.unused, *dropped]

    def summary(self) -> dict[str, Any]:
        """Plain values, as `train --json` prints them."""
        model, found, quantised = self.model, self.validation, self.fitted.quantised
        return {
            "samples": len(self.data.rows),
            "classes": list(model.classes),
            "features": list(model.features),
            "model": model.training.description,
            "identity": model.identity,
            "parameters": model.float_model.n_parameters,
            "bits": quantised.bits,
            "agreement": quantised.agreement,
            "luts_estimate": self.fitted.frontier and self.fitted.frontier.chosen.luts,
            "cv_luts_estimates": list(found.luts) or None,
            "folds": found.folds,
            "grouped": self.data.grouped,
            "cv_optimistic": self.data.optimistic,
            "cv_accuracy": found.accuracy,
            "cv_accuracy_float": found.float_accuracy,
            "cv_interval": list(found.interval),
            "cv_accuracy_random_folds": (self.ungrouped or found).accuracy,
            "cv_unknown": float(found.unknown.mean()),
            "confusion": found.confusion.tolist(),
            "recall": dict(zip(model.classes, found.recall.tolist(), strict=True)),
            "precision": dict(zip(model.classes, found.precision.tolist(), strict=True)),
            "mean_absolute_error": found.mean_absolute_error,
            "held_out": {split: self._score(part) for split, part in self.held_out.items()},
            "left_out": self.unused_columns,
            "warnings": list(self.warnings),
        }

    def _score(self, part: Validation) -> dict[str, Any]:
        counts = part.confusion.sum(axis=1)
        recalls = zip(self.model.classes, part.recall.tolist(), counts, strict=True)
        return {
            "samples": len(part.rows),
            "accuracy": part.accuracy,
            "accuracy_float": part.float_accuracy,
            "accuracy_interval": list(part.interval),
            "unknown_share": float(part.unknown.mean()),
            "confusion": part.confusion.tolist(),
            "recall": {name: recall if count else None for name, recall, count in recalls},
        }
