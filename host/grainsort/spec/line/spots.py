"""The formats of the two tables by which the line finds spots and rare colours."""

from grainsort.spec.line.seams import ENTRIES

# The pattern table has the first half of the seam table's addresses. The others are deep saddles.
PATTERNS = ENTRIES // 2
# Parting may cut a spot out of its kernel. Its pixels then count for the next pixel of an object
# on their line, up to this many columns further on.
REACH = 7
SPOT_PIXELS, COLOUR_RARITY = "spot_pixels", "colour_rarity"  # the features
SPOT_BITS = 10
MAX_SPOTS = (1 << SPOT_BITS) - 1  # an object's count stops here

# The rarity table has a cell for each red less green, blue less green and grey, in this order.
TINT_BITS, GREY_BITS = 5, 4
CELL_SHAPE = 1 << TINT_BITS, 1 << TINT_BITS, 1 << GREY_BITS
CELLS = 1 << 2 * TINT_BITS + GREY_BITS
ORIGIN_BITS = 9
LEAST_SHIFT, MOST_SHIFT = 2, 4  # a tint's step is 4, 8 or 16
# A cell holds its colour's rarity, and above that a bit for a foreign colour.
RARITY_BITS = 2
FOREIGN = 1 << RARITY_BITS
CELL_BITS = RARITY_BITS + 1
CELLS_A_WORD = 4
