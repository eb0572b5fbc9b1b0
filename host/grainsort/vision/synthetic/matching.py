"""Pairs the objects that the line found with the kernels that were really laid."""

from collections.abc import Sequence

import numpy as np

from grainsort.arrays import Ints
from grainsort.vision.synthetic.sprite import Placed

_LEAST_OVERLAP = 0.6  # of the two boxes' union
_AREAS = 0.65, 1.35  # of the true area: less is a piece, and more holds part of a neighbour
_AT_ONCE = 256


def match_kernels(kernels: Sequence[Placed], boxes: Ints, areas: Ints) -> Ints:
    """For each kernel, the object that is that kernel alone and nearly whole, or -1.

    `boxes` has each object's left, top, right and bottom, of which it leaves out the last two.
    """
    truth = np.array([(k.left, k.top, k.right, k.bottom, k.area) for k in kernels], np.int64)
    truth, found = truth.reshape(-1, 5), np.full(len(kernels), -1, np.int64)
    order = np.argsort(truth[:, 3])
    for start in range(0, len(order), _AT_ONCE):
        rows = order[start : start + _AT_ONCE]
        near = np.flatnonzero(
            (boxes[:, 3] > truth[rows, 1].min()) & (boxes[:, 1] < truth[rows, 3].max())
        )
        if near.size:
            own, other = truth[rows, None], boxes[near]
            sides = np.minimum(own[..., 2:4], other[:, 2:]) - np.maximum(own[..., :2], other[:, :2])
            common = sides.clip(0).prod(axis=2)
            both = _size(own) + _size(other)
            ratio = areas[near] / own[..., 4]
            overlap = common / (both - common) * (ratio >= _AREAS[0]) * (ratio <= _AREAS[1])
            best = near[overlap.argmax(axis=1)]
            found[rows] = np.where(overlap.max(axis=1) >= _LEAST_OVERLAP, best, -1)
    return found


def _size(boxes: Ints) -> Ints:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
