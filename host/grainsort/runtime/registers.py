"""The registers of the core's shell. The HDL, the driver and the docs take them from here."""

from grainsort.spec.registers import VERSION, RegisterMap

IDENTITY = int.from_bytes(b"GRSN", "big")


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
    BUSY_CYCLES = 0x3C, "read", "adds each batch's cycles, from its first word in to its last out"
    FEED_EVEN = 0x40, "write", "register transport: words 0, 2, 4, ... since reset"
    FEED_ODD = 0x44, "write", "register transport: words 1, 3, 5, ..."
    TAKE_EVEN = 0x48, "read", "register transport: result words 0, 2, 4, ... since reset"
    TAKE_ODD = 0x4C, "read", "register transport: result words 1, 3, 5, ..."
    WAITING = 0x50, "read", "register transport: 1 while a result word waits"
