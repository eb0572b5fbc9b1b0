"""Does for single pictures what the flat field does on the line: gives each the same backing."""

from collections.abc import Sequence

import cv2
import numpy as np

from grainsort.arrays import Bools, Bytes, Floats

Colour = tuple[int, int, int]

_PIXELS_TRIED = 4096
_NEAR, _SAME = 0.25, 0.08  # of a colour: the backing under another light, and under the same
_LEAST_BARE = 0.2
_DARKEST = 100  # a darker channel shows the camera's noise and glare more than the light
_STEADY = 0.02  # pictures whose light differs by less need no balance
_MOST_ALIKE = 0.1  # of the kernels' pixels may be near the backing's colour


def backing_to_balance(backings: Sequence[Bytes], kernels: Bytes) -> Colour | None:
    """The usual colour of these pictures' backing, if it shows that their light differs.

    Each array has a row for each pixel.
    """
    colours = np.array([np.median(pixels, axis=0) for pixels in backings if len(pixels)])
    low, usual, high = np.percentile(colours, [10, 50, 90], axis=0)
    if usual.min() < _DARKEST or _within(kernels, usual, _NEAR).mean() > _MOST_ALIKE:
        return None
    red, green, blue = np.rint(usual).astype(int).tolist()
    return (red, green, blue) if ((high - low) / usual).max() > _STEADY else None


def gains_for(rgb: Bytes, backing: Colour) -> Floats:
    """For red, green and blue. They are 1 if these pixels show no such backing."""
    pixels = rgb.reshape(-1, 3)
    pixels = pixels[:: len(pixels) // _PIXELS_TRIED | 1]
    found = np.array(backing, np.float64)
    for reach in _NEAR, _SAME:
        bare = pixels[_within(pixels, found, reach)]
        if len(bare) <= _LEAST_BARE * len(pixels):
            return np.ones(3)
        found = np.median(bare, axis=0)
    return np.asarray(backing / found)


def with_gains(pixels: Bytes, gains: Floats) -> Bytes:
    """A gain for each channel of a picture."""
    table = np.minimum(np.arange(256)[:, None, None] * gains + 0.5, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table), np.uint8)


def balanced(rgb: Bytes, backing: Colour | None) -> Bytes:
    return with_gains(rgb, gains_for(rgb, backing)) if backing else rgb


def _within(pixels: Bytes, colour: Floats, reach: float) -> Bools:
    return np.asarray((np.abs(pixels - colour) <= reach * colour).all(axis=1))
