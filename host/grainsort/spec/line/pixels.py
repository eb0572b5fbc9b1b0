"""The number formats of the line's pixels."""

MAX_WIDTH = 4096
MIN_BUILD_WIDTH = 64
COLUMN_BITS = (MAX_WIDTH - 1).bit_length()
MAX_HEIGHT = 1023  # an object's height stops counting here
GREY_WEIGHTS = (77, 150, 29)  # of 256
GAIN_BITS, GAIN_FRACTION = 10, 8  # of the flat field

# The colour table has a row for each hue: red less green, then blue less green, in steps of 8.
HUE_BITS, HUE_SHIFT = 6, 3
HUES = 1 << HUE_BITS
BOUND_BITS = 9
LEVEL_BITS = 5
MAX_LEVEL = (1 << LEVEL_BITS) - 1
MAX_SHIFT = 3
