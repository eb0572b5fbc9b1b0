"""Learns the line's threshold and size limits from training pictures."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import read_picture
from grainsort.vision.segment import segment
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.pixels import at_scale, grey_of

LINE_SETS = {"stream", "histogram"}
_KERNELS_PER_CLASS = 40
_TOLERANCE = 0.002  # of the kernels' pixels: thresholds this close to the best are as good


def with_detection(imaging: Imaging, labels: Mapping[Path, str], dpi: float | None) -> Imaging:
    """`imaging` with a detection, if the line could use it. `labels` gives each picture's class.

    The threshold is the one that best agrees with the outlines which full segmentation finds.
    """
    sets = {*imaging.feature_sets}
    if imaging.detection or not ("stream" in sets or sets <= LINE_SETS):
        return imaging
    inside, outside = np.zeros((2, 256))
    sizes: list[tuple[int, float]] = []
    for paths in _by_class(labels):
        enough = len(sizes) + _KERNELS_PER_CLASS
        for path in paths:
            picture = read_picture(path, dpi)
            rgb = at_scale(picture.rgb, picture.dpi, imaging.dpi)
            grey, mask = grey_of(rgb), np.zeros(rgb.shape[:2], bool)
            for blob, status in segment(rgb, imaging.subject).objects:
                mask[blob.window] |= blob.mask > 0
                if status == "kernel":
                    sizes.append((blob.area, 2 * cv2.minEnclosingCircle(blob.outline)[1]))
            inside += np.bincount(grey[mask], minlength=256)
            outside += np.bincount(grey[~mask], minlength=256)
            if len(sizes) >= enough:
                break
    if not sizes:
        return imaging
    areas, lengths = np.array(sizes).T
    detection = _threshold(inside, outside)
    sized = detection.sized_for(float(np.percentile(areas, 5)), areas.max(), lengths.max())
    return replace(imaging, detection=sized)


def _by_class(labels: Mapping[Path, str]) -> Iterator[list[Path]]:
    """Each class's pictures, in an order whose first few are spread over all of them."""
    classes: dict[str, list[Path]] = {}
    for path, label in labels.items():
        classes.setdefault(label, []).append(path)
    for paths in classes.values():
        step = max(1, len(paths) // _KERNELS_PER_CLASS)
        yield [path for start in range(step) for path in paths[start::step]]


def _threshold(inside: np.ndarray, outside: np.ndarray) -> Detection:
    """From the grey levels on and off the kernels."""
    wrong_if_bright = inside.cumsum() + outside.sum() - outside.cumsum()
    wrong_if_dark = inside.sum() + outside.sum() - wrong_if_bright
    is_dark = bool(wrong_if_dark.min() < wrong_if_bright.min())
    wrong = wrong_if_dark if is_dark else wrong_if_bright
    good = np.flatnonzero(wrong <= wrong.min() + _TOLERANCE * inside.sum())
    return Detection(int(good[len(good) // 2]), is_dark)
