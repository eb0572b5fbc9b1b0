"""The register map. The HDL, the driver and docs/reference/registers.md all take it from here."""

import enum

SHELL_BASE = 0x43C0_0000
DMA_BASE = 0x4040_0000
ADDRESS_BITS = 16
CLOCK_MHZ = 100

IDENTITY = int.from_bytes(b"GRSN", "big")
VERSION = 1


class Core(enum.Enum):
    UNROLLED = 1
    ENGINE = 2


class Transport(enum.Enum):
    DMA = 1
    REGISTERS = 2


class RegisterMap(enum.IntEnum):
    """Byte offsets from SHELL_BASE, each with its access and meaning."""

    access: str
    meaning: str

    def __new__(cls, offset: int, access: str, meaning: str) -> "RegisterMap":
        register = int.__new__(cls, offset)
        register._value_, register.access, register.meaning = offset, access, meaning
        return register

    @classmethod
    def markdown(cls) -> str:
        rows = [f"| 0x{r.value:04X} | `{r.name}` | {r.access} | {r.meaning} |" for r in cls]
        return "\n".join(["| offset | name | access | meaning |", "|---|---|---|---|", *rows])


class Register(RegisterMap):
    """The shell's registers. Offsets from 0x100 up belong to the core."""

    IDENTITY = 0x00, "read", f'0x{IDENTITY:08X}, "GRSN"'
    VERSION = 0x04, "read", f"version of this map and of the stream formats: {VERSION}"
    CORE = 0x08, "read", "1 unrolled, 2 engine"
    TRANSPORT = 0x0C, "read", "1 DMA, 2 registers"
    HASH_LOW = 0x10, "read", "model hash, bits 31 to 0"
    HASH_HIGH = 0x14, "read", "model hash, bits 63 to 32"
    FEATURES = 0x18, "read", "codes in a kernel"
    CLASSES = 0x1C, "read", "scores in a record"
    CONTROL = 0x20, "write", "bit 0: soft reset, which empties the streams and clears the counters"
    SCRATCH = 0x24, "both", "keeps what was written until a hard reset"
    KERNELS_IN = 0x28, "read", "kernels taken"
    KERNELS_OUT = 0x2C, "read", "records sent"
    UNKNOWN = 0x30, "read", "records flagged unknown"
    SATURATED = 0x34, "read", "records flagged saturated"
    FRAMING_ERRORS = 0x38, "read", "batches that ended in mid-kernel, and register words lost"
    BUSY_CYCLES = 0x3C, "read", "cycles from a batch's first word in to its last word out"
    FEED_EVEN = 0x40, "write", "register transport: words 0, 2, 4, ... since reset"
    FEED_ODD = 0x44, "write", "register transport: words 1, 3, 5, ..."
    TAKE_EVEN = 0x48, "read", "register transport: result words 0, 2, 4, ... since reset"
    TAKE_ODD = 0x4C, "read", "register transport: result words 1, 3, 5, ..."
    WAITING = 0x50, "read", "register transport: 1 while a result word waits"
