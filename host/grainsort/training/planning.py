"""Which features are measured, and which of them a model may use."""

from dataclasses import replace
from typing import Any

import numpy as np

from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.models.base import varies
from grainsort.training.candidates import Plan
from grainsort.training.options import Options
from grainsort.vision.features import FEATURE_SETS, feature_names, subject_of
from grainsort.vision.imaging import Imaging

# Always used, even where fewer would classify as well: the gate needs them for foreign objects.
_CORE_SETS = ("size", "colour")
# Any first layer can form these from red, green and blue, so they would only cost logic.
_DIFFERENCES = ("red_minus_green", "green_minus_blue", "red_minus_blue")
# A search would be misled, since the filters have seen its folds. Longer words cost much logic.
_AFTER_FILTERS: dict[str, Any] = {"hidden": (16,), "activation": "relu", "bits": 6}
_ALPHA_A_KERNEL = 0.011  # strong, since the filters make their own kernels look too easy
AUTOMATIC_SETS = (*_CORE_SETS, "texture", "histogram")


def imaging_for(options: Options) -> Imaging:
    """How to measure pictures for these options."""
    options = options.resolved()
    sets, shrink = options.features or AUTOMATIC_SETS, options.shrink
    if "learned" in sets:  # training adds them, at a scale that it chooses
        sets, shrink = tuple(name for name in sets if name != "learned"), shrink or 0
    aspect = 1.0 if options.aspect is None else options.aspect
    return Imaging(sets, subject_of(sets), shrink=1 if shrink is None else shrink, aspect=aspect)


def columns_of(samples: Samples, sets: tuple[str, ...]) -> tuple[int, ...]:
    names = feature_names(sets)
    if missing := [name for name in names if name not in samples.names]:
        raise InputError(
            f"{samples.sources[0]}: has no feature {missing[0]!r}, which {','.join(sets)} needs; "
            "feature sets are measured in pictures, so leave out --features for a table"
        )
    return tuple(samples.names.index(name) for name in names)


def whole_sets(samples: Samples) -> list[str]:
    """The feature sets of which the samples have every column."""
    return [name for name, known in FEATURE_SETS.items() if {*known.names} <= {*samples.names}]


def plan_for(samples: Samples, asked: Options) -> Plan:
    """On a table, a recipe takes the table's own columns; constant ones are left out."""
    options, sets = asked.resolved(), whole_sets(samples)
    if samples.imaging and (filters := samples.imaging.filters):
        unused = feature_names(["learned"])[filters.channels :]
        columns = columns_of(samples, options.features or samples.imaging.feature_sets)
        columns = tuple(k for k in columns if samples.names[k] not in unused)
        if options.model == "mlp" and not options.optimise:
            gaps = {k: v for k, v in _AFTER_FILTERS.items() if getattr(options, k) is None}
            return Plan(replace(options, **gaps), columns, alpha=_ALPHA_A_KERNEL * len(samples))
        return Plan(options, columns)
    if options.recipe == "line" and not asked.features and samples.imaging:
        core, *extras = (columns_of(samples, (name,)) for name in options.features or ())
        return Plan(options, core, tuple(extras))
    if options.features and (asked.features or samples.imaging or {*options.features} <= {*sets}):
        return Plan(options, columns_of(samples, options.features))
    if samples.imaging is None:
        varying = np.flatnonzero(varies(samples.features))
        return Plan(options, tuple(varying.tolist()))
    if not {*_CORE_SETS} <= {*sets}:
        return Plan(options, tuple(range(len(samples.names))))
    extras = [columns_of(samples, (name,)) for name in sets if name not in _CORE_SETS]
    core = tuple(k for k in columns_of(samples, _CORE_SETS) if samples.names[k] not in _DIFFERENCES)
    return Plan(options, core, tuple(extras))
