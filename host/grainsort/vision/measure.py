"""Pictures to the position, size and features of every object in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats, Ints, Texts
from grainsort.vision.blobs import Blob, disc, padded
from grainsort.vision.cutout import Cutout
from grainsort.vision.features import feature_names, measure_cutouts
from grainsort.vision.foreground import Foreground
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import Picture
from grainsort.vision.problems import OTHER_BACKING, UNDER_THRESHOLD, Problem
from grainsort.vision.rulers import dpi_by_ruler
from grainsort.vision.segment import StepSink, segment
from grainsort.vision.stream.balance import balanced
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.measuring import find_objects
from grainsort.vision.stream.pixels import zoomed


@dataclass(frozen=True, eq=False)
class Measured:
    """One entry for each object, in reading order. Geometry is in the picture's own pixels."""

    source: str
    dpi: float | None  # the picture's scale, where it is known
    statuses: Texts  # "kernel", "border", "clump" or "other"
    x: Floats
    y: Floats
    area: Floats
    length: Floats
    width: Floats
    boxes: Ints  # left, top, columns, rows
    outlines: tuple[np.ndarray, ...]  # each an int32 polygon of (x, y) rows
    features: Floats  # at the scale of `Imaging.dpi`
    problem: Problem | None = None  # why it has no kernels

    def __len__(self) -> int:
        return len(self.statuses)


def measure_picture(
    picture: Picture,
    imaging: Imaging,
    show: StepSink | None = None,
    foreground: Foreground | None = None,
    ruler: float | None = None,
) -> Measured:
    """Find and measure the objects. `show` is given the picture of each step.

    `ruler` is the length in millimetres of a bar in the picture, which then gives the scale.
    """
    is_stream = "stream" in imaging.feature_sets
    if is_stream and not ruler:
        return _as_on_the_line(picture, imaging)
    segmentation = segment(picture.rgb, imaging.subject, show, foreground)
    found, problem = segmentation.objects, segmentation.problem
    if ruler and not (problem and problem.is_refusal):
        others = [blob for blob, status in found if status == "other"]
        picture = replace(picture, dpi=dpi_by_ruler(picture, others, ruler))
        if is_stream:
            measured = _as_on_the_line(picture, imaging)
            for row, centre in enumerate(zip(measured.x, measured.y, strict=True)):
                if any(other.holds(centre) for other in others):
                    measured.statuses[row] = "other"
            return measured
    zoom = imaging.zoom(picture.dpi)
    cutouts = (_zoomed(_cutout(picture.rgb, blob, imaging), zoom) for blob, _ in found)
    features = measure_cutouts(cutouts, imaging.feature_sets)
    if zoom == 1 and "size" in imaging.feature_sets:  # measured already
        sizes = _sizes_among(features, imaging.feature_sets)
    else:
        sizes = _sizes(_cutout(picture.rgb, blob, imaging) for blob, _ in found)
    geometry = np.hstack((np.reshape([blob.centre for blob, _ in found], (-1, 2)), sizes))
    order = _reading_order(geometry[:, 0], geometry[:, 1], geometry[:, 3])
    blobs = [found[row][0] for row in order]
    x, y, area, length, width = geometry[order].T
    boxes = [(blob.left, blob.top, *blob.mask.shape[::-1]) for blob in blobs]
    return Measured(
        source=picture.source,
        dpi=picture.dpi,
        statuses=np.array([found[row][1] for row in order], dtype=object),
        x=x,
        y=y,
        area=area,
        length=length,
        width=width,
        boxes=np.array(boxes, np.int64).reshape(-1, 4),
        outlines=tuple(blob.outline.reshape(-1, 2) for blob in blobs),
        features=features[order],
        problem=problem,
    )


