"""The register maps, as the C header and the Vivado IP describe them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from grainsort.spec.fields import WORD_BITS
from grainsort.spec.registers import RegisterMap

_ACCESS = {"read": "read-only", "write": "write-only", "both": "read-write"}


@dataclass(frozen=True)
class Field:
    name: str
    shift: int
    bits: int

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1 << self.shift


@dataclass(frozen=True)
class DescribedRegister:
    name: str  # after that of its map, since maps share names such as STATUS
    offset: int
    access: str
    meaning: str
    fields: list[Field]


def described_registers(registers: Iterable[RegisterMap]) -> list[DescribedRegister]:
    return [
        DescribedRegister(
            f"{type(r).__name__.removesuffix('Register').upper() or 'SHELL'}_{r.name}",
            r.value,
            _ACCESS[r.access],
            r.meaning,
            list(_fields(r)),
        )
        for r in registers
    ]


def _fields(register: RegisterMap) -> Iterator[Field]:
    if register.flags:
        yield from (Field(str(flag.name), flag.bit_length() - 1, 1) for flag in register.flags)
        return
    shift = 0
    for name, bits in register.fields.items():
        if bits < WORD_BITS:
            yield Field(name.upper(), shift, bits)
        shift += bits
