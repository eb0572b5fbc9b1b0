"""The features that the line computes for each object: whole numbers of 16 bits.

The fabric's sums, its twin's, and the names that training sees all follow from FEATURES.
"""

from dataclasses import dataclass

from grainsort.spec.line.spots import COLOUR_RARITY, RARITY_BITS, SPOT_PIXELS

MOMENT_FRACTION = 6
WEIGHT_FRACTION = 12  # of the factors that make up for pixels that are not square
BINS = 15
# What is known of each pixel, and how many values that has. The labeller and its twin supply each.
CHANNELS = {"red": 256, "green": 256, "blue": 256, "bin": BINS, "rarity": 1 << RARITY_BITS}


@dataclass(frozen=True)
class ShapeFeature:
    """The output `result` of `hdl.line.shape` and of its twin, in steps of 2**-fraction."""

    name: str
    result: str
    fraction: int


@dataclass(frozen=True)
class MeanFeature:
    """The mean of a channel over an object; or the share of its pixels in which that `equals`."""

    name: str
    channel: str
    equals: int | None = None
    bits: int = 8  # of the channel

    @property
    def total(self) -> str:
        """The name of its sum in the fabric."""
        return self.channel if self.equals is None else f"{self.channel}{self.equals}"

    @property
    def total_bits(self) -> int:
        return 16 + self.bits * (self.equals is None)

    @property
    def fraction(self) -> int:
        return 8 if self.equals is None else 15


SHAPES = (
    ShapeFeature("stream_area", "area", 0),
    ShapeFeature("stream_length", "length", 5),
    ShapeFeature("stream_width", "width", 5),
    ShapeFeature("stream_grey_variance", "variance", 2),
    ShapeFeature(SPOT_PIXELS, "spots", 0),
)
MEANS = (
    *(MeanFeature(f"stream_{colour}", colour) for colour in ("red", "green", "blue")),
    *(MeanFeature(f"grey_bin_{k + 1:02}", "bin", k) for k in range(BINS)),
    MeanFeature(COLOUR_RARITY, "rarity", bits=RARITY_BITS),
)
FEATURES: tuple[ShapeFeature | MeanFeature, ...] = (*SHAPES, *MEANS)
# The channels of learned filters follow them, in a line that has filters.
LEARNED_BITS = 5
LEARNED = tuple(
    MeanFeature(f"learned_{k + 1:02}", f"learned{k}", bits=LEARNED_BITS) for k in range(24)
)
FEATURE_BITS = (len(FEATURES) + len(LEARNED)).bit_length()
