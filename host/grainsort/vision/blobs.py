"""Connected regions of a mask, each kept as a small crop."""

from dataclasses import dataclass

import cv2
import numpy as np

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

    @property
    def window(self) -> tuple[slice, slice]:
        rows, columns = self.mask.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)

    def touches_frame(self, shape: tuple[int, ...]) -> bool:
        rows, columns = self.mask.shape
        reaches_end = self.top + rows >= shape[0] or self.left + columns >= shape[1]
        return self.top <= 0 or self.left <= 0 or reaches_end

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
    solidity = (cv2.contourArea(outline) + 1) / (cv2.contourArea(cv2.convexHull(outline)) + 1)
    return Blob(outline, left, top, mask, cv2.countNonZero(mask), solidity)


def outlines_of(mask: np.ndarray, origin: Point = (0, 0)) -> list[np.ndarray]:
    """The outer edge of every region, even of one that lies in another's hole."""
    found, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=origin)
    return [found[index] for index in np.flatnonzero(tree[0, :, 3] < 0).tolist()] if found else []


def find_blobs(mask: np.ndarray, smallest: float, origin: Point = (0, 0)) -> list[Blob]:
    """The regions of at least `smallest` pixels. `origin` is where the mask lies in the picture."""
    outlines = outlines_of(mask, origin)
    return [blob_of(outline) for outline in outlines if cv2.contourArea(outline) >= smallest]


def disc(radius: float) -> np.ndarray:
    side = 2 * max(1, round(radius)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def middle(values: object, weights: object) -> float:
    """The weighted median."""
    order = np.argsort(np.asarray(values))
    running = np.cumsum(np.asarray(weights, np.float64)[order])
    return float(np.asarray(values)[order[np.searchsorted(running, running[-1] / 2)]])
