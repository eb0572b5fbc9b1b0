"""Which of the line's objects each kernel that was laid became, or became part of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools, Ints
from grainsort.runtime.line.records import Records
from grainsort.vision.synthetic import Placed
from grainsort.vision.synthetic.matching import match_kernels

_SHARED = 0.5  # of the smaller box: a piece lies within its kernel, and a kernel within its clump
_WITHIN = 0.9  # of a small kernel's box, in that of a large one which it was taken as part of


def boxes_of(kernels: Sequence[Placed]) -> Ints:
    """Left, top, right and bottom; the last two are left out."""
    return np.array([(k.left, k.top, k.right, k.bottom) for k in kernels], np.int64).reshape(-1, 4)


class _Boxes:
    def __init__(self, boxes: Ints) -> None:
        sides = boxes[:, 2:] - boxes[:, :2]
        self.boxes, self.sizes, self._tallest = (
            boxes,
            sides.prod(axis=1),
            sides[:, 1].max(initial=0),
        )
        self._order = np.argsort(boxes[:, 3])
        self._ends = boxes[self._order, 3]

    def overlaps(self, box: Ints) -> tuple[Ints, Ints]:
        """Those that are level with `box`, and the area that each shares with it."""
        near = self._order[slice(*np.searchsorted(self._ends, [box[1], box[3] + self._tallest]))]
        own = self.boxes[near]
        sides = np.minimum(box[2:], own[:, 2:]) - np.maximum(box[:2], own[:, :2])
        return near, sides.clip(0).prod(axis=1)


@dataclass(frozen=True, eq=False)
class Pairing:
    """Kernel `kernels[n]` lies, wholly or partly, in object `objects[n]`.

    `singly` says of each kernel whether one object is that kernel, alone and nearly whole.
    """

    kernels: Ints
    objects: Ints
    singly: Bools

    @classmethod
    def of(cls, kernels: Sequence[Placed], records: Records) -> "Pairing":
        laid, found = _Boxes(boxes_of(kernels)), _Boxes(records.boxes)
        match = match_kernels(kernels, found.boxes, records.area * records.whole)
        singly, is_free = match >= 0, ~np.isin(np.arange(len(records)), match)
        pairs = list(zip(np.flatnonzero(singly), match[singly], strict=True))
        for k in np.flatnonzero(~singly):
            near, common = found.overlaps(laid.boxes[k])
            least = _SHARED * np.minimum(laid.sizes[k], found.sizes[near])
            holds = is_free[near] & (common >= least)
            pairs += [
                (k, n) for n in near[holds if holds.any() else common >= _WITHIN * laid.sizes[k]]
            ]
        for n in np.setdiff1d(np.arange(len(records)), [n for _, n in pairs]).astype(np.intp):
            near, common = laid.overlaps(found.boxes[n])  # it may be cut from a nearly whole kernel
            if common.max(initial=0) >= _SHARED * found.sizes[n]:
                pairs.append((near[common.argmax()], n))
        table = np.array(pairs, np.int64).reshape(-1, 2)
        return cls(table[:, 0], table[:, 1], singly)

    @property
    def pieces(self) -> Ints:
        """For each kernel, how many objects it lies in."""
        return np.bincount(self.kernels, minlength=len(self.singly))

    def ejected(self, eject: Bools, bad: Bools) -> Bools:
        """For each kernel, what the objects' verdicts mean. Any doubt counts against the line.

        A good kernel is lost if any of its objects is ejected. A defect is removed if all are.
        """
        hits = np.bincount(self.kernels[eject[self.objects]], minlength=len(bad))
        return (hits > 0) & (~bad | (hits == self.pieces))
