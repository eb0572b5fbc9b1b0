"""Training samples, with a data set's corrections and the new names of a table's classes."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.data.samples import Samples
from grainsort.progress import track
from grainsort.ui.corrections import digest_of, matching, picture_of
from grainsort.ui.data_sets import DataSet
from grainsort.ui.workspace import Workspace
from grainsort.vision.measure import Measured, measure_picture
from grainsort.vision.pictures import read_picture

Place = tuple[str, int]  # a sample's source and item


def with_new_names(data: DataSet, samples: Samples) -> Samples:
    """For a table, whose file keeps the old names."""
    assert samples.labels is not None
    parts = samples, *samples.held_out.values()
    old = {label for part in parts if part.labels is not None for label in part.labels}
    names = {label: data.renamed(label) for label in old}
    return _relabelled(samples, lambda place, label: names[label])


def with_corrections(workspace: Workspace, data: DataSet, samples: Samples) -> tuple[Samples, int]:
    """The samples, and how many corrections they now follow.

    A kernel that is among them gets its new label. Others are measured alike, and added.
    """
    if samples.imaging is None or samples.labels is None or samples.groups is None:
        return samples, 0
    scans = matching(workspace, data, set(samples.labels))
    if not scans:
        return samples, 0
    own, scales = _OwnKernels(data, samples), {**samples.scales}
    rows, new_labels, seen, lost = [], dict[Place, str](), set(), 0
    for kept in track(scans, "Measuring corrections", len(scans)):
        path = picture_of(workspace, kept)
        measured = measure_picture(read_picture(path, own.dpi(path, kept["dpi"])), samples.imaging)
        scales[str(path)] = measured.dpi
        for kernel in kept["kernels"].values():
            if (row := _row_at(measured, *kernel["centre"])) is None:
                lost += 1
                continue
            if (identity := (digest_of(path), row)) in seen:  # a newer correction has it
                continue
            seen.add(identity)
            if places := own.places(path, measured, row):
                new_labels |= dict.fromkeys(places, kernel["label"])
                continue
            # Beside a class's only scan, a few corrections would make a fold of their own.
            groups = set(samples.groups[samples.labels == kernel["label"]])
            group = groups.pop() if len(groups) == 1 else digest_of(path)
            rows.append((measured.features[row], str(path), row + 1, kernel["label"], group))
    if lost:
        warning = f"corrected kernels left out, as they were not found whole this time: {lost}"
        samples = replace(samples, warnings=(*samples.warnings, warning))
    samples = _relabelled(samples, new_labels.get)
    return _with_rows(samples, rows, scales) if rows else samples, len(seen)


class _OwnKernels:
    """Finds a kernel among the samples: in an equal picture, or cut out of one by `explore`."""

    def __init__(self, data: DataSet, samples: Samples) -> None:
        self._places: set[Place] = set()
        self._scales: dict[str, float | None] = {}
        for part in samples, *samples.held_out.values():
            self._places.update(zip(part.sources.tolist(), part.items.tolist(), strict=True))
            self._scales |= part.scales
        self._by_size, self._by_stem = defaultdict(list), defaultdict(list)
        for source in {source for source, _ in self._places}:
            self._by_size[Path(source).stat().st_size].append(source)
        for place in self._places:
            self._by_stem[Path(place[0]).stem].append(place)
        self._origins = data.item.read("origins") or {}

    def dpi(self, picture: Path, otherwise: float | None) -> float | None:
        return next((self._scales.get(source) for source in self._copies(picture)), otherwise)

    def places(self, picture: Path, measured: Measured, row: int) -> list[Place]:
        centre, reach = (measured.x[row], measured.y[row]), measured.width[row] / 4
        cut_out = [
            place
            for stem, *where in self._origins.get(digest_of(picture), ())
            if math.dist(where, centre) < reach
            for place in self._by_stem[stem]
        ]
        copies = {(source, row + 1) for source in self._copies(picture)} & self._places
        return [*copies, *cut_out]

    def _copies(self, picture: Path) -> list[str]:
        alike = self._by_size[picture.stat().st_size]
        return [source for source in alike if digest_of(Path(source)) == digest_of(picture)]


def _relabelled(samples: Samples, label_of: Callable[[Place, str], str]) -> Samples:
    assert samples.labels is not None
    places = zip(samples.sources.tolist(), samples.items.tolist(), strict=True)
    labels = np.array(list(map(label_of, places, samples.labels.tolist())), dtype=object)
    held_out = {split: _relabelled(part, label_of) for split, part in samples.held_out.items()}
    return replace(samples, labels=labels, held_out=held_out)


def _with_rows(samples: Samples, rows: list[tuple], scales: Mapping[str, float | None]) -> Samples:
    names = ("features", "sources", "items", "labels", "groups")
    columns = {**dict(zip(names, zip(*rows, strict=True), strict=True))}
    columns["statuses"] = ("kernel",) * len(rows)
    if samples.splits is not None:
        columns["splits"] = (samples.splits[0],) * len(rows)
    joined = {name: _joined(getattr(samples, name), added) for name, added in columns.items()}
    if samples.views is not None:  # these kernels were on no belt
        added = (0, len(rows)), (0, 0), (0, 0)
        joined["views"] = np.pad(samples.views, added, constant_values=np.nan)
    return replace(samples, scales=scales, **joined)  # type: ignore[arg-type]


def _joined(column: np.ndarray, added: tuple[object, ...]) -> np.ndarray:
    return np.concatenate([column, np.array(added, dtype=column.dtype)])


def _row_at(measured: Measured, x: float, y: float) -> int | None:
    distances = np.hypot(measured.x - x, measured.y - y)
    near = np.flatnonzero((measured.statuses == "kernel") & (distances < measured.width / 4))
    return int(near[0]) if near.size else None
