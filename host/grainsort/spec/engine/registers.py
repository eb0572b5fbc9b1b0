"""The engine's registers, beside the shell's."""

import enum

from grainsort.spec.engine import layout
from grainsort.spec.registers import RegisterMap


class EngineStatus(enum.Enum):
    EMPTY = 0
    ARMED = 1
    DAMAGED = 2


class EngineRegister(RegisterMap):
    """The engine owns 0x100 to 0x1FF, and 0x8000 up. Writing a `NEW_` register disarms it."""

    FORMAT = 0x100, "read", f"version of the memory layout and step word: {layout.FORMAT}"
    MAX_FEATURES = 0x104, "read", "codes in a kernel"
    MAX_STEPS = 0x108, "read", "steps in a schedule"
    MAX_LIMITS = 0x10C, "read", "different pairs of saturation limits"
    MAX_ENTRIES = 0x110, "read", "table entries"
    MAX_BOXES = 0x114, "read", "classes times pairs of features"
    MAX_BITS = 0x118, "read", "width of operands, weights and table entries"
    STATUS = 0x120, "read", "0 no model, 1 armed, 2 a word of the model failed its parity check"
    ARM = 0x124, "write", "1 runs the model; 0 stops that, and forgets any damage"
    PAGE = 0x128, "both", "the memory that WINDOW shows"
    NEW_HASH_LOW = 0x140, "both", "HASH_LOW shows it while STATUS is 1, and 0 otherwise"
    NEW_HASH_HIGH = 0x144, "both", "the same for HASH_HIGH"
    NEW_FEATURES = 0x148, "both", "FEATURES shows it"
    NEW_CLASSES = 0x14C, "both", "CLASSES shows it"
    NEW_STEPS = 0x150, "both", "steps in a round of the schedule"
    NEW_TOLERANCE = 0x154, "both", "codes that may lie outside the gate"
    NEW_LAST_STEPS = 0x158, "both", "steps of its second round that a kernel needs"
    WINDOW = 0x8000, "both", "a word for each row of the page; reads 0 while armed"


# What each capacity register reads at full size, and what it counts.
CAPACITY = {
    EngineRegister.MAX_FEATURES: (layout.MAX_FEATURES, "features"),
    EngineRegister.MAX_STEPS: (layout.MAX_STEPS, "steps"),
    EngineRegister.MAX_LIMITS: (layout.LIMITS.rows - 1, "pairs of saturation limits"),
    EngineRegister.MAX_ENTRIES: (layout.TABLES.rows, "table entries"),
    EngineRegister.MAX_BOXES: (layout.BOXES.rows, "gate rows (classes times pairs of features)"),
    EngineRegister.MAX_BITS: (layout.OPERAND_BITS, "bits in operands, weights and table entries"),
}


def capacity_of(size: layout.Size) -> dict[EngineRegister, int]:
    most = {register: most for register, (most, _) in CAPACITY.items()}
    return most | {EngineRegister.MAX_STEPS: size.steps, EngineRegister.MAX_BOXES: size.boxes}
