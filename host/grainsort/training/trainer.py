"""Training from end to end."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from grainsort.data.load import load_labelled
from grainsort.data.samples import Samples
from grainsort.data.table_format import TableFormat
from grainsort.data.table_samples import selected_names
from grainsort.extras import is_installed, not_installed, require
from grainsort.models.folds import Split, splits
from grainsort.runtime import Model
from grainsort.runtime.record import TrainingRecord
from grainsort.training.area import refuse_too_many_classes
from grainsort.training.candidates import Plan
from grainsort.training.cautions import cautions
from grainsort.training.dataset import Dataset, Rows, prepare
from grainsort.training.filters.choice import gains, may_gain
from grainsort.training.fitting import Fitted, fit_each
from grainsort.training.held_out import held_out_rows
from grainsort.training.options import Options
from grainsort.training.outcome import Outcome
from grainsort.training.planning import imaging_for, plan_for
from grainsort.training.validation import FOLDS, Validation, judge, validate
from grainsort.vision.features import feature_names

_AUTOMATIC = Options()
_MANY_KERNELS, _PARTS_OF_MANY = 4000, 8  # filters then learn from more than four fifths


def load(
    path: Path | str,
    options: Options = _AUTOMATIC,
    *,
    label: str | int | None = None,
    groups: Path | str | None = None,
    dpi: float | None = None,
    table_format: TableFormat | None = None,
) -> Samples:
    """A table's rows, or a folder's kernels with the features that `options` may use.

    Learned features are not among them: `train` adds those.
    """
    if "learned" in (options.features or ()):
        require("optax")
    read = partial(
        load_labelled, path, label=label, groups=groups, dpi=dpi, table_format=table_format
    )
    samples = read(imaging=imaging_for(options))
    if samples.imaging and samples.imaging.subject == "leaf" and not options.resolved().features:
        return read(imaging=replace(samples.imaging, feature_sets=("leaf",)))
    return samples


def train(samples: Samples, options: Options = _AUTOMATIC) -> Outcome:
    """Fit a model on all the samples, and again in each fold to learn how good it is.

    The val and test splits in `samples.held_out` only score the finished model.
    The same samples and options give the same model, bit for bit, on any number of cores.
    Learned filters are the exception: they can differ between machines.
    """
    data = prepare(samples)
    if options.resolved().optimise:
        refuse_too_many_classes(data)
    if samples.imaging and "learned" in (options.features or ()):
        return _with_filters(data, options)
    folds = splits(data.rows.targets, data.rows.groups, FOLDS, options.seed)
    plain = _outcome(data, plan_for(samples, options), folds)
    if not may_gain(plain, options):
        return plain
    if not is_installed("optax"):
        advice = f"learned filters may be more accurate, but {not_installed('optax')}"
        record = replace(plain.model.training, warnings=(*plain.warnings, advice))
        return replace(plain, model=replace(plain.model, training=record))
    filtered = _with_filters(data, replace(options, features=("stream", "learned")))
    return filtered if gains(filtered, plain) else plain


def _with_filters(data: Dataset, options: Options) -> Outcome:
    """Filters take long to learn, so they learn once, and one part is kept from them for a test."""
    from grainsort.training.filters.samples import learn_filters

    rows, sets = data.rows, options.features or ()
    parts = _PARTS_OF_MANY if len(rows) >= _MANY_KERNELS else FOLDS
    folds = splits(rows.targets, rows.groups, parts, options.seed)[:1]
    samples = learn_filters(data.samples, rows.targets, folds[0][0], sets, options.seed)
    rows = replace(rows, features=samples.features, views=samples.views)
    return _outcome(replace(data, samples=samples, rows=rows), plan_for(samples, options), folds)


def _outcome(data: Dataset, plan: Plan, folds: list[Split]) -> Outcome:
    fitted, validation = fit_and_validate(plan, data.rows, folds, "Training")
    ungrouped = None if data.has_filters else in_random_folds(plan, data, fitted)
    apart, remarks = held_out_rows(data)
    held_out = {split: judge(fitted, part, len(data.classes)) for split, part in apart.items()}
    found = cautions(data.classes, validation, ungrouped, plan.options, held_out)
    warnings = (*data.warnings, *remarks, *found)
    model = assemble(data, fitted, validation, plan.options.seed, warnings)
    return Outcome(model, data, fitted, validation, ungrouped, held_out)


def fit_and_validate(
    plan: Plan, rows: Rows, folds: list[Split], title: str
) -> tuple[Fitted, Validation]:
    """The fit on all rows, and what the same plan achieves in the folds."""
    subsets = [np.arange(len(rows)), *(train_rows for train_rows, _ in folds)]
    fitted, *fits = fit_each(plan, rows, subsets, title)
    return fitted, validate(rows, folds, fits)


def in_random_folds(plan: Plan, data: Dataset, fitted: Fitted) -> Validation | None:
    """The flattering figure, found only to warn of it, so the final model's settings will do."""
    if not data.grouped:
        return None
    rows = data.ungrouped().rows
    folds = splits(rows.targets, rows.groups, FOLDS, plan.options.seed)
    subsets = [train_rows for train_rows, _ in folds]
    fits = fit_each(plan, rows, subsets, "Trying random folds", fitted.learnt.candidate)
    return validate(rows, folds, fits)


def assemble(
    data: Dataset, fitted: Fitted, validation: Validation, seed: int, warnings: tuple[str, ...]
) -> Model:
    """The content of the model file."""
    learnt, imaging = fitted.learnt, data.samples.imaging
    names = selected_names(data.samples.names, learnt.columns.tolist())
    if imaging:
        used = (
            name
            for name in imaging.feature_sets
            # These find the outlines and the spots.
            if name in ("stream", "spots") or {*feature_names([name])} & {*names}
        )
        sets = tuple(used)
        filters = imaging.filters if "learned" in sets else None
        imaging = replace(imaging, feature_sets=sets, filters=filters)
    rows = data.rows.with_views()
    record = TrainingRecord.of(
        rows.features[:, learnt.columns],
        rows.targets,
        description=fitted.describe(),
        seed=seed,
        confusion=validation.confusion,
        unknown=validation.unknown_confusion,
        float_accuracy=validation.float_accuracy,
        warnings=warnings,
        table_methods=tuple(sorted(data.samples.methods)),
        fingerprints=data.samples.fingerprints,
    )
    return Model(
        classes=data.classes,
        features=names,
        imaging=imaging,
        scaling=learnt.scaling,
        float_model=learnt.estimator.model_,
        datapath=fitted.datapath,
        score_step=fitted.quantised.score_step,
        training=record,
    )
