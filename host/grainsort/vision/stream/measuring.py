"""Whole pictures, measured as the line would measure them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Floats
from grainsort.program import Flag
from grainsort.spec.line.filters import Filters
from grainsort.vision.cutout import Cutout
from grainsort.vision.stream.detection import MAX_AREA, MAX_SIDE, Detection
from grainsort.vision.stream.features import (
    ALL_NAMES,
    LEARNED_NAMES,
    NAMES,
    SPOT_NAMES,
    STREAM_NAMES,
    in_units,
    raw_features,
)
from grainsort.vision.stream.finder import Finder
from grainsort.vision.stream.lit import lit_part
from grainsort.vision.stream.objects import FIRST_LEARNED, SPOT_SUMS, Objects, sums_of

_CHUNK_PIXELS = 1 << 20
_CLOSE_UP = 0.15  # a lone object that covers this much of its picture was cropped, not cut
_STATUSES = {0: "kernel", int(Flag.CLUMP): "clump", int(Flag.BORDER): "border"}
_SETS = {
    "stream": [NAMES.index(name) for name in STREAM_NAMES],
    "histogram": [k for k, name in enumerate(NAMES) if name.startswith("grey_bin")],
    "spots": [NAMES.index(name) for name in SPOT_NAMES],
    "learned": [ALL_NAMES.index(name) for name in LEARNED_NAMES],
}


@dataclass(frozen=True)
class Found:
    cutout: Cutout
    left: int
    top: int
    status: str

    @property
    def centre(self) -> tuple[float, float]:
        moments = cv2.moments(self.cutout.mask, binaryImage=True)
        area = moments["m00"]
        return self.left + moments["m10"] / area, self.top + moments["m01"] / area

    @property
    def outline(self) -> np.ndarray:
        """A polygon of (x, y) rows."""
        edges = cv2.findContours(self.cutout.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return edges[0].reshape(-1, 2) + np.array([self.left, self.top])


def find_objects(
    rgb: Bytes, detection: Detection, aspect: float = 1.0, filters: Filters | None = None
) -> list[Found]:
    """Every object but the specks, with the line's own mask."""
    rows, columns = lit_part(rgb, detection.colours)
    finder, rgb = Finder(rgb.shape[1], detection, columns, filters), rgb[rows]
    lines = max(1, _CHUNK_PIXELS // rgb.shape[1])
    parts, masks = [], []
    for top in [*range(0, len(rgb), lines), None]:
        parts.append(finder.flush() if top is None else finder.push(rgb[top : top + lines]))
        masks.append(finder.mask)
    objects, mask, found = Objects.joined(parts), np.concatenate(masks), []
    for k, flags in enumerate(objects.flags.tolist()):
        window, own = window_of(mask, 0, objects, k)
        spots, learned = objects.sums[k, SPOT_SUMS], objects.sums[k, FIRST_LEARNED:]
        cutout = Cutout(rgb[window], own.view(np.uint8), None, aspect, spots, learned)
        found.append(Found(cutout, window[1].start, rows.start + window[0].start, _STATUSES[flags]))
    is_alone = [each.status for each in found] == ["border"]
    if is_alone and np.count_nonzero(found[0].cutout.mask) > _CLOSE_UP * rgb[..., 0].size:
        return [replace(found[0], status="kernel")]
    return found


def window_of(
    mask: Bools, first_line: int, objects: Objects, k: int, margin: int = 0
) -> tuple[tuple[slice, slice], Bools]:
    """Where object `k` lies among the lines from `first_line` on, and its own pixels there."""
    bottom = int(objects.last_line[k]) + 1 - first_line
    top, left = (max(0, int(x) - margin) for x in (bottom - objects.height[k], objects.left[k]))
    window = np.s_[top : bottom + margin, left : objects.right[k] + 1 + margin]
    labels = cv2.connectedComponents(mask[window].astype(np.uint8), connectivity=8)[1]
    return window, labels == labels[bottom - 1 - top, objects.last_column[k] - left]


def line_features(cutout: Cutout) -> dict[str, Floats]:
    """The line's sets. They are zero for an object too large for the fabric."""
    values, aspect = np.zeros(len(ALL_NAMES)), cutout.aspect
    if 0 < np.count_nonzero(cutout.mask) <= MAX_AREA and max(cutout.mask.shape) <= MAX_SIDE:
        sums = sums_of(cutout.rgb, cutout.mask > 0)
        if cutout.spot_sums is not None:
            sums[0, SPOT_SUMS] = cutout.spot_sums
        if cutout.filter_sums is not None:
            sums = np.hstack([sums, cutout.filter_sums[None]])
        found = in_units(raw_features(sums, aspect), aspect)[0]
        values[: len(found)] = found
    return {name: values[columns] for name, columns in _SETS.items()}
