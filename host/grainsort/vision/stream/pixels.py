"""Corrections before the colour table: the flat field, and the scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from grainsort.arrays import Bytes, Ints
from grainsort.errors import InputError
from grainsort.spec.line.pixels import GAIN_BITS, GAIN_FRACTION
from grainsort.vision.pictures import MAX_PIXELS
from grainsort.vision.stream.lit import extent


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

    @property
    def columns(self) -> tuple[int, int]:
        """The first and last that are lit. Those beyond have no gain."""
        return extent(self.gain.max(axis=1) > 0)

    def check_width(self, width: int) -> None:
        if len(self.dark) != width:
            raise InputError(
                f"the references are {len(self.dark)} pixels wide and the strip {width}; "
                "take them again with `grainsort line references`"
            )

    def scaled(self, width: int) -> "FlatField":
        """For the same view at `width` columns. One that is partly unlit is left out."""

        def mean(values: np.ndarray) -> np.ndarray:
            return cv2.resize(values[None].astype(float), (width, 1), interpolation=cv2.INTER_AREA)[
                0
            ]

        dark, gain = (np.rint(mean(values)).astype(np.int64) for values in (self.dark, self.gain))
        return FlatField(dark, np.where(mean(self.gain == 0) > 0, 0, gain))

    def correct(self, rgb: Bytes) -> Bytes:
        lit = np.maximum(rgb - self.dark.astype(np.int32), 0) * self.gain.astype(np.int32)
        return np.minimum(lit >> GAIN_FRACTION, 255).astype(np.uint8)


def zoomed(rgb: Bytes, zoom: float) -> Bytes:
    """The picture as a camera with `zoom` times the resolution would see it."""
    if abs(zoom - 1) < 0.002:
        return rgb
    return resized(rgb, *(max(1, round(side * zoom)) for side in rgb.shape[1::-1]))


def resized(rgb: Bytes, columns: int, rows: int) -> Bytes:
    zoom = columns / rgb.shape[1]
    if columns * rows > MAX_PIXELS:
        raise InputError(f"a picture is too large at {zoom:g} times its size; check --dpi")
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, (columns, rows), interpolation=method), np.uint8)
