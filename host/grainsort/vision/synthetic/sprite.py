"""A kernel ready to be laid on a backing, and the record of where it went."""

from dataclasses import dataclass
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


@dataclass(frozen=True, eq=False)
class Sprite:
    """`rgb` is black outside `mask`, but for a soft edge."""

    label: str
    kind: str
    rgb: Bytes
    mask: Bytes

    @classmethod
    def of_cutout(cls, cutout: Cutout, label: str) -> "Sprite":
        """A real object's own pixels."""
        return cls(label, label, cutout.rgb * cutout.mask[..., None], cutout.mask)

    @cached_property
    def _geometry(self) -> tuple[float, float, int, tuple[int, ...]]:
        moments = cv2.moments(self.mask, binaryImage=True)
        area = int(moments["m00"])
        return moments["m10"] / area, moments["m01"] / area, area, (*cv2.boundingRect(self.mask),)

    def placed_at(self, left: int, top: int) -> Placed:
        x, y, area, (column, row, columns, rows) = self._geometry
        box = left + column, top + row, left + column + columns, top + row + rows
        return Placed(self.label, self.kind, left + x, top + y, area, *box)

    def halo(self, margin: int) -> Bytes:
        """The mask grown by `margin`, in an array that is larger by as much on every side."""
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * margin + 1,) * 2)
        return np.asarray(cv2.dilate(np.pad(self.mask, margin), disc))

    def paint(self, canvas: Bytes, left: int, top: int) -> None:
        """Lay the sprite on a dark canvas. Rows above or below the canvas are left out."""
        rows = np.s_[max(0, -top) : max(0, len(canvas) - top)]
        rgb, mask = self.rgb[rows], self.mask[rows]
        if len(mask):
            region = canvas[max(0, top) :, left:][: len(mask), : mask.shape[1]]
            cv2.max(region, rgb, dst=region)
            cv2.copyTo(rgb, mask, region)
