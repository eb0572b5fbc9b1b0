"""A kernel ready to be laid on a backing, and the record of where it went."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.cutout import Cutout


@dataclass(frozen=True)
class Placed:
    """The truth about one kernel. `label` is its class; `kind` also tells mottled from starchy.

    (x, y) is the centroid, in pixel centres. The box leaves out `right` and `bottom`.
    """

    label: str
    kind: str
    x: float
    y: float
    area: int
    left: int
    top: int
    right: int
    bottom: int
    number: int = 0  # on a belt, its place among the sprites that were laid, from 1
    origin: int = 0  # as in Sprite


@dataclass(frozen=True, eq=False)
class Sprite:
    """`rgba` has the kernel's share of each pixel, of 255, after its colours times that share."""

    label: str
    kind: str
    rgba: Bytes
    origin: int = 0  # in a feed, the same for a kernel however it is turned

    @classmethod
    def of_cutout(cls, cutout: Cutout, label: str) -> "Sprite":
        """A real object's own pixels."""
        inside = (cutout.mask > 0).astype(np.uint8)[..., None]
        return cls(label, label, np.concatenate([cutout.rgb * inside, 255 * inside], axis=2))

    @cached_property
    def mask(self) -> Bytes:
        return (self.rgba[..., 3] > 127).astype(np.uint8)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def spotted(self, column: int, row: int, radius: float, shade: float) -> "Sprite":
        """With a round spot that has `shade` times the kernel's brightness."""
        rows, columns = np.ogrid[: len(self.rgba), : self.rgba.shape[1]]
        cover = (radius + 0.5 - np.hypot(rows - row, columns - column)).clip(0, 1)
        rgba = self.rgba.copy()
        rgba[..., :3] = rgba[..., :3] * (1 - cover * (1 - shade))[..., None]
        return replace(self, rgba=rgba)

    def scaled(self, across: float, along: float) -> "Sprite":
        if across == along == 1:
            return self
        margin = math.ceil(1 / min(across, along, 1))
        rgba = np.pad(self.rgba, ((margin, margin), (margin, margin), (0, 0)))
        method = cv2.INTER_AREA if max(across, along) <= 1 else cv2.INTER_LINEAR
        return self._cropped(cv2.resize(rgba, None, fx=across, fy=along, interpolation=method))

    def turned(self, degrees: float, mirrored: bool = False) -> "Sprite":
        rows, columns = self.rgba.shape[:2]
        side = math.ceil(math.hypot(rows, columns)) + 2
        turn = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), degrees, 1)
        turn[:, 2] += (side - columns) / 2, (side - rows) / 2
        rgba = cv2.warpAffine(self.rgba, turn, (side, side))
        return self._cropped(rgba[::-1] if mirrored else rgba)

    def _cropped(self, rgba: np.ndarray) -> "Sprite":
        left, top, columns, rows = cv2.boundingRect(rgba[..., 3].copy())
        return replace(self, rgba=rgba[top : top + rows, left : left + columns].copy())

    @cached_property
    def _geometry(self) -> tuple[float, float, int, tuple[int, ...]]:
        moments = cv2.moments(self.mask, binaryImage=True)
        area = int(moments["m00"])
        return moments["m10"] / area, moments["m01"] / area, area, (*cv2.boundingRect(self.mask),)

    def placed_at(self, left: int, top: int, number: int = 0) -> Placed:
        x, y, area, (column, row, columns, rows) = self._geometry
        box = left + column, top + row, left + column + columns, top + row + rows
        return Placed(self.label, self.kind, left + x, top + y, area, *box, number, self.origin)

    def halo(self, margin: int) -> Bytes:
        """The mask grown by `margin`, in an array that is larger by as much on every side."""
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * margin + 1,) * 2)
        return np.asarray(cv2.dilate(np.pad(self.mask, margin), disc))

    def paint(self, canvas: Bytes, left: int, top: int) -> None:
        """Lay the sprite over the canvas. Rows above or below the canvas are left out."""
        rgba = self.rgba[max(0, -top) : max(0, len(canvas) - top)]
        if len(rgba):
            region = canvas[max(0, top) :, left:][: len(rgba), : rgba.shape[1]]
            showing = cv2.cvtColor(255 - rgba[..., 3], cv2.COLOR_GRAY2RGB)
            behind = cv2.multiply(region, showing, scale=1 / 255)
            cv2.add(behind, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), dst=region)


def tumbled(
    sprites: Iterable[Sprite], rng: np.random.Generator, aspect: float = 1.0
) -> Iterator[Sprite]:
    """Each at a random angle, as seen by pixels that are `aspect` times as long as wide."""
    for sprite in sprites:
        yield sprite.turned(rng.uniform(0, 360), rng.random() < 0.5).scaled(1, 1 / aspect)
