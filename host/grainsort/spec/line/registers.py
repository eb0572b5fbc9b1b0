"""The line's registers and records. The HDL, the driver and the docs take them from here."""

import enum

from grainsort.spec.registers import RegisterMap

LINE_IDENTITY = int.from_bytes(b"GRSL", "big")

VALVES = 4
MAX_VALVES = 32
MAX_CLASSES = 32
BLANKING = 8  # idle clocks after each line
QUEUE_OBJECTS = 511  # finished objects that can wait for their features
STAMPED_LINES = 2048  # how far back the time of a line is known
TIMELINE_TICKS = 1 << 15  # how far ahead a pulse can be booked
MIN_TICK, MAX_TICK = 32, (1 << 16) - 1
HEARTBEAT_BITS = 26
OPEN_BITS = 24
PACKET_RECORDS = 4096
MAX_RECORD_WORDS = 64


class Command(enum.IntFlag):
    ARM = 1  # also clears the faults
    DISARM = 2
    FLUSH = 4  # end the strip
    CLOSE_PACKET = 8


class Mode(enum.IntFlag):
    DARK_OBJECTS = 1
    FLAT_FIELD = 2
    TRIGGER = 4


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


class Outcome(enum.IntFlag):
    """The high byte of a record's last word; `Flag` fills the low one."""

    EJECT = 1 << 8
    LATE = 1 << 9


def _bits(flags: type[enum.IntFlag]) -> str:
    return ", ".join(f"{flag.value} {str(flag.name).lower().replace('_', ' ')}" for flag in flags)


class LineRegister(RegisterMap):
    """Beside the shell's identity, version, control and scratch, and the core's registers."""

    COMMAND = 0x60, "write", _bits(Command)
    STATUS = 0x64, "read", _bits(Status)
    FAULTS = 0x68, "read", f"since last armed: {_bits(Fault)}"
    HEARTBEAT = 0x6C, "write", f"cycles until the line disarms itself; {HEARTBEAT_BITS} bits"
    VALVES = 0x70, "read", "valves in this bitstream"
    MODE = 0x74, "both", _bits(Mode)
    WIDTH = 0x78, "both", "pixels in a line"
    LINE_PERIOD = 0x7C, "both", "least cycles from one line's start to the next"
    THRESHOLD = 0x80, "both", "grey level that parts objects from the background"
    SMALLEST = 0x84, "both", "an object of fewer pixels is a speck"
    LARGEST = 0x88, "both", "an object of more pixels is a clump"
    LONGEST = 0x8C, "both", "an object with a longer side is a clump"
    FLAT_FIELD = 0x90, "write", "from bit 0: dark 8, gain 10, column 11, channel 2"
    INPUTS = 0x94, "both", "features that go to the core"
    INPUT_OFFSET = 0x98, "both", "offset of the input that `INPUT` is about to set"
    INPUT = 0x9C, "write", "from bit 0: gain 16, shift 5, feature 5, input 5"
    REJECT = 0xA0, "both", "a bit for each class to eject"
    POLICY = 0xA4, "both", f"also ejected: {_bits(Policy)}"
    CONFIDENCE = 0xA8, "both", "a kernel with a smaller margin is doubtful"
    TICK = 0xAC, "both", f"cycles in a tick, {MIN_TICK} or more"
    DELAY = 0xB0, "both", "ticks from the start of a kernel's middle line to its pulse"
    PULSE = 0xB4, "both", "ticks in a pulse"
    MAX_OPEN = 0xB8, "both", "most cycles for which a valve stays open"
    VALVE_SPAN = 0xBC, "write", "from bit 0: first column 11, last column 11, valve 5"
    LINES = 0xC0, "read", "lines taken"
    SPECKS = 0xC4, "read", "objects too small to judge"
    DROPPED = 0xC8, "read", "objects that found the queue full"
    JUDGED = 0xCC, "read", "objects given a verdict"
    EJECTED = 0xD0, "read", "objects whose pulse was booked"
    LATE = 0xD4, "read", "objects whose verdict came after the time of their pulse"
    UNREPORTED = 0xD8, "read", "objects judged, but with no room for their record"
    SHORT_LINES = 0xDC, "read", "lines that ended before `WIDTH` pixels"
    CAPPED = 0xE0, "read", "times that `MAX_OPEN` shut a valve"
