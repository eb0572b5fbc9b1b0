"""Flat-field correction, grey level and threshold."""

from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Ints
from grainsort.errors import InputError
from grainsort.spec.line.pixels import GAIN_BITS, GAIN_FRACTION, GREY_WEIGHTS
from grainsort.vision.pictures import MAX_PIXELS
from grainsort.vision.stream.detection import Detection


@dataclass(frozen=True, eq=False)
class FlatField:
    """A dark level and a gain, in 256ths, for each (column, channel)."""

    dark: Ints
    gain: Ints

    def __post_init__(self) -> None:
        if self.dark.shape[1:] != (3,) or self.gain.shape != self.dark.shape:
            raise ValueError("a flat field needs a dark level and a gain for each column's colours")
        if (self.dark >> 8).any() or (self.gain >> GAIN_BITS).any():
            raise ValueError(f"dark levels have 8 bits, and gains {GAIN_BITS}")

    def check_width(self, width: int) -> None:
        if len(self.dark) != width:
            raise InputError(
                f"the references are {len(self.dark)} pixels wide and the strip {width}; "
                "take them again with `grainsort line references`"
            )

    def correct(self, rgb: Bytes) -> Bytes:
        lit = np.maximum(rgb - self.dark.astype(np.int32), 0) * self.gain.astype(np.int32)
        return np.minimum(lit >> GAIN_FRACTION, 255).astype(np.uint8)


def grey_of(rgb: Bytes) -> Bytes:
    total = np.full(rgb.shape[:-1], 128, np.uint16)
    for channel, weight in enumerate(GREY_WEIGHTS):
        total += np.multiply(rgb[..., channel], weight, dtype=np.uint16)
    return (total >> 8).astype(np.uint8)


def foreground(grey: Bytes, detection: Detection) -> Bools:
    return (grey > detection.threshold) != detection.dark_objects


def at_scale(rgb: Bytes, dpi: float | None, wanted: float | None) -> Bytes:
    """The picture as a camera at `wanted` dpi would see it; unchanged if either is unknown."""
    if not dpi or not wanted or abs(wanted / dpi - 1) < 0.002:
        return rgb
    columns, rows = (max(1, round(side * wanted / dpi)) for side in rgb.shape[1::-1])
    if columns * rows > MAX_PIXELS:
        raise InputError(f"a picture at {dpi:g} dpi is too large at {wanted:g}; check --dpi")
    method = cv2.INTER_AREA if wanted < dpi else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, (columns, rows), interpolation=method), np.uint8)
