"""The line's registers. The HDL, the driver and the docs take them from here."""

import enum

from grainsort.spec.fields import BitFields
from grainsort.spec.line import light, spots
from grainsort.spec.line.build import MAX_VALVES
from grainsort.spec.line.features import FEATURE_BITS, WEIGHT_FRACTION
from grainsort.spec.line.pixels import BOUND_BITS, COLUMN_BITS, GAIN_BITS, HUE_BITS, MAX_SHIFT
from grainsort.spec.line.seams import ENTRIES
from grainsort.spec.registers import RegisterMap

LINE_IDENTITY = int.from_bytes(b"GRSL", "big")
LINE_VERSION = 2  # of this map; the line shows it in VERSION

MAX_CLASSES = 32
BLANKING = 8  # idle clocks after each line
QUEUE_OBJECTS = 511  # finished objects that can wait for their features
STAMPED_LINES = 2048  # how far back the time of a line is known
TIMELINE_TICKS = 1 << 15  # how far ahead a pulse can be booked; a bar's chips share them
MIN_TICK = 32
_TICK_BITS = (TIMELINE_TICKS - 1).bit_length()
PACKET_RECORDS = 4096
MAX_RECORD_WORDS = 64
RATE_OBJECTS = 256  # over which the reject rate is taken

_FLAT_FIELD = BitFields(dark=8, gain=GAIN_BITS, column=COLUMN_BITS, channel=2)
_INPUT = BitFields(gain=16, shift=5, input=FEATURE_BITS)
_INPUT_FEATURE = BitFields(feature=FEATURE_BITS, input=FEATURE_BITS)
_SPAN = BitFields(first=COLUMN_BITS, last=COLUMN_BITS, valve=(MAX_VALVES - 1).bit_length())
_COLUMNS = BitFields(first=COLUMN_BITS, last=COLUMN_BITS)
_COLOUR = BitFields(low=BOUND_BITS, rest=BOUND_BITS, hue=2 * HUE_BITS)
_SEAMS = BitFields(entries=16, word=(ENTRIES // 16 - 1).bit_length())
_PATTERNS = BitFields(entries=16, word=(spots.PATTERNS // 16 - 1).bit_length())
_RARITY = BitFields(
    cells=spots.CELL_BITS * spots.CELLS_A_WORD,
    word=(spots.CELLS // spots.CELLS_A_WORD - 1).bit_length(),
)
_GRID = BitFields(
    red=spots.ORIGIN_BITS, blue=spots.ORIGIN_BITS, shift=spots.MOST_SHIFT.bit_length()
)
_LIGHT_TARGET = BitFields(code=16, best=(MAX_CLASSES - 1).bit_length())
_BAND = BitFields(least=RATE_OBJECTS.bit_length(), most=RATE_OBJECTS.bit_length())


class Command(enum.IntFlag):
    ARM = 1  # also clears the faults
    DISARM = 2
    FLUSH = 4  # end the strip
    CLOSE_PACKET = 8


class Mode(enum.IntFlag):
    FLAT_FIELD = 2
    TRIGGER = 4
    TRACK_LIGHT = 8
    SPOTS = 16
    GOOD_ONLY = 32  # `LEAST_SCORE` says what is unknown, and the gate does not


class Policy(enum.IntFlag):
    """What is ejected besides the rejected classes. The first three are `Flag`'s bits."""

    UNKNOWN = 1
    CLUMP = 4
    BORDER = 8
    DOUBTFUL = 16


class Status(enum.IntFlag):
    READY = 1
    ARMED = 2
    HEALTHY = 4
    BUSY = 8


class Fault(enum.IntFlag):
    DROPPED = 1
    LATE = 2
    UNREPORTED = 4
    SHORT_LINE = 8
    BLOCKED = 16
    MODEL = 32
    CAPPED = 64
    HEARTBEAT = 128
    REJECT_RATE = 256
    LIGHT = 512
    LOST_CLOCK = 1024  # this and the next three are the camera port's
    OVERRUN = 2048
    NO_LINES = 4096
    ENCODER = 8192


class LineRegister(RegisterMap):
    """Beside the shell's registers up to SCRATCH, and the core's."""

    COMMAND = 0x60, "write", "acts once", Command
    STATUS = 0x64, "read", "now", Status
    FAULTS = 0x68, "read", "since last armed", Fault
    HEARTBEAT = 0x6C, "write", "cycles until the line disarms itself", 26
    VALVES = 0x70, "read", "valves in this bitstream"
    MODE = 0x74, "both", "switches", Mode
    WIDTH = 0x78, "both", "pixels in a line", COLUMN_BITS + 1
    LINE_PERIOD = 0x7C, "both", "least cycles from one line's start to the next", 24
    SMALLEST = 0x84, "both", "an object of fewer pixels is a speck, and only counted", 16
    LARGEST = 0x88, "both", "an object of more pixels is a clump", 16
    LONGEST = 0x8C, "both", "an object with a longer side is a clump", 9
    FLAT_FIELD = 0x90, "write", "corrects one colour of one column", _FLAT_FIELD
    INPUTS = 0x94, "both", "features that go to the core", FEATURE_BITS
    INPUT_OFFSET = 0x98, "both", "offset of the input that `INPUT` is about to set"
    INPUT = 0x9C, "write", "scales one input of the core", _INPUT
    REJECT = 0xA0, "both", "a bit for each class to eject", MAX_CLASSES
    POLICY = 0xA4, "both", "also ejected", Policy
    CONFIDENCE = 0xA8, "both", "a kernel with a smaller margin is doubtful"
    TICK = 0xAC, "both", f"cycles in a tick, {MIN_TICK} or more; with a bar, frames", 16
    DELAY = 0xB0, "both", "ticks from the start of a kernel's middle line to its pulse", _TICK_BITS
    PULSE = 0xB4, "both", "ticks in a pulse", 16
    MAX_OPEN = 0xB8, "both", "most cycles, or with a bar frames, that a valve stays open", 24
    VALVE_SPAN = 0xBC, "write", "the columns of one valve", _SPAN
    LINES = 0xC0, "read", "lines taken"
    SPECKS = 0xC4, "read", "objects too small to judge"
    DROPPED = 0xC8, "read", "objects that found the queue full"
    JUDGED = 0xCC, "read", "objects given a verdict"
    EJECTED = 0xD0, "read", "objects whose pulse was booked"
    LATE = 0xD4, "read", "objects whose verdict came after the time of their pulse"
    UNREPORTED = 0xD8, "read", "objects judged, but with no room for their record"
    SHORT_LINES = 0xDC, "read", "lines that ended before `WIDTH` pixels"
    CAPPED = 0xE0, "read", "times that `MAX_OPEN` shut a valve"
    COLUMNS = 0x200, "both", "the lit columns; the others are backing", _COLUMNS
    COLOUR = 0x204, "write", "one row of the colour table", _COLOUR
    LEVEL_SHIFT = 0x208, "both", "from a colour's distance to its level", MAX_SHIFT.bit_length()
    SEAMS = 0x20C, "write", "16 entries of the seam table", _SEAMS
    WEIGHT_ACROSS = 0x210, "both", "of the moment across the strip", WEIGHT_FRACTION + 1
    WEIGHT_ALONG = 0x214, "both", "of the moment along it", WEIGHT_FRACTION + 1
    WEIGHT_MIXED = 0x218, "both", "of the mixed moment", WEIGHT_FRACTION + 1
    LEAST_KERNEL = 0x21C, "both", "a judged object of fewer pixels is unknown, and ejected", 16
    LIGHT_INPUT = 0x220, "both", "the input that shows how bright a kernel is", FEATURE_BITS
    LIGHT_TARGET = 0x224, "write", "that input's usual code in one class", _LIGHT_TARGET
    LIGHT_GAIN = 0x228, "read", f"makes up for the lamp; {light.ONE} is 1"
    REJECT_BAND = 0x22C, "both", f"ejections among {RATE_OBJECTS} objects that are no fault", _BAND
    PATTERNS = 0x240, "write", "16 entries of the pattern table", _PATTERNS
    RARITY = 0x244, "write", f"{spots.CELLS_A_WORD} cells of the rarity table", _RARITY
    RARITY_GRID = 0x248, "both", "the first tints of the rarity table, and their step", _GRID
    MOST_SPOTS = 0x24C, "both", "an object with more spot pixels is ejected", spots.SPOT_BITS
    LEAST_SCORE = 0x250, "both", "signed; a kernel with a lower first score is unknown"
    MAX_WIDTH = 0x280, "read", "most pixels in a line, in this bitstream"
    BAR = 0x284, "read", "1 if the valves are on a bar, 0 if each has a pin"
    CLUMP_INSET = 0x288, "both", "columns at each side of a clump that get no air", 8
    INPUT_FEATURE = 0x2C0, "write", "chooses one input of the core", _INPUT_FEATURE
    FILTERS = 0x2C4, "read", "a hash of the learned filters in this bitstream; 0 for none"
