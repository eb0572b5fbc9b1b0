"""The table that `measure` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from grainsort.arrays import Floats
from grainsort.data.csv_text import csv_cell, csv_text
from grainsort.data.measuring_method import METHOD_COLUMN, method_of
from grainsort.vision.features import feature_names, subject_of
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import Measured
from grainsort.vision.problems import report_problems

MM_PER_INCH = 25.4
_GEOMETRY = ("x", "y", "area", "length", "width")
_METRIC = ("dpi", "area_mm2", "length_mm", "width_mm")


class Measurements:
    """Collects pictures' results. Nothing is printed until all are in, so a failure prints none."""

    def __init__(self, imaging: Imaging, skipped: Sequence[str] = ()) -> None:
        self._skipped = skipped  # warnings of files that are not measured
        self._imaging, sets = imaging, imaging.feature_sets
        self._names = feature_names(sets)
        is_implied = method_of(imaging) == subject_of(sets)
        self._method = () if is_implied else (method_of(imaging),)
        self._pictures: list[Measured] = []

    def add(self, measured: Measured) -> None:
        self._pictures.append(replace(measured, outlines=()))

    def csv(self) -> Iterator[bytes]:
        """The header, then each picture's rows, in UTF-8."""
        extra = [index for index, name in enumerate(self._names) if name not in _GEOMETRY]
        metric = _METRIC if any(picture.dpi for picture in self._pictures) else ()
        header = ("source", "item", "status", *_GEOMETRY, *metric)
        names = [self._names[index] for index in extra] + [METHOD_COLUMN] * len(self._method)
        yield csv_text([*header, *names], []).encode()
        for picture in self._pictures:
            dpi = picture.dpi and (self._imaging.dpi or picture.dpi)
            columns = [picture.x, picture.y, *(self._size(picture, name) for name in _GEOMETRY[2:])]
            pattern = ",%d,%s,%.2f,%.2f,%d,%.7g,%.7g"
            if picture.dpi:
                mm = MM_PER_INCH / picture.dpi
                columns += [picture.area * mm**2, picture.length * mm, picture.width * mm]
                pattern += f",{dpi:g},%.5g,%.5g,%.5g"
            else:
                pattern += "," * len(metric)
            pattern += ",%.7g" * len(extra) + "".join(f",{m}" for m in self._method) + "\n"
            source = csv_cell(picture.source)
            rows = np.column_stack((*columns, picture.features[:, extra])).tolist()
            numbered = enumerate(zip(picture.statuses, rows, strict=True), start=1)
            lines = [source + pattern % (item, status, *row) for item, (status, row) in numbered]
            yield "".join(lines).encode(errors="surrogateescape")

    def _size(self, picture: Measured, name: str) -> Floats:
        """At the scale of the features, since a model may read it as one of them."""
        if name in self._names:
            return picture.features[:, self._names.index(name)]
        zoom = self._imaging.zoom(picture.dpi)
        return getattr(picture, name) * zoom ** (2 if name == "area" else 1)

    def summary(self) -> str:
        counts = Counter(status for picture in self._pictures for status in picture.statuses)
        scales = sorted({picture.dpi for picture in self._pictures if picture.dpi})
        scale = ", ".join(f"{dpi:g} dpi" for dpi in scales)
        if unscaled := sum(not picture.dpi for picture in self._pictures):
            scale += f"; unknown in {unscaled} of them" if scales else "unknown"
            scale += " (give --dpi or --ruler for millimetres)"
        return (
            f"Pictures: {len(self._pictures)}. Kernels: {counts['kernel']}. "
            f"Cut by the border: {counts['border']}. Clumps: {counts['clump']}. "
            + (f"Rulers and cards: {counts['other']}. " if counts["other"] else "")
            + f"Scale: {scale}."
        )

    def warnings(self) -> list[str]:
        """Raises if the only pictures with kernels are those that could not be counted."""
        problems = {each.source: each.problem for each in self._pictures if each.problem}
        found_any = len(problems) < len({each.source for each in self._pictures})
        return [*self._skipped, *report_problems(problems, found_any=found_any)]
