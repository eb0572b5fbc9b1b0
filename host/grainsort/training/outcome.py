"""A trained model, with everything that is reported about it."""

from dataclasses import dataclass
from typing import Any

from grainsort.runtime import Model
from grainsort.training.dataset import Dataset
from grainsort.training.fitting import Fitted
from grainsort.training.validation import Validation


@dataclass(frozen=True, eq=False)
class Outcome:
    """`model` is fitted on all the data; `validation` tests the way that it was made."""

    model: Model
    data: Dataset
    fitted: Fitted
    validation: Validation
    ungrouped: Validation | None  # in random folds, where the kernels have groups

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.model.training.warnings

    @property
    def folds_text(self) -> str:
        return self.data.folds_text(self.validation.folds)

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
            "folds": found.folds,
            "grouped": self.data.grouped,
            "cv_accuracy": found.accuracy,
            "cv_accuracy_float": found.float_accuracy,
            "cv_interval": list(found.interval),
            "cv_accuracy_random_folds": (self.ungrouped or found).accuracy,
            "cv_unknown": float(found.unknown.mean()),
            "confusion": found.confusion.tolist(),
            "recall": dict(zip(model.classes, found.recall.tolist(), strict=True)),
            "precision": dict(zip(model.classes, found.precision.tolist(), strict=True)),
            "mean_absolute_error": found.mean_absolute_error,
            "warnings": list(self.warnings),
        }
