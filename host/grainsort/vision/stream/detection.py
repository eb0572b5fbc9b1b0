"""What counts as an object on the line, and as a kernel among the objects."""

from dataclasses import dataclass

# The fabric's sums are exact up to these sizes. Anything larger is a clump.
MAX_AREA = 65_534
MAX_SIDE = 511


@dataclass(frozen=True)
class Detection:
    """Objects are brighter than `threshold`, or with `dark_objects` no brighter.

    One of fewer than `smallest` pixels is a speck. One of more than `largest`, or with a side of
    its box over `longest`, is a clump.
    """

    threshold: int = 48
    dark_objects: bool = False
    smallest: int = 32
    largest: int = MAX_AREA
    longest: int = MAX_SIDE

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 255:
            raise ValueError("the threshold must be a grey level from 0 to 255")
        if not (1 <= self.smallest <= self.largest <= MAX_AREA and 1 <= self.longest <= MAX_SIDE):
            raise ValueError(f"kernels can have up to {MAX_AREA} pixels, and {MAX_SIDE} a side")

    def sized_for(self, least_area: float, most_area: float, most_length: float) -> "Detection":
        """With limits that leave room around kernels of these sizes, yet tell two from one."""
        largest = min(MAX_AREA, max(1, round(1.3 * most_area)))
        smallest = min(largest, max(1, round(0.25 * least_area)))
        longest = min(MAX_SIDE, max(1, round(1.4 * most_length)))
        return Detection(self.threshold, self.dark_objects, smallest, largest, longest)
