"""Pictures to the position, size and features of every object in them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from grainsort.arrays import Bytes, Floats, Ints, Texts
from grainsort.progress import track
from grainsort.vision.blobs import Blob
from grainsort.vision.cutout import Cutout
from grainsort.vision.features import feature_names, measure_cutout
from grainsort.vision.features.size import area_length_width
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import Picture, check_dpi, read_header, read_picture
from grainsort.vision.segment import StepSink, segment

# Work is counted in pixels; a small picture costs about this many besides its own.
_PIXELS_PER_FILE = 150_000
_WORTH_WORKERS = 60_000_000
_PIXELS_IN_FLIGHT = 150_000_000


@dataclass(frozen=True, eq=False)
class Measured:
    """One entry for each object, in reading order. Geometry is in the picture's own pixels."""

    source: str
    dpi: float | None  # the picture's scale, where it is known
    statuses: Texts  # "kernel", "border" or "clump"
    x: Floats
    y: Floats
    area: Floats
    length: Floats
    width: Floats
    boxes: Ints  # left, top, columns, rows
    outlines: tuple[np.ndarray, ...]  # each an int32 polygon of (x, y) rows
    features: Floats  # at the scale of `Imaging.dpi`

    def __len__(self) -> int:
        return len(self.statuses)


def measure_picture(picture: Picture, imaging: Imaging, show: StepSink | None = None) -> Measured:
    """Find and measure the objects. `show` is given the picture of each step."""
    found = segment(picture.rgb, imaging.subject, show)
    sets = imaging.feature_sets
    zoom = imaging.dpi / picture.dpi if imaging.dpi and picture.dpi else 1.0
    geometry = np.empty((len(found), 5))
    features = np.empty((len(found), len(feature_names(sets))))
    for row, (blob, _) in enumerate(found):
        moments = cv2.moments(blob.outline)
        centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        geometry[row] = *centre, *area_length_width(blob.mask)
        cutout = _cutout(picture.rgb, blob, imaging)
        features[row] = measure_cutout(_zoomed(cutout, zoom), sets)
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
    )


def measure_files(
    paths: Sequence[Path], imaging: Imaging, dpi: float | None = None
) -> Iterator[Measured]:
    """Measure each file, in order. Every header is checked before the first picture is decoded."""
    check_dpi(dpi)
    sizes = [read_header(path).pixels for path in paths]
    work = sum(sizes) + _PIXELS_PER_FILE * len(paths)
    results: Iterator[Measured] = (_measure_file(path, imaging, dpi) for path in paths)
    if len(paths) > 1 and work > _WORTH_WORKERS:
        import joblib  # slow to load, and small jobs do without it

        workers = max(1, min(joblib.cpu_count(), len(paths), _PIXELS_IN_FLIGHT // max(sizes)))
        results = joblib.Parallel(workers, return_as="generator")(
            joblib.delayed(_measure_file)(path, imaging, dpi, Path.cwd()) for path in paths
        )
    return track(results, "Measuring", len(paths))


def _measure_file(
    path: Path, imaging: Imaging, dpi: float | None, folder: Path | None = None
) -> Measured:
    if folder:  # a worker outlives its job, and the caller may have moved since
        os.chdir(folder)
    return measure_picture(read_picture(path, dpi), imaging)


def _cutout(rgb: Bytes, blob: Blob, imaging: Imaging) -> Cutout:
    if imaging.subject != "leaf":
        return Cutout(rgb[blob.window], blob.mask)
    mask = np.zeros(rgb.shape[:2], np.uint8)
    mask[blob.window] = blob.mask
    return Cutout(rgb, mask)


def _zoomed(cutout: Cutout, zoom: float) -> Cutout:
    """The cutout as a scanner at `zoom` times the resolution would have seen it."""
    if abs(zoom - 1) < 0.002:
        return cutout
    margin = [int(2 / min(zoom, 1))] * 4
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    padded = cv2.copyMakeBorder(cutout.mask * 255, *margin, cv2.BORDER_CONSTANT, value=(0,))
    if zoom > 1:  # or the pixels' staircase would be enlarged too, and lengthen the perimeter
        padded = cv2.GaussianBlur(padded, (0, 0), 0.8)
    cover = cv2.resize(padded, None, fx=zoom, fy=zoom, interpolation=method)
    mask = (cover >= min(128, max(1, cover.max()))).astype(np.uint8)
    rgb = cv2.copyMakeBorder(cutout.rgb, *margin, cv2.BORDER_REPLICATE)
    rgb = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=method)
    left, top, columns, rows = cv2.boundingRect(mask)
    window = slice(top, top + rows), slice(left, left + columns)
    return Cutout(rgb[window], mask[window])


def _reading_order(x: Floats, y: Floats, length: Floats) -> list[int]:
    """Line by line from the top, where a line is one kernel's length deep; then from the left."""
    depth = float(np.median(length)) if len(length) else 0.0
    lines = np.empty(len(y))
    start = -np.inf
    for row in np.argsort(y).tolist():
        if y[row] > start + depth:
            start = y[row]
        lines[row] = start
    return np.lexsort((x, lines)).tolist()
