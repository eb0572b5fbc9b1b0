"""The number formats of the line's pixels."""

MAX_WIDTH = 2048
COLUMN_BITS = (MAX_WIDTH - 1).bit_length()
MAX_HEIGHT = 1023  # an object's height stops counting here
GREY_WEIGHTS = (77, 150, 29)  # of 256
GAIN_BITS, GAIN_FRACTION = 10, 8  # of the flat field
