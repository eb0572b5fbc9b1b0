"""What every register map shares."""

import enum

SHELL_BASE = 0x43C0_0000
DMA_BASE = 0x4040_0000
ADDRESS_BITS = 16
CLOCK_MHZ = 100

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
