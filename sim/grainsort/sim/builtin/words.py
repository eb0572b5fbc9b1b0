"""Logic of any width, as C expressions on 64-bit words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from grainsort.sim.builtin.rtlil import Bits, FlatCircuit

WORD = 64


@dataclass(eq=False)
class MachineWord:
    """`template` has a `{}` for each operand. Its value is zero above `width` bits."""

    template: str
    operands: tuple[Bits, ...]
    width: int


def ones(width: int) -> str:
    return literal((1 << width) - 1)


def literal(value: int) -> str:
    return f"{value:#x}ull"


def extended(bits: Bits, width: int, signed: bool = False) -> Bits:
    return bits[:width] + [bits[-1] if signed and bits else 0] * (width - len(bits))


def pieces(width: int, step: int = WORD) -> Iterator[slice]:
    return (slice(low, min(low + step, width)) for low in range(0, width, step))


class WordBuilder:
    """Each method adds words, and returns the bits of its result."""

    def __init__(self, circuit: FlatCircuit) -> None:
        self.places: dict[int, tuple[MachineWord, int]] = {}
        self._circuit = circuit

    def word(self, template: str, width: int, *operands: Bits) -> Bits:
        word, bits = MachineWord(template, operands, width), self._circuit.new_bits(width)
        self.places.update((bit, (word, place)) for place, bit in enumerate(bits))
        return bits

    def cut(self, template: str, width: int, *operands: Bits) -> Bits:
        """A word whose expression may set higher bits."""
        return self.word(f"({template}) & {ones(width)}", width, *operands)

    def bitwise(self, template: str, *operands: Bits) -> Bits:
        parts = ([bits[piece] for bits in operands] for piece in pieces(len(operands[0])))
        return [bit for part in parts for bit in self.word(template, len(part[0]), *part)]

    def inverse(self, bits: Bits) -> Bits:
        return self.bitwise("{} ^ {}", bits, [1] * len(bits))

    def choice(self, select: Bits, yes: Bits, no: Bits, edges: Iterable[int] = ()) -> Bits:
        """Fields between `edges` stay apart, so that one may depend on another."""
        chosen = []
        for low, high in pairwise(sorted({*range(0, len(no), WORD), *edges, len(no)})):
            a, b = yes[low:high], no[low:high]
            chosen += b if a == b else self.word("{} ? {} : {}", high - low, select, a, b)
        return chosen

    def equal(self, a: Bits, b: Bits) -> Bits:
        if len(a) <= WORD:
            return a if b == [1] else self.word("u64({} == {})", 1, a, b)
        parts = [self.equal(a[piece], b[piece])[0] for piece in pieces(len(a))]
        return self.equal(parts, [1] * len(parts))

    def parity(self, bits: Bits) -> Bits:
        parts = [
            self.word("u64(__builtin_parityll({}))", 1, bits[piece])[0]
            for piece in pieces(len(bits))
        ]
        return self.parity(parts) if len(parts) > 1 else parts or [0]

    def less(self, a: Bits, b: Bits, signed: bool) -> Bits:
        if not signed and len(a) <= WORD:
            return self.word("u64({} < {})", 1, a, b)
        if len(a) <= WORD:
            return self.word(
                "u64(i64({}) < i64({}))", 1, *(extended(x, WORD, True) for x in (a, b))
            )
        return self.difference(*(extended(x, len(a) + 1, signed) for x in (a, b)))[-1:]

    def sum(self, a: Bits, b: Bits, carry: int = 0) -> Bits:
        if len(a) <= WORD and not carry:
            return self.cut("{} + {}", len(a), a, b)
        total = []
        for piece in pieces(len(a), WORD - 1):
            *part, carry = self.word("{} + {} + {}", len(a[piece]) + 1, a[piece], b[piece], [carry])
            total += part
        return total

    def difference(self, a: Bits, b: Bits) -> Bits:
        if len(a) <= WORD:
            return self.cut("{} - {}", len(a), a, b)
        return self.sum(a, self.inverse(b), carry=1)

    def product(self, a: Bits, b: Bits) -> Bits:
        if len(a) <= WORD:
            return self.cut("{} * {}", len(a), a, b)
        total = [0] * len(a)
        for left in pieces(len(a), WORD // 2):
            for right in pieces(len(a) - left.start, WORD // 2):
                part = self.word("{} * {}", WORD, a[left], b[right])
                total = self.sum(total, extended([0] * (left.start + right.start) + part, len(a)))
        return total

    def shifted_left(self, bits: Bits, amount: Bits) -> Bits:
        if len(bits) <= WORD and 1 << len(amount) <= WORD:
            return self.cut("{} << {}", len(bits), bits, amount)
        return self.shifted_right(bits[::-1], amount, len(bits), signed=False)[::-1]

    def shifted_right(self, bits: Bits, amount: Bits, width: int, signed: bool) -> Bits:
        """The lowest `width` bits. Each stage keeps only what the later ones can reach."""
        while len(bits) > WORD or 1 << len(amount) > WORD:
            if not amount:
                return extended(bits, width, signed)
            *amount, top = amount
            step = 1 << len(amount)
            keep = min(len(bits), width + step - 1)
            moved = extended(bits[step:] or [bits[-1] if signed else 0], keep, signed)
            bits = self.choice([top], moved, bits[:keep])
        template = "u64(i64({}) >> {})" if signed else "{} >> {}"
        moved = self.cut(template, min(width, WORD), extended(bits, WORD, signed), amount)
        return extended(moved, width, signed)
