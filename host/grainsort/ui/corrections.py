"""Kernels that a person has given another class, kept for the next training.

A correction is a place in a picture, not a row of features: the next training may measure other
features. It keeps its own link to the picture, so that it outlasts its lot. A picture is known by
its content, so a kernel has one label, in however many lots and data sets it is.
"""

import hashlib
import math
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from grainsort.errors import InputError
from grainsort.ui.data_sets import GOOD_ONLY, DataSet
from grainsort.ui.item_files import link
from grainsort.ui.scans import read_scan
from grainsort.ui.workspace import Item, Json, Workspace


@lru_cache(maxsize=4096)
def _digest(path: Path, size: int, changed: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def digest_of(path: Path) -> str:
    status = path.stat()
    return _digest(path.absolute(), status.st_size, status.st_mtime_ns)


def picture_of(workspace: Workspace, kept: Json) -> Path:
    (path,) = workspace.item("corrections", kept["key"]).files.iterdir()
    return path


def corrected_scan(workspace: Workspace, lot: Item, index: int) -> Json:
    """A lot's scan, in which each corrected kernel has its label as `corrected`."""
    scan, classes = read_scan(lot, index), (lot.read("grade") or {}).get("classes", ())
    for kept in _of_picture(workspace, lot.files / scan["name"], classes)[::-1]:
        for correction in kept["kernels"].values():
            for kernel in scan["objects"]:
                if "scores" in kernel and _is_at(kernel, correction):
                    kernel["corrected"] = correction["label"]
    return scan


def correct(workspace: Workspace, lot: Item, index: int, number: int, label: str | None) -> None:
    """Give kernel `number` of a lot's scan a class; None, or the model's own, takes that back."""
    scan, grade = read_scan(lot, index), lot.read("grade") or {"classes": []}
    classes, picture = grade["classes"], lot.files / scan["name"]
    kernel: Json = next((found for found in scan["objects"] if found["item"] == number), {})
    if "scores" not in kernel:
        raise InputError(f"{scan['name']}: item {number} is not a whole kernel; choose one that is")
    if label is not None and label not in classes:
        raise InputError(f"there is no class {label!r}; choose from {', '.join(classes)}")
    for kept in _of_picture(workspace, picture, classes):
        item = workspace.item("corrections", kept["key"])
        others = {key: each for key, each in kept["kernels"].items() if not _is_at(kernel, each)}
        if not others:
            item.delete()
        elif others != kept["kernels"]:
            item.write("about", {**kept, "kernels": others})
    if label in (None, kernel["outcome"]):
        return
    key = hashlib.sha256(f"{lot.key}/{index}".encode()).hexdigest()[:12]
    item = workspace.place("corrections", key)
    if not (before := item.read("about")):
        link(picture, item.files / picture.name)
    own = {str(number): {"label": label, "centre": kernel["centre"]}}
    item.describe(
        scan["name"],
        kernels={**(before["kernels"] if before else {}), **own},
        dpi=scan["dpi"],
        synthetic=lot.about["synthetic"],
        classes=classes,
        trained=grade.get("trained"),
    )


def matching(workspace: Workspace, data: DataSet, classes: Collection[str]) -> list[Json]:
    """The corrected scans that belong to these classes, newest first, with today's class names."""
    found = (_for(data, classes, kept) for kept in workspace.listed("corrections"))
    return [kept for kept in found if kept["kernels"]]


def would_use(data: DataSet, classes: Collection[str], lot: Item) -> list[str]:
    """The classes of a graded lot whose corrections this data set would learn from."""
    grade = lot.read("grade") or {"classes": []}
    kernels = {name: {"label": name} for name in grade["classes"]}
    return list(_for(data, classes, {**lot.about, **grade, "kernels": kernels})["kernels"])


def _for(data: DataSet, classes: Collection[str], kept: Json) -> Json:
    """It needs the model's classes, unless the model came from this set before one was removed."""
    origin = kept.get("trained") or {"data": None, "made": kept["made"]}
    names = {name: data.renamed(name, origin["made"]) for name in kept["classes"]}
    belongs = origin["data"] == data.item.key or {*names.values()} <= {*classes}
    is_alike = kept["synthetic"] == data.item.about["synthetic"] and data.purpose != GOOD_ONLY
    kernels = {
        key: {**kernel, "label": names[kernel["label"]]}
        for key, kernel in kept["kernels"].items()
        if belongs and is_alike and names[kernel["label"]] in classes
    }
    return {**kept, "kernels": kernels}


def _of_picture(workspace: Workspace, picture: Path, classes: Collection[str]) -> list[Json]:
    """Newest first. Those of a model with other classes altogether answer another question."""
    size = picture.stat().st_size
    return [
        kept
        for kept in workspace.listed("corrections")
        if {*kept["classes"]} & {*classes}
        and (own := picture_of(workspace, kept)).stat().st_size == size
        and digest_of(own) == digest_of(picture)
    ]


def _is_at(kernel: Json, correction: Json) -> bool:
    """Another model may outline the kernel a little differently."""
    return math.dist(kernel["centre"], correction["centre"]) < max(1, min(kernel["box"][2:]) / 4)
