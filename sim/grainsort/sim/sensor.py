"""What a camera puts on the port's data pins, and what the line should make of it."""

import numpy as np

from grainsort.arrays import Bytes, Words
from grainsort.spec.line.camera import PixelFormat


def pin_words(rgb: Bytes, pixel_format: PixelFormat) -> Words:
    """A row for each line, and in it a word for each clock. Grey is the green channel."""
    red, green, blue = np.moveaxis(rgb.astype(np.uint32), -1, 0)
    if pixel_format == "rgb565":
        pair = red & 0xF8 | green >> 5, green << 3 & 0xE0 | blue >> 3
        return np.stack(pair, axis=-1).reshape(len(rgb), -1)
    return np.ascontiguousarray(green if pixel_format == "grey8" else red | green << 8 | blue << 16)


def as_received(rgb: Bytes, pixel_format: PixelFormat) -> Bytes:
    """The twin of the port."""
    if pixel_format == "rgb565":
        bits = np.array([5, 6, 5], np.uint8)
        return rgb >> 8 - bits << 8 - bits | rgb >> bits
    return rgb[..., [1, 1, 1]] if pixel_format == "grey8" else rgb
