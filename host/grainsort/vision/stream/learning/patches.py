"""Kernels with what lies around them, which is what filters learn from."""

from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Bytes, Floats, Ints
from grainsort.spec.line.filters import Filters
from grainsort.vision.cutout import Cutout
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.filters import FilterBank, filter_inputs
from grainsort.vision.stream.measuring import Found

MARGIN = 12  # as far as the trained filters see beyond a kernel, and a multiple of their stride
COLOURED, OWN = 1, 2
_LIGHT_SPREAD, _TINT_SPREAD = 0.03, 0.005
_SIZE_SPREAD = 0.07


@dataclass(frozen=True, eq=False)
class Patch:
    """A kernel's box and MARGIN pixels on each side: red, green, blue, then COLOURED and OWN.

    The box's `corner` is its first line and column in the strip, which give the stride's phase.
    """

    pixels: Bytes
    corner: tuple[int, int]
    aspect: float
    spot_sums: Ints | None = None  # as in Cutout

    @classmethod
    def around(cls, found: Found, rgb: Bytes, colours: ColourTable) -> "Patch":
        (rows, columns), top, left = found.cutout.mask.shape, found.top, found.left
        above, before = min(top, MARGIN), min(left, MARGIN)
        seen = rgb[top - above : top + rows + MARGIN, left - before : left + columns + MARGIN]
        pixels = np.zeros((rows + 2 * MARGIN, columns + 2 * MARGIN, 4), np.uint8)
        part = pixels[MARGIN - above :, MARGIN - before :][: len(seen), : seen.shape[1]]
        part[..., :3], part[..., 3] = seen, colours.levels(seen) > 0
        pixels[MARGIN:-MARGIN, MARGIN:-MARGIN, 3] += OWN * found.cutout.mask
        return cls(pixels, (top, left), found.cutout.aspect, found.cutout.spot_sums)

    def varied(self, rng: np.random.Generator) -> "Patch":
        """Mirrored across the strip at random, under another light, and at another phase."""
        pixels = self.pixels[:, :: rng.choice([-1, 1])].copy()
        pixels[..., :3] = np.minimum(pixels[..., :3] * random_lights(rng, 1) + 0.5, 255)
        top, left = rng.integers(MARGIN, size=2).tolist()
        return replace(self, pixels=pixels, corner=(top, left))

    def cutout(self, filters: Filters | None = None) -> Cutout:
        """As the line finds it with these filters."""
        box = self.pixels[MARGIN:-MARGIN, MARGIN:-MARGIN]
        rgb, mask = np.ascontiguousarray(box[..., :3]), box[..., 3] // OWN
        cutout = Cutout(rgb, mask, aspect=self.aspect, spot_sums=self.spot_sums)
        if not filters:
            return cutout
        top, left = (place % filters.stride for place in self.corner)
        pixels = np.pad(self.pixels, ((top, 0), (left, 0), (0, 0)))
        bank = FilterBank(filters, pixels.shape[1])
        bank.push(filter_inputs(pixels[..., :3], pixels[..., 3] & COLOURED > 0))
        own = pixels[:-MARGIN, :, 3] >= OWN
        return replace(cutout, filter_sums=bank.take(len(own))[own].sum(axis=0, dtype=np.int64))


def random_sizes(rng: np.random.Generator, count: int) -> Floats:
    """A row of factors for area, length and width. Size differs between lots more than shape."""
    return np.exp(_SIZE_SPREAD * np.outer(rng.standard_normal(count), (2, 1, 1)))


def random_lights(rng: np.random.Generator, count: int) -> np.ndarray:
    """A row of gains for red, green and blue."""
    lamps = _LIGHT_SPREAD * rng.standard_normal((count, 1))
    return (1 + lamps + _TINT_SPREAD * rng.standard_normal((count, 3))).astype(np.float32)
