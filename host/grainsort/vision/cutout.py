"""One object cut from its picture: all that a feature set may look at."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bytes, Ints


@dataclass(slots=True)
class Cutout:
    """`rgb` is (rows, columns, 3); `mask` is (rows, columns), 1 on the object and 0 elsewhere.

    A kernel or fruit is cropped to its bounding box. A leaf keeps its whole picture.
    `corners`, the mask's outline as OpenCV gives it and in any position, saves tracing it again.
    """

    rgb: Bytes
    mask: Bytes
    corners: np.ndarray | None = None
    aspect: float = 1.0  # of its pixels, which only the line's features allow for
    spot_sums: Ints | None = None  # of its spot pixels and its rarity, as the line found them
    filter_sums: Ints | None = None  # of each learned channel, as the line found them

    def in_one_row(self) -> tuple[Bytes, Bytes]:
        """`rgb` and `mask`. OpenCV is twice as fast on one long row as on many short ones."""
        return self.rgb.reshape(1, -1, 3), self.mask.reshape(1, -1)
