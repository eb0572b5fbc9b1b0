"""What counts as an object on the line, and as a kernel among the objects."""

from dataclasses import dataclass, field, replace

from grainsort.errors import InputError
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.parting import SeamTable
from grainsort.vision.stream.spots import SpotTables

# The fabric's sums are exact up to these sizes. Anything larger is a clump.
MAX_AREA = 65_534
MAX_SIDE = 511
THRESHOLD = 48  # the grey level above which an object lies, where nothing was learnt
MAX_ASPECT = 4.0


@dataclass(frozen=True)
class Detection:
    """`colours` tells objects from the backing, and `seams` parts those that touch.

    An object of fewer than `smallest` pixels is a speck. One of more than `largest`, or with a
    side of its box over `longest`, is a clump. With `tracks_light`, the line makes up for a
    drifting lamp. With `spots`, it counts spot pixels and sums the rarity of colours.
    """

    colours: ColourTable = field(default_factory=lambda: ColourTable.of_threshold(THRESHOLD))
    seams: SeamTable = field(default_factory=SeamTable)
    smallest: int = 32
    largest: int = MAX_AREA
    longest: int = MAX_SIDE
    tracks_light: bool = False
    spots: SpotTables | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.smallest <= self.largest <= MAX_AREA and 1 <= self.longest <= MAX_SIDE):
            raise ValueError(f"kernels can have up to {MAX_AREA} pixels, and {MAX_SIDE} a side")

    def sized_for(self, least_area: float, most_area: float, most_length: float) -> "Detection":
        """With limits that leave room around kernels of these sizes, yet tell two from one."""
        return self._limited(0.25 * least_area, 1.3 * most_area, 1.4 * most_length)

    def stretched(self, aspect: float, to: float) -> "Detection":
        """For the same kernels and camera, with pixels of another aspect."""
        lines, longer = aspect / to, min(aspect, 1) / min(to, 1)
        return self._limited(self.smallest * lines, self.largest * lines, self.longest * longer)

    def _limited(self, smallest: float, largest: float, longest: float) -> "Detection":
        most = min(MAX_AREA, max(1, round(largest)))
        least, side = min(most, max(1, round(smallest))), min(MAX_SIDE, max(1, round(longest)))
        return replace(self, smallest=least, largest=most, longest=side)


def check_aspect(aspect: float) -> None:
    if not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
        raise InputError(f"--aspect {aspect:g}: give {1 / MAX_ASPECT:g} to {MAX_ASPECT:g}")
