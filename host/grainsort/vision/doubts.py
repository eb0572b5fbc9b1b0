"""Whether what was found can be believed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision import problems
from grainsort.vision.background import sample
from grainsort.vision.blobs import Blob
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
        return float(np.median([self.foreground.level_of(piece) for piece in some] or [0]))

    @cached_property
    def is_rough(self) -> bool:
        """Whether the backing has a pattern of its own."""
        bare = sample(self.foreground.contrast, 96)[sample(self.foreground.mask, 96) == 0]
        if self._is_web:
            return True
        return bool(self.foreground.floor >= _ROUGH_FLOOR or not bare.size or np.median(bare) > 9)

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
        least = 0.12 * np.median([piece.area for piece in self.pieces])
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
        own_area, first_area = (sum(p.area for p in look.pieces) for look in (self, first))
        if 3 * own_area < first_area and not (first.is_rough or first.is_cluttered):
            return False  # it has found the marks on the kernels
        own = self.doubt if self.is_portrait else self.raggedness
        return bool(self.pieces) and own < first.doubt - TOLERATED


def problem_of(rgb: Bytes, first: Look, second: Look | None, chosen: Look) -> Problem | None:
    """Ragged outlines are believed only where the kernels stand well out from a plain backing."""
    if chosen.is_portrait:
        return None
    if first.is_rough:
        return problems.PATTERNED if chosen.raggedness > (0.1 if chosen is first else 0.4) else None
    if chosen.pieces:
        if first.level >= FAINT:
            return problems.PATTERNED if first.is_cluttered and chosen.raggedness > 0.4 else None
        return problems.TOO_ALIKE if chosen.raggedness > 0.2 else None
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
