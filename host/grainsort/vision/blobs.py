"""Connected regions of a mask, each kept as a small crop."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from grainsort.arrays import Bytes

Point = tuple[int, int]


@dataclass(eq=False, slots=True)
class Blob:
    """`mask` covers the bounding box, with holes filled. `outline` is in picture coordinates."""

    outline: np.ndarray
    left: int
    top: int
    mask: Bytes
    area: int
    solidity: float  # its share of its convex hull
    unevenness: float  # 0 for any ellipse, about 0.1 for half of one or for a rectangle
    centre: tuple[float, float]
    is_clump: bool = False

    @property
    def window(self) -> tuple[slice, slice]:
        rows, columns = self.mask.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)

    def window_in(self, other: "Blob") -> tuple[slice, slice]:
        """Where it lies in the mask of a blob that contains it."""
        top, left = self.top - other.top, self.left - other.left
        return slice(top, top + self.mask.shape[0]), slice(left, left + self.mask.shape[1])

    @property
    def is_smooth(self) -> bool:
        """Whether it has the shape of a kernel. Thin ones have coarser outlines."""
        if self.solidity > 0.93 and self.unevenness < 0.06:
            return True
        coarseness = max(self.mask.shape) / self.area
        return self.solidity > 0.93 - 0.6 * coarseness and self.unevenness < 0.06 + 0.3 * coarseness

    def holds(self, point: tuple[float, float]) -> bool:
        """Whether the point lies within its convex hull."""
        return cv2.pointPolygonTest(cv2.convexHull(self.outline), point, False) >= 0

    def own_part(self, seen: np.ndarray) -> np.ndarray:
        """Of `seen`, the foreground in its window: 1 on itself, not on blobs in its holes."""
        own = cv2.bitwise_and(seen, self.mask)
        if cv2.countNonZero(own) == self.area:
            return own
        count, labels = cv2.connectedComponents(own)
        x, y = self.outline[0, 0] - (self.left, self.top)
        return (labels == labels[y, x]).astype(np.uint8) if count > 2 and labels[y, x] else own

    def touches_frame(self, shape: tuple[int, ...]) -> bool:
        rows, columns = self.mask.shape
        return not (0 < self.top < shape[0] - rows and 0 < self.left < shape[1] - columns)

    def frame_contact(self, shape: tuple[int, ...]) -> int:
        """How many of its pixels lie on the picture's edge."""
        rows, columns = self.window
        edges = (
            (rows.start == 0, self.mask[0]),
            (rows.stop == shape[0], self.mask[-1]),
            (columns.start == 0, self.mask[:, 0]),
            (columns.stop == shape[1], self.mask[:, -1]),
        )
        return sum(int(np.count_nonzero(edge)) for is_on_frame, edge in edges if is_on_frame)


def blob_of(outline: np.ndarray) -> Blob:
    left, top, columns, rows = cv2.boundingRect(outline)
    mask = np.zeros((rows, columns), np.uint8)
    cv2.fillPoly(mask, [outline], (1,), offset=(-left, -top))
    moments = cv2.moments(outline)
    area = moments["m00"]
    solidity = (area + 1) / (cv2.contourArea(cv2.convexHull(outline)) + 1)
    unevenness = 16 * math.pi**2 * (moments["nu20"] * moments["nu02"] - moments["nu11"] ** 2) - 1
    centre = (moments["m10"] / area, moments["m01"] / area) if area else (left, top)
    return Blob(outline, left, top, mask, cv2.countNonZero(mask), solidity, unevenness, centre)


def outlines_of(mask: np.ndarray, origin: Point = (0, 0)) -> list[np.ndarray]:
    """The outer edge of every region, even of one that lies in another's hole."""
    found, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=origin)
    return [found[index] for index in np.flatnonzero(tree[0, :, 3] < 0).tolist()] if found else []


def find_blobs(mask: np.ndarray, smallest: float, origin: Point = (0, 0)) -> list[Blob]:
    """The regions of at least `smallest` pixels. `origin` is where the mask lies in the picture."""
    return blobs_of(outlines_of(mask, origin), smallest)


def blobs_of(outlines: list[np.ndarray], smallest: float) -> list[Blob]:
    return [blob_of(outline) for outline in outlines if cv2.contourArea(outline) >= smallest]


def disc(radius: float) -> np.ndarray:
    side = 2 * max(1, round(radius)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def padded(pixels: np.ndarray, margin: int, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    return cv2.copyMakeBorder(pixels, margin, margin, margin, margin, border)


def closed(mask: Bytes, radius: float, origin: Point = (0, 0)) -> Blob | None:
    """The largest region once slits up to twice `radius` wide are shut."""
    reach = min(max(1, round(radius)), 12)
    shut = cv2.morphologyEx(padded(mask, reach + 1), cv2.MORPH_CLOSE, disc(reach))
    inner = shut[reach + 1 : -reach - 1, reach + 1 : -reach - 1]
    return max(find_blobs(inner, 1, origin), key=lambda blob: blob.area, default=None)


def inland(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest one outside the mask."""
    return cv2.distanceTransform(padded(mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]


def opened(mask: Bytes, radius: float) -> Bytes:
    """Without what is narrower than twice `radius`. The time does not grow with the radius."""
    core = inland(mask) > radius
    near = cv2.distanceTransform((~core).astype(np.uint8), cv2.DIST_L2, 5) <= radius + 1
    return np.asarray(mask & near, np.uint8)


def healed(blob: Blob) -> Blob:
    """Without the slit that a dark crease leaves."""
    radius = 0.07 * blob.area**0.5
    if blob.solidity > 0.975 or blob.is_clump or radius < 3:
        return blob
    return closed(blob.mask, radius, (blob.left, blob.top)) or blob


def middle(values: ArrayLike, weights: ArrayLike) -> float:
    """The weighted median."""
    order = np.argsort(np.asarray(values))
    running = np.cumsum(np.asarray(weights, np.float64)[order])
    return float(np.asarray(values)[order[np.searchsorted(running, running[-1] / 2)]])