def _as_on_the_line(picture: Picture, imaging: Imaging) -> Measured:
    """The whole picture is brought to scale first, as `sort` does with it."""
    rgb = balanced(zoomed(picture.rgb, imaging.zoom(picture.dpi)), imaging.backing)
    found = find_objects(rgb, imaging.detection or Detection(), imaging.aspect, imaging.filters)
    problem = None if found else UNDER_THRESHOLD
    if any(f.status == "clump" and f.cutout.mask.sum() > rgb[..., 0].size / 2 for f in found):
        found, problem = [], OTHER_BACKING
    zoom = rgb.shape[1] / picture.rgb.shape[1]
    centres = np.reshape([f.centre for f in found], (-1, 2))
    geometry = np.hstack((centres, _sizes(f.cutout for f in found)))
    geometry /= (zoom, zoom, zoom**2, zoom, zoom)
    order = _reading_order(geometry[:, 0], geometry[:, 1], geometry[:, 3])
    found, (x, y, area, length, width) = [found[row] for row in order], geometry[order].T
    boxes = np.reshape([(f.left, f.top, *f.cutout.mask.shape[::-1]) for f in found], (-1, 4))
    return Measured(
        source=picture.source,
        dpi=picture.dpi,
        statuses=np.array([f.status for f in found], dtype=object),
        x=x,
        y=y,
        area=area,
        length=length,
        width=width,
        boxes=np.rint(boxes / zoom).astype(np.int64),
        outlines=tuple(np.rint(f.outline / zoom).astype(np.int32) for f in found),
        features=measure_cutouts((f.cutout for f in found), imaging.feature_sets),
        problem=problem,
    )


def _sizes(cutouts: Iterable[Cutout]) -> Floats:
    return _sizes_among(measure_cutouts(cutouts, ["size"]), ["size"])


def _sizes_among(features: Floats, sets: Sequence[str]) -> Floats:
    return features[:, [feature_names(sets).index(name) for name in ("area", "length", "width")]]


def _cutout(rgb: Bytes, blob: Blob, imaging: Imaging) -> Cutout:
    if imaging.subject != "leaf":
        return Cutout(rgb[blob.window], blob.mask, blob.outline)
    mask = np.zeros(rgb.shape[:2], np.uint8)
    mask[blob.window] = blob.mask
    return Cutout(rgb, mask)


def _zoomed(cutout: Cutout, zoom: float) -> Cutout:
    """The cutout as a scanner at `zoom` times the resolution would have seen it."""
    if abs(zoom - 1) < 0.002:
        return cutout
    margin = int(2 / min(zoom, 1))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    rgb, cover = padded(cutout.rgb, margin, cv2.BORDER_REPLICATE), padded(cutout.mask, margin) * 255
    if zoom > 1:
        rgb = _with_thinner_edge(rgb, cover, zoom)
        cover = cv2.GaussianBlur(cover, (0, 0), 0.8)  # or its staircase would lengthen the outline
    rgb, cover = (cv2.resize(p, None, fx=zoom, fy=zoom, interpolation=method) for p in (rgb, cover))
    mask = (cover >= min(128, max(1, cover.max()))).astype(np.uint8)
    left, top, columns, rows = cv2.boundingRect(mask)
    window = slice(top, top + rows), slice(left, left + columns)
    return Cutout(np.asarray(rgb[window], np.uint8), mask[window])


def _with_thinner_edge(rgb: np.ndarray, mask: np.ndarray, zoom: float) -> np.ndarray:
    """Edge pixels are part background. Enlarging them would tint the object, so fade that part."""
    inner = (cv2.erode(mask, disc(1)) > 0).astype(np.float32)
    weight = cv2.GaussianBlur(inner, (7, 7), 0.8)[..., None]
    inside = cv2.GaussianBlur(rgb * inner[..., None], (7, 7), 0.8) / np.maximum(weight, 1e-6)
    share = (1 - inner[..., None]) * (weight > 1e-4) * (1 - 1 / zoom**2)
    return np.rint(rgb + share * (inside - rgb)).clip(0, 255).astype(np.uint8)


def _reading_order(x: Floats, y: Floats, length: Floats) -> list[int]:
    """Line by line from the top, where a line is one kernel's length deep; then from the left."""
    depth = float(np.sort(length)[len(length) // 2]) if len(length) else 0.0
    lines = np.empty(len(y))
    start = -np.inf
    for row in np.argsort(y).tolist():
        if y[row] > start + depth:
            start = y[row]
        lines[row] = start
    return np.lexsort((x, lines)).tolist()
