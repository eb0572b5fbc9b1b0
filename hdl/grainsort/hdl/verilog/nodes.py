"""The parts of a flat circuit."""

from dataclasses import dataclass, field

Bit = int | str  # a net's number, negative for its inverse; or "0", "1" or "x"
Bits = tuple[Bit, ...]  # from bit 0 up
Scope = tuple[str, ...]  # the path of Amaranth submodules


def is_constant(bits: Bits) -> bool:
    return all(isinstance(bit, str) for bit in bits)


@dataclass(eq=False)
class Node:
    """Drives `bits`. It is declared as `name[lowest + width - 1 : lowest]`."""

    bits: Bits
    scope: Scope = ()
    name: str = ""
    lowest: int = 0
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return len(self.bits)

    @property
    def reads(self) -> list[Bits]:
        return []


@dataclass(eq=False, kw_only=True)
class Logic(Node):
    """`form` has a `{}` for each operand."""

    form: str
    operands: list[Bits]
    nests: bool = True  # it means the same inside another expression
    widens: bool = False  # its operands, which must then be sealed in braces
    spare: int = 0  # bits of the expression above `bits`

    @property
    def width(self) -> int:
        return len(self.bits) + self.spare

    @property
    def reads(self) -> list[Bits]:
        return self.operands


@dataclass(eq=False, kw_only=True)
class Case(Node):
    key: Bits
    results: list[tuple[Bits, Bits]]  # a value of the key, and the result for it
    default: Bits

    @property
    def reads(self) -> list[Bits]:
        """The key, then each result that is not a constant."""
        results = dict.fromkeys([*(result for _, result in self.results), self.default])
        return [self.key, *(result for result in results if not is_constant(result))]


@dataclass(eq=False, kw_only=True)
class FlipFlops(Node):
    clock: Bits
    value: Bits
    initial: Bits = ()

    @property
    def reads(self) -> list[Bits]:
        return [self.clock, self.value]


@dataclass(frozen=True)
class WritePort:
    clock: Bits
    address: Bits
    enable: Bits
    value: Bits
    part: str  # of the word, such as "[7:0]"; empty for all of it


@dataclass(eq=False, kw_only=True)
class Memory(Node):
    word_bits: int
    words: list[Bits]  # its first contents
    writes: list[WritePort]

    @property
    def reads(self) -> list[Bits]:
        return [bits for w in self.writes for bits in (w.clock, w.address, w.enable, w.value)]


@dataclass(eq=False, kw_only=True)
class ReadPort(Node):
    """Without a clock it reads within the cycle. It sees the writes in `forwarded` at once."""

    memory: Memory
    address: Bits
    clock: Bits
    enable: Bits
    forwarded: list[WritePort]

    @property
    def reads(self) -> list[Bits]:
        writes = [bits for w in self.forwarded for bits in (self.address, w.address, w.value)]
        return [self.address, self.clock, self.enable, *writes]


@dataclass(eq=False, kw_only=True)
class Primitive(Node):
    kind: str
    pins: dict[str, Bits]

    @property
    def reads(self) -> list[Bits]:
        return list(self.pins.values())


@dataclass(frozen=True)
class Port:
    name: str
    direction: str  # "input" or "output"
    bits: Bits


@dataclass(frozen=True)
class Circuit:
    ports: list[Port]
    nodes: list[Node]
    scopes: list[Scope]  # in the order in which they were built
