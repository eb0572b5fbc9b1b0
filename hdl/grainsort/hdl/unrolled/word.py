"""How the unrolled core holds a number.

A number is unsigned wires plus facts known at build time: a shift, an offset, and which wires are
inverted. Shifting, negating and adding a constant therefore cost no logic, and no adder spends
LUTs on sign extension.
"""

from dataclasses import dataclass, replace

from amaranth import Const, Value


def ones(width: int) -> int:
    return (1 << width) - 1


def flip(bits: Value, mask: int) -> Value:
    return bits ^ Const(mask, len(bits)) if mask else bits


@dataclass(frozen=True, eq=False)
class Word:
    """The number `((bits ^ inverted) << shift) + offset`, which lies in `low`..`high`.

    It is valid in pipeline stage `stage`, `ready` nanoseconds after that stage's registers.
    """

    bits: Value
    low: int
    high: int
    offset: int = 0
    shift: int = 0
    inverted: int = 0
    stage: int = 0
    ready: float = 0.0

    @classmethod
    def constant(cls, value: int) -> "Word":
        return cls(Const(0, 0), value, value, offset=value)

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    @property
    def end(self) -> int:
        """The position just above the top wire."""
        return self.shift + len(self.bits)

    def value_of(self, bits: int) -> int:
        return ((bits ^ self.inverted) << self.shift) + self.offset

    def plus(self, constant: int) -> "Word":
        return replace(
            self, low=self.low + constant, high=self.high + constant, offset=self.offset + constant
        )

    def __lshift__(self, by: int) -> "Word":
        low, high, offset = self.low << by, self.high << by, self.offset << by
        return replace(self, low=low, high=high, offset=offset, shift=self.shift + by)

    def __neg__(self) -> "Word":
        full = ones(len(self.bits))
        return replace(
            self,
            low=-self.high,
            high=-self.low,
            offset=-self.offset - (full << self.shift),
            inverted=self.inverted ^ full,
        )
