"""Kernels that a person has given another class, kept for the next training.

A correction is a place in a scan, not a row of features: the next training may measure other
features. It keeps its own link to the scan, so that it outlasts its lot.
"""

import hashlib
import os
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.progress import track
from grainsort.ui.scans import read_scan
from grainsort.ui.workspace import Item, Json, Workspace
from grainsort.vision.measure import Measured, measure_picture
from grainsort.vision.pictures import read_picture


def of_scan(workspace: Workspace, lot: Item, index: int) -> Item:
    key = hashlib.sha256(f"{lot.key}/{index}".encode()).hexdigest()[:12]
    return workspace.place("corrections", key)


def correct(workspace: Workspace, lot: Item, index: int, number: int, label: str | None) -> None:
    """Give kernel `number` of a lot's scan a class; None, or the model's own, takes that back."""
    scan, classes = read_scan(lot, index), (lot.read("grade") or {}).get("classes", [])
    kernel: Json = next((found for found in scan["objects"] if found["item"] == number), {})
    if "scores" not in kernel:
        raise InputError(f"{scan['name']}: item {number} is not a whole kernel; choose one that is")
    if label is not None and label not in classes:
        raise InputError(f"there is no class {label!r}; choose from {', '.join(classes)}")
    kept = of_scan(workspace, lot, index)
    before = kept.read("about")
    kernels = {**(before["kernels"] if before else {})}
    kernels[str(number)] = {"label": label, "centre": kernel["centre"]}
    if label in (None, kernel["outcome"]):
        del kernels[str(number)]
    if kernels:
        if not before:
            _link(lot.files / scan["name"], kept.files / Path(scan["name"]).name)
        facts = {"dpi": scan["dpi"], "synthetic": lot.about["synthetic"], "classes": classes}
        kept.describe(scan["name"], kernels=kernels, **facts)
    elif before:
        kept.delete()


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:  # a FAT stick has no links
        shutil.copyfile(source, target)


def matching(workspace: Workspace, data: Item, classes: Collection[str]) -> list[Json]:
    """The scans graded by a model of these classes. Synthetic and real kernels never mix."""
    synthetic = data.about["synthetic"]
    return [
        kept
        for kept in workspace.listed("corrections")
        if {*kept["classes"]} <= {*classes} and kept["synthetic"] == synthetic
    ]


def with_corrections(workspace: Workspace, data: Item, samples: Samples) -> tuple[Samples, int]:
    """Training pictures' samples and the corrected kernels, measured alike; and how many."""
    if samples.imaging is None or samples.labels is None or samples.groups is None:
        return samples, 0
    scans = matching(workspace, data, set(samples.labels))
    rows, lost, scales = [], 0, {**samples.scales}
    for kept in track(scans[::-1], "Measuring corrections", len(scans)):
        (path,) = workspace.item("corrections", kept["key"]).files.iterdir()
        measured = measure_picture(read_picture(path, kept["dpi"]), samples.imaging)
        scales[str(path)] = measured.dpi
        for kernel in kept["kernels"].values():
            if (row := _row_at(measured, *kernel["centre"])) is None:
                lost += 1
                continue
            # Beside a class's only scan, a few corrections would make a fold of their own.
            groups = set(samples.groups[samples.labels == kernel["label"]])
            group = groups.pop() if len(groups) == 1 else kept["key"]
            rows.append((measured.features[row], str(path), row + 1, kernel["label"], group))
    if lost:
        warning = f"corrected kernels left out, as they were not found whole this time: {lost}"
        samples = replace(samples, warnings=(*samples.warnings, warning))
    if not rows:
        return samples, 0
    names = ("features", "sources", "items", "labels", "groups")
    columns = {**dict(zip(names, zip(*rows, strict=True), strict=True))}
    columns["statuses"] = ("kernel",) * len(rows)
    joined = {name: _joined(getattr(samples, name), added) for name, added in columns.items()}
    if samples.views is not None:  # these kernels were on no belt
        added = (0, len(rows)), (0, 0), (0, 0)
        joined["views"] = np.pad(samples.views, added, constant_values=np.nan)
    return replace(samples, scales=scales, **joined), len(rows)  # type: ignore[arg-type]


def _joined(column: np.ndarray, added: tuple[object, ...]) -> np.ndarray:
    return np.concatenate([column, np.array(added, dtype=column.dtype)])


def _row_at(measured: Measured, x: float, y: float) -> int | None:
    distances = np.hypot(measured.x - x, measured.y - y)
    near = np.flatnonzero((measured.statuses == "kernel") & (distances < measured.width / 4))
    return int(near[0]) if near.size else None
