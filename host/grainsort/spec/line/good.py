"""The features of a model of good product alone."""

from grainsort.spec.line.features import LEARNED
from grainsort.spec.line.spots import COLOUR_RARITY, SPOT_PIXELS

COLOURS, SIZES = ("stream_green", "stream_red", "stream_blue"), ("stream_width", "stream_length")
# The order matters: each feature is measured against what those before it predict.
GOOD_FEATURES = (COLOUR_RARITY, *COLOURS, "stream_grey_variance", *SIZES, SPOT_PIXELS)
# With learned filters, a channel for each kind of flaw follows them.
FLAWS = "chipped", "bent", "marked", "rough", "brown"
FLAW_FEATURES = tuple(each.name for each in LEARNED[: len(FLAWS)])
