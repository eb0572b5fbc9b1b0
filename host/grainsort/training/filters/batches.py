"""Random batches of patches, each on a canvas of one size."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from grainsort.arrays import Bytes, Ints
from grainsort.spec.line.filters import Filters
from grainsort.vision.stream.learning.patches import MARGIN, OWN, Patch, random_lights

_WHOLE = 80  # percent of the kernels that fit; a larger one shows another part each time
_MOST_CELLS = 14


class Canvases(NamedTuple):
    pixels: Bytes  # as in Patch
    lights: np.ndarray
    shares: np.ndarray  # of the kernel's pixels that add each cell


class PatchSampler:
    """Draws kernels, and lays one of each kernel's patches on a canvas for `filters`."""

    def __init__(self, patches: Sequence[Sequence[Patch]], filters: Filters) -> None:
        self._patches, self._stride = patches, filters.stride
        self._kernels = np.flatnonzero([len(each) for each in patches])
        boxes = np.array([p.pixels.shape[:2] for each in patches for p in each]) - 2 * MARGIN
        cells = np.ceil(np.percentile(boxes, _WHOLE, axis=0) / filters.stride + 0.25)
        self._cells = np.minimum(cells.astype(int), _MOST_CELLS)
        self._size = filters.stride * (self._cells - 1) + filters.reach
        self._first = filters.reach - np.array(filters.ahead)  # the first pixel of the first cell

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Ints, Canvases]:
        """Each is mirrored across the strip at random, and lies at a random phase of the stride."""
        kernels, stride = rng.choice(self._kernels, count), self._stride
        chosen = [
            self._patches[kernel][int(share * len(self._patches[kernel]))].pixels
            for kernel, share in zip(kernels, rng.random(count), strict=True)
        ]
        sizes, counted = np.array([each.shape[:2] for each in chosen]), stride * self._cells
        spare = counted - (sizes - 2 * MARGIN)
        slack = np.maximum(np.abs(spare), stride)
        starts = self._first + (spare - slack) // 2 + rng.integers(slack) - MARGIN
        # Not along it: a lamp lights one end of a kernel more, and that shading shows its form.
        mirrored = rng.random((count, 2)) < (0, 0.5)
        moves = np.zeros((count, 2, 3))
        moves[:, [1, 0], [1, 0]] = 1 - 2 * mirrored
        moves[:, ::-1, 2] = starts + mirrored * (sizes - 1)
        canvases = np.empty((count, *self._size, 4), np.uint8)
        for pixels, move, canvas in zip(chosen, moves, canvases, strict=True):
            cv2.warpAffine(pixels, move, canvas.shape[1::-1], canvas, cv2.INTER_NEAREST)
        (top, left), (rows, columns) = self._first, self._cells
        own = canvases[:, top : top + counted[0], left : left + counted[1], 3] // OWN
        shares = cv2.resize(
            own.reshape(-1, counted[1]).astype(np.float32),
            (columns, count * rows),
            interpolation=cv2.INTER_AREA,
        ).reshape(count, rows, columns)
        shares = shares / np.maximum(shares.sum(axis=(1, 2), keepdims=True), 1e-6)
        return kernels, Canvases(canvases, random_lights(rng, count), shares)
