"""What every register map shares."""

import enum
from collections.abc import Iterable
from typing import Any

from grainsort.spec.fields import WORD_BITS, BitFields

ADDRESS_BITS = 16
CLOCK_MHZ = 100
DEFAULT_NAME = "grainsort"  # of a design

VERSION = 1


class Core(enum.Enum):
    UNROLLED = 1
    ENGINE = 2


class Transport(enum.Enum):
    DMA = 1
    REGISTERS = 2


class RegisterMap(enum.IntEnum):
    """Each register is: byte offset, access, meaning, and optionally its content.

    The content is a width in bits, `BitFields`, or a class of flags.
    """

    access: str
    meaning: str
    fields: BitFields
    flags: type[enum.IntFlag] | None

    def __new__(
        cls,
        offset: int,
        access: str,
        meaning: str,
        content: int | BitFields | type[enum.IntFlag] = WORD_BITS,
    ) -> "RegisterMap":
        register = int.__new__(cls, offset)
        register._value_, register.access = offset, access
        register.flags = content if isinstance(content, type) else None
        if isinstance(content, BitFields):
            register.fields, register.meaning = content, f"{meaning}; {content}"
        elif isinstance(content, int):
            register.fields = BitFields(value=content)
            register.meaning = meaning + f"; {content} bits" * (content != WORD_BITS)
        else:
            names = (f"{flag.value} {flag.name}".lower().replace("_", " ") for flag in content)
            register.fields = BitFields(value=max(content).bit_length())
            register.meaning = f"{meaning}: {', '.join(names)}"
        if register.bits > WORD_BITS:
            raise ValueError(f"the register at 0x{offset:X} has {register.bits} bits")
        return register

    @property
    def bits(self) -> int:
        return self.fields.bits

    def writes(self, **values: Any) -> list[tuple[int, int]]:
        """A write of these fields; or, for arrays, one for each element."""
        words = self.fields.pack(**values)
        each = [words] if isinstance(words, int) else words.ravel().tolist()
        return [(self.value, word) for word in each]


def register_table(registers: Iterable[RegisterMap]) -> str:
    """In Markdown."""
    rows = [f"| 0x{r.value:04X} | `{r.name}` | {r.access} | {r.meaning} |" for r in registers]
    return "\n".join(["| offset | name | access | meaning |", "|---|---|---|---|", *rows])
