"""Whole pictures, measured as the line would measure them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.program import Flag
from grainsort.vision.cutout import Cutout
from grainsort.vision.stream.detection import MAX_AREA, MAX_SIDE, Detection
from grainsort.vision.stream.features import NAMES, STREAM_NAMES, in_units, raw_features
from grainsort.vision.stream.objects import Labeller, Objects, sums_of
from grainsort.vision.stream.pixels import foreground, grey_of

_CHUNK_PIXELS = 1 << 20
_CLOSE_UP = 0.15  # a lone object that covers this much of its picture was cropped, not cut
_STATUSES = {0: "kernel", int(Flag.CLUMP): "clump", int(Flag.BORDER): "border"}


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


def find_objects(rgb: Bytes, detection: Detection) -> list[Found]:
    """Every object but the specks, with the line's own mask: not split, smoothed or filled."""
    found = [
        Found(*cut_out(rgb, 0, objects, k, detection), _STATUSES[flags])
        for objects in _as_strip(rgb, detection)
        for k, flags in enumerate(objects.flags.tolist())
    ]
    is_alone = [each.status for each in found] == ["border"]
    if is_alone and np.count_nonzero(found[0].cutout.mask) > _CLOSE_UP * rgb[..., 0].size:
        return [replace(found[0], status="kernel")]
    return found


def cut_out(
    rgb: Bytes, first_line: int, objects: Objects, k: int, detection: Detection, margin: int = 0
) -> tuple[Cutout, int, int]:
    """Object `k` out of the lines from `first_line` on, and its left and top among them."""
    bottom = int(objects.last_line[k]) + 1 - first_line
    top, left = (max(0, int(x) - margin) for x in (bottom - objects.height[k], objects.left[k]))
    window = rgb[top : bottom + margin, left : objects.right[k] + 1 + margin]
    mask = foreground(grey_of(window), detection)
    labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[1]
    own = labels == labels[bottom - 1 - top, objects.last_column[k] - left]
    return Cutout(window, own.view(np.uint8)), left, top


def line_features(cutout: Cutout) -> dict[str, Floats]:
    """The `stream` and `histogram` sets. They are zero for an object too large for the fabric."""
    values = np.zeros(len(NAMES))
    if 0 < np.count_nonzero(cutout.mask) <= MAX_AREA and max(cutout.mask.shape) <= MAX_SIDE:
        values = in_units(raw_features(sums_of(cutout.rgb, cutout.mask > 0)))[0]
    return {"stream": values[: len(STREAM_NAMES)], "histogram": values[len(STREAM_NAMES) :]}


def _as_strip(rgb: Bytes, detection: Detection) -> Iterator[Objects]:
    labeller, lines = Labeller(rgb.shape[1], detection), max(1, _CHUNK_PIXELS // rgb.shape[1])
    for top in range(0, len(rgb), lines):
        yield labeller.push(rgb[top : top + lines])
    yield labeller.flush()
