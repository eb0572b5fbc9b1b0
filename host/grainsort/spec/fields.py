"""Bit fields, declared once for the HDL, the driver and the docs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `--help` reads the spec, and must not wait for numpy
    from grainsort.arrays import Ints, Words

WORD_BITS = 32


class BitFields(dict[str, int]):
    """The width of each unsigned field, from bit 0 up. Amaranth's `StructLayout` takes it too."""

    @property
    def bits(self) -> int:
        return sum(self.values())

    @property
    def words(self) -> int:
        return -(-self.bits // WORD_BITS)

    def pack(self, **values: Any) -> Any:
        """One number from numbers, or an array from int64 arrays. A field not given is zero."""
        packed: Any = 0
        for name, bits in reversed(self.items()):
            value = values.pop(name, 0)
            excess = value >> bits
            if excess if isinstance(excess, int) else excess.any():
                raise ValueError(f"{name} has {bits} bits, too few for {value}")
            packed = packed << bits | value
        if values:
            raise ValueError(f"there is no field {', '.join(values)} among {', '.join(self)}")
        return packed

    def unpack(self, words: "Words") -> dict[str, "Ints"]:
        """Each field's column, from rows of words. No field may cross the end of a word."""
        columns, position = {}, 0
        for name, bits in self.items():
            word, shift = divmod(position, WORD_BITS)
            columns[name] = words[:, word].astype("int64") >> shift & (1 << bits) - 1
            position += bits
        return columns

    def __str__(self) -> str:
        return "from bit 0: " + ", ".join(f"{name} {bits}" for name, bits in self.items())
