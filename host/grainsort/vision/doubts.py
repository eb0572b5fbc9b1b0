"""Whether what was found can be believed."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from grainsort.arrays import Bytes, median
from grainsort.vision import problems
from grainsort.vision.background import sample
from grainsort.vision.blobs import Blob, disc, inland
from grainsort.vision.foreground import Foreground
from grainsort.vision.litter import FAINT
from grainsort.vision.problems import Problem

TOLERATED = 0.1  # more doubt than this calls for a second look
_ROUGH_FLOOR = 24


@dataclass(frozen=True, eq=False)
class Look:
    """The `pieces` that one foreground gave. `litter` is what was dropped."""

    foreground: Foreground
    pieces: list[Blob]
    litter: list[Blob] = field(default_factory=list)
    is_portrait: bool = False

    def status_of(self, piece: Blob) -> str:
        if piece.is_clump:
            return "clump"
        return "border" if not self.is_portrait and self.foreground.cuts(piece) else "kernel"

    @cached_property
    def level(self) -> float:
        """The usual contrast of the pieces."""
        some = self.pieces[:: len(self.pieces) // 15 + 1]
        return float(median([self.foreground.level_of(piece) for piece in some] or [0]))

    @cached_property
    def is_rough(self) -> bool:
        """Whether the backing has a pattern of its own."""
        bare = sample(self.foreground.contrast, 96)[sample(self.foreground.mask, 96) == 0]
        if self._is_web:
            return True
        return bool(self.foreground.floor >= _ROUGH_FLOOR or not bare.size or median(bare) > 9)

    @cached_property
    def _is_web(self) -> bool:
        """Whether the foreground is mostly fine lines, like the seams of a layer of kernels."""
        mask = sample(self.foreground.mask, 96) > 0
        is_fine = np.mean(mask[:, 1:] != mask[:, :-1]) > 0.12
        found = sum(piece.area for piece in self.pieces) / self.foreground.mask.size
        return bool(is_fine and mask.mean() > 3 * found)

    @cached_property
    def is_cluttered(self) -> bool:
        """Whether many things stood out that are no kernels."""
        clutter = [blob.area for blob in self.litter if not self.foreground.cuts(blob)]
        return len(clutter) >= 20 and sum(clutter) > 0.15 * sum(p.area for p in self.pieces)

    @cached_property
    def raggedness(self) -> float:
        """The share of the sample's area that is not in the shape of kernels, or was dropped."""
        if not self.pieces or self._is_web:
            return 1.0
        least = 0.12 * median([piece.area for piece in self.pieces])
        lost = sum(
            blob.area
            for blob in self.litter
            if blob.area > least
            and not self.foreground.cuts(blob)
            and self.foreground.level_of(blob) > 0.45 * self.level
        )
        poor = sum(p.area for p in self.pieces if p.is_clump or not p.is_smooth)
        return (poor + lost) / (sum(piece.area for piece in self.pieces) + lost)

    @property
    def doubt(self) -> float:
        if self.is_portrait:
            return float(self.pieces[0].is_clump)
        is_hard = self.level < FAINT or self.is_rough
        return self.raggedness + 0.15 * is_hard + 0.08 * self.is_cluttered

    def is_better_than(self, first: "Look") -> bool:
        if first.raggedness < TOLERATED and len(self.pieces) == len(first.pieces):
            return False
        if not (first.is_rough or first.is_cluttered):  # then all that it found is real
            own_area, first_area = (sum(p.area for p in look.pieces) for look in (self, first))
            sure = [p for p in first.pieces if p.is_smooth and not p.is_clump]
            missed = sum(not (self.foreground.mask[p.window] & p.mask).any() for p in sure)
            if 3 * own_area < first_area or missed > 0.1 * len(sure):
                return False
        own = self.doubt if self.is_portrait else self.raggedness
        return bool(self.pieces) and own < first.doubt - TOLERATED


def _unexplained_edges(rgb: Bytes, look: Look, others: list[Blob]) -> float:
    """Of the edges like those of the pieces and above the backing's own, the share left over.

    A kernel of the backing's own colour still shows its rim and its shadow.
    """
    zoom = min(1.0, 7 / look.foreground.radius)
    size = [max(1, round(side * zoom)) for side in rgb.shape[1::-1]]
    small = cv2.GaussianBlur(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), (0, 0), 1)
    edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, disc(1)).max(axis=2)
    outlines = [np.rint(b.outline * zoom).astype(np.int32) for b in (*look.pieces, *others)]
    rims = cv2.polylines(np.zeros_like(edges), outlines[: len(look.pieces)], True, (1,))
    is_strong = edges > max(0.6 * np.median(edges[rims > 0]), 3.5 * np.median(edges))
    sheet = np.ones_like(edges) if look.foreground.sheet is None else look.foreground.sheet
    is_strong &= inland(cv2.resize(sheet, size)) > 5 + 0.03 * max(size)  # not a tray's rim
    near = cv2.dilate(cv2.drawContours(rims, outlines, -1, (1,), cv2.FILLED), disc(5))
    return float(np.mean(near[is_strong] == 0)) if is_strong.any() else 0.0


def problem_of(
    rgb: Bytes, first: Look, second: Look | None, chosen: Look, others: list[Blob]
) -> Problem | None:
    """Ragged outlines are believed only where the kernels stand well out from a plain backing."""
    if chosen.is_portrait:
        return None
    if first.is_rough:
        return problems.PATTERNED if chosen.raggedness > (0.1 if chosen is first else 0.4) else None
    if chosen.pieces:
        if Look(first.foreground, chosen.pieces).level >= FAINT:  # the kernels, not the clutter
            return problems.PATTERNED if first.is_cluttered and chosen.raggedness > 0.4 else None
        is_sure = chosen is first and first.raggedness < TOLERATED and not first.litter
        is_partial = not is_sure and _unexplained_edges(rgb, chosen, others) > 0.06
        return problems.TOO_ALIKE if is_partial or chosen.raggedness > 0.2 else None
    look = second or first
    seen = [b for b in look.litter if look.foreground.level_of(b) > 2 * look.foreground.floor]
    largest = max(seen, key=lambda blob: blob.area, default=None)
    if largest is None:
        return problems.TOO_DARK if rgb.max() < 25 else problems.BARE
    if look.foreground.cuts(largest):
        return problems.ONLY_EDGES
    if largest.area < max(300, 3e-4 * look.foreground.mask.size):
        return problems.ONLY_SPECKS
    return problems.ONLY_BLURS if look.foreground.fades_out(largest) else problems.TOO_ALIKE
