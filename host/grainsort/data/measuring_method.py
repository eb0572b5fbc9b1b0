"""How the table that `measure` wrote was measured, and whether a model measures alike."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from grainsort.data.scale import STRAY_TAGS, check_scale, needs_scale
from grainsort.errors import InputError
from grainsort.vision.imaging import Imaging

if TYPE_CHECKING:
    from grainsort.data.table import Table

METHOD_COLUMN = "measured_with"
_CURE = "give the pictures themselves, or measure them again with: grainsort measure --model MODEL"


def method_of(imaging: Imaging) -> str:
    """Equal for settings that find the same outlines. The scale has a column of its own."""
    if "stream" not in imaging.feature_sets:
        return imaging.subject
    from grainsort.program.serial import converter  # slow to load

    settings = converter.unstructure(replace(imaging, feature_sets=("stream",), dpi=None))
    return "line-" + hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]


def check_measured_table(table: "Table", imaging: Imaging, dpi: float | None) -> None:
    """`dpi` is the scale of the rows that state none."""
    if other := _methods(table) - {method_of(imaging)}:
        raise InputError(
            f"{table.path}: its objects were outlined in another way ({min(other)}) than the "
            f"model outlines them ({method_of(imaging)}), which changes every feature; {_CURE}"
        )
    for scale in (stated or dpi for stated in _scales(table)):
        if needs_scale(imaging):
            check_scale(table.path, scale, imaging.dpi)
        if scale and imaging.dpi and abs(scale / imaging.dpi - 1) > 0.01:
            raise InputError(
                f"{table.path}: was measured at {scale:g} dpi, and the model at "
                f"{imaging.dpi:g}; {_CURE}"
            )


def describe_methods(table: "Table") -> frozenset[str]:
    """What a model that is trained on this table remembers of it."""
    scales = [f"at {dpi:g} dpi" if dpi else "with no scale" for dpi in _scales(table)]
    return frozenset(f"{method} {scale}" for method in _methods(table) for scale in scales)


def check_methods(source: object, methods: frozenset[str], trained: Collection[str]) -> None:
    """For a model that was trained on a measured table."""
    if trained and (other := methods.difference(trained)):
        raise InputError(
            f"{source}: was measured as {min(other)}, and the model's training table as "
            f"{min(trained)}; measure both in the same way, or train on the pictures themselves"
        )


def _scales(table: "Table") -> list[float]:
    """0 stands for rows with no scale."""
    scales = np.nan_to_num(column.values) if (column := table.named("dpi")) else np.zeros(1)
    return np.unique(scales).tolist() if np.mean(scales > 0) >= STRAY_TAGS else [0]


def _methods(table: "Table") -> set[str]:
    """Without the column, the table's feature sets show the method."""
    from grainsort.vision.features import FEATURE_SETS, feature_names, subject_of  # loads OpenCV

    if column := table.named(METHOD_COLUMN):
        return {text.strip() for text in column.texts()}
    sets = [name for name in FEATURE_SETS if table.named(feature_names([name])[-1])]
    return {"line" if "stream" in sets else subject_of(sets)}
