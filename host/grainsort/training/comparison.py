"""Models, or groups of features, ranked on the same folds."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.models.folds import Split, splits
from grainsort.training.candidates import Plan
from grainsort.training.cautions import cautions
from grainsort.training.ceiling import Ceiling
from grainsort.training.dataset import Dataset, prepare
from grainsort.training.fitting import Fitted
from grainsort.training.options import Options
from grainsort.training.planning import columns_of, plan_for, whole_sets
from grainsort.training.trainer import fit_and_validate, in_random_folds
from grainsort.training.validation import FOLDS, Validation, accuracy_interval

MODELS = {
    "MLP": "mlp",
    "SOM": "som",
    "ANFIS": "anfis",
    "logistic regression": "logistic",
    "perceptron": "perceptron",
}


@dataclass(frozen=True)
class RankedModel:
    """`cv_accuracy` is in fixed point, except for the ceiling, which has no `bits`."""

    name: str
    description: str
    cv_accuracy: float
    cv_accuracy_float: float
    cv_interval: tuple[float, float]
    mean_absolute_error: float | None
    parameters: int
    bits: int | None


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each list is ranked, the most accurate first and, on a tie, the smallest."""

    data: Dataset
    folds: int
    models: list[RankedModel]
    feature_groups: list[RankedModel]
    warnings: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """Plain values, as `compare --json` prints them."""
        return {
            "samples": len(self.data.rows),
            "classes": list(self.data.classes),
            "folds": self.folds,
            "grouped": self.data.grouped,
            "models": [asdict(entry) for entry in self.models],
            "feature_groups": [asdict(entry) for entry in self.feature_groups],
            "warnings": list(self.warnings),
        }


def compare(
    samples: Samples,
    options: Options,
    *,
    feature_groups: bool = False,
    ceiling: Ceiling | None = None,
) -> Comparison:
    """Each entry is what `train` would print for it, with the same seed."""
    if ceiling and samples.imaging is None:
        raise InputError(f"{samples.sources[0]}: is a table, and --ceiling needs pictures")
    if samples.imaging and "learned" in (options.features or ()):
        raise InputError("only `grainsort train` learns filters; leave `learned` out of --features")
    data = prepare(samples)
    folds = splits(data.rows.targets, data.rows.groups, FOLDS, options.seed)
    plans = {name: plan_for(samples, replace(options, model=kind)) for name, kind in MODELS.items()}
    tried = {name: fit_and_validate(plan, data.rows, folds, name) for name, plan in plans.items()}
    models = _ranked([_entry(name, *result) for name, result in tried.items()])

    fitted, found = tried[winner := models[0].name]
    warnings = cautions(
        data.classes, found, in_random_folds(plans[winner], data, fitted), plans[winner].options
    )
    if ceiling:
        models = _ranked([*models, _ceiling_entry(ceiling, data, folds)])
    groups = [
        _entry(name, *fit_and_validate(plan, data.rows, folds, name))
        for name, plan in (_group_plans(samples, options) if feature_groups else {}).items()
    ]
    return Comparison(data, len(folds), models, _ranked(groups), (*data.warnings, *warnings))


def _ranked(entries: list[RankedModel]) -> list[RankedModel]:
    return sorted(entries, key=lambda entry: (-entry.cv_accuracy, entry.parameters))


def _entry(name: str, fitted: Fitted, found: Validation) -> RankedModel:
    estimator = fitted.learnt.estimator
    return RankedModel(
        name=name,
        description=estimator.describe(),
        cv_accuracy=found.accuracy,
        cv_accuracy_float=found.float_accuracy,
        cv_interval=found.interval,
        mean_absolute_error=found.mean_absolute_error,
        parameters=estimator.model_.n_parameters,
        bits=fitted.quantised.bits,
    )


def _ceiling_entry(ceiling: Ceiling, data: Dataset, folds: list[Split]) -> RankedModel:
    tested = data.rows.take(np.concatenate([test for _, test in folds]))
    right = ceiling.held_out(data.samples, data.rows.targets, folds) == tested.targets
    return RankedModel(
        name="MobileNetV2",
        description="frozen, with a linear head; float only",
        cv_accuracy=float(right.mean()),
        cv_accuracy_float=float(right.mean()),
        cv_interval=accuracy_interval(right, tested.groups),
        mean_absolute_error=None,
        parameters=ceiling.n_parameters,
        bits=None,
    )


def _group_plans(samples: Samples, options: Options) -> dict[str, Plan]:
    """Each feature set alone, all of them, and what correlation-based selection keeps of all."""
    plan = plan_for(samples, options)
    unselected = replace(plan.options, select=None)
    sets = {name: columns_of(samples, (name,)) for name in whole_sets(samples)}
    everything = tuple(range(len(samples.names))) if samples.imaging else plan.columns
    return {
        **{name: Plan(unselected, own) for name, own in sets.items() if own != everything},
        "all": Plan(unselected, everything),
        "selected": Plan(replace(unselected, select="cfs"), everything),
    }
