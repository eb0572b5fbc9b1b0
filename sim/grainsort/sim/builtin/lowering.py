"""What each cell, process and memory of a circuit does in one cycle."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from grainsort.errors import ToolError
from grainsort.sim.builtin.rtlil import Assignment, Bits, Body, Cell, FlatCircuit, MemoryArray
from grainsort.sim.builtin.words import WORD, WordBuilder, extended, pieces

_BITWISE = {"$and": "{} & {}", "$or": "{} | {}", "$xor": "{} ^ {}"}
_FEWEST_CASES, _MOST_TESTED = 4, 8  # for a table: cases, and bits that they test


@dataclass(frozen=True)
class Statement:
    template: str
    operands: tuple[Bits, ...]


@dataclass(frozen=True)
class Array:
    """Up to 64 bits of each word of a memory. It has room for every address."""

    name: str
    width: int
    size: int
    contents: list[int]
    is_written: bool


def unsupported(what: str) -> ToolError:
    return ToolError(f"the built-in simulator cannot run {what}; use --simulator verilator")


class Cycle:
    """Registers are read from `now` and written to `next`; ports and memories belong to `top`.

    A clock is an input, which is 1 in the cycles in which it rises.
    """

    def __init__(self, circuit: FlatCircuit) -> None:
        self.circuit, self.logic = circuit, WordBuilder(circuit)
        self.initial: list[int] = []  # of each register
        self.arrays: list[Array] = []
        self.updates: list[Statement] = []
        self.memory_writes: list[Statement] = []  # these must come last
        for name, bits in circuit.inputs.items():
            circuit.connect(bits, self.logic.word(f"top.{name}", len(bits)))
        for name, bits in circuit.outputs.items():
            self.updates.append(Statement(f"top.{name} = {{}};", (bits,)))
        for cell in circuit.cells:
            if cell.kind == "$dff":
                self._register(cell, cell.ports["Q"], cell.ports["D"])
            else:
                result = cell.ports.get("Y", [])
                circuit.connect(result, extended(self._operation(cell, len(result)), len(result)))
        for body in circuit.processes:
            self._process(body)
        for memory in circuit.memories:
            self._memory(memory)

    def _register(self, cell: Cell, held: Bits, coming: Bits) -> None:
        coming = self.logic.choice(_clock(cell), coming, held)
        for piece in pieces(len(held)):
            bits, index, are_set = held[piece], len(self.initial), self.circuit.set_at_start
            self.initial.append(sum(1 << k for k, bit in enumerate(bits) if bit in are_set))
            self.circuit.connect(bits, self.logic.word(f"now[{index}]", len(bits)))
            self.updates.append(Statement(f"next[{index}] = {{}};", (coming[piece],)))

    def _operation(self, cell: Cell, width: int) -> Bits:
        logic, kind = self.logic, cell.kind
        a, b = cell.ports.get("A", []), cell.ports.get("B", [])
        signed = cell.parameters.get("A_SIGNED") == "1"
        match kind:
            case "$mux":
                return logic.choice(cell.ports["S"], b, a)
            case "$reduce_and":
                return logic.equal(a, [1] * len(a))
            case "$reduce_or" | "$reduce_bool":
                return logic.inverse(logic.equal(a, [0] * len(a)))
            case "$reduce_xor":
                return logic.parity(a)
            case "$shl":
                return logic.shifted_left(extended(a, width, signed), b)
            case "$shr" | "$sshr" | "$shift":
                a = extended(a, max(len(a), width, 1), signed)
                return logic.shifted_right(a, b, width, signed and kind == "$sshr")
            case "$eq" | "$ne" | "$lt" | "$ge" | "$gt" | "$le":
                a, b = (extended(x, max(len(a), len(b)), signed) for x in (a, b))
                a, b = (b, a) if kind in ("$gt", "$le") else (a, b)
                holds = logic.equal(a, b) if kind in ("$eq", "$ne") else logic.less(a, b, signed)
                return logic.inverse(holds) if kind in ("$ne", "$ge", "$le") else holds
        a, b = (extended(x, width, signed) for x in (a, b))
        match kind:
            case "$and" | "$or" | "$xor":
                return logic.bitwise(_BITWISE[kind], a, b)
            case "$not":
                return logic.inverse(a)
            case "$neg":
                return logic.difference(b, a)
            case "$add":
                return logic.sum(a, b)
            case "$sub":
                return logic.difference(a, b)
            case "$mul":
                return logic.product(a, b)
        raise unsupported(f"a {kind} cell")

    def _process(self, body: Body) -> None:
        """Amaranth's processes each drive one wire, and start by assigning all of it."""
        targets = [assignment.target for assignment in _assignments(body) if assignment.target]
        if not targets:
            return
        first = targets[0][0]
        edges = {edge - first for bits in targets for edge in (bits[0], bits[-1] + 1)}

        def after(body: Body, before: Bits) -> Bits:
            value = list(before)
            for statement in body:
                if isinstance(statement, Assignment):
                    if bits := statement.target:
                        value[bits[0] - first : bits[-1] + 1 - first] = statement.value
                    continue
                cases = [(patterns, after(inner, value)) for patterns, inner in statement.cases]
                if looked_up := self._table(statement.test, cases, value):
                    value = looked_up
                    continue
                for patterns, taken in reversed(cases):
                    if patterns and taken != value:
                        matches = self._matches(statement.test, patterns)
                        taken = self.logic.choice(matches, taken, value, edges)
                    value = taken
            return value

        self.circuit.connect(targets[0], after(body, targets[0]))

    def _table(self, test: Bits, cases: list[tuple[list[str], Bits]], otherwise: Bits) -> Bits:
        """A switch among many constants as one array, which compiles and runs faster than a
        branch for each case. Empty for any other switch."""
        cases = [*cases, ([], otherwise)]
        suits = len(cases) > _FEWEST_CASES and len(test) <= _MOST_TESTED and len(otherwise) <= WORD
        if not suits or any(bit > 1 for _, bits in cases for bit in bits):
            return []
        contents = [0] * (1 << len(test))
        for patterns, bits in reversed(cases):  # the first match wins
            for pattern in patterns or ["-" * len(test)]:
                for digits in product(*(digit.replace("-", "01") for digit in pattern)):
                    contents[int("0" + "".join(digits), 2)] = sum(
                        b << k for k, b in enumerate(bits)
                    )
        name = f"table{len(self.arrays)}"
        self.arrays.append(Array(name, len(otherwise), len(contents), contents, is_written=False))
        return self.logic.word(f"u64({name}[{{}}])", len(otherwise), test)

    def _matches(self, test: Bits, patterns: list[str]) -> Bits:
        found: Bits = []
        for pattern in patterns:
            cared = [pair for pair in zip(test, pattern[::-1], strict=False) if pair[1] != "-"]
            same = self.logic.equal([bit for bit, _ in cared], [int(digit) for _, digit in cared])
            found = self.logic.bitwise("{} | {}", found, same) if found else same
        return found

    def _memory(self, memory: MemoryArray) -> None:
        ports, width, digits = memory.reads + memory.writes, memory.width, memory.contents
        size = max([memory.depth, *(1 << len(port.ports["ADDR"]) for port in ports)])
        ends = range(len(digits), 0, -width) if "1" in digits else ()
        contents = [int(digits[end - width : end], 2) for end in ends]
        for piece in pieces(width):
            bits = piece.stop - piece.start
            part = [word >> piece.start & (1 << bits) - 1 for word in contents]
            name = f"memory{len(self.arrays)}"
            self.arrays.append(Array(name, bits, size, part, bool(memory.writes)))
            name = f"top.{name}" if memory.writes else name
            for port in memory.reads:
                self._read(memory, port, name, piece)
            for port in memory.writes:
                address, data, enables = (port.ports[key] for key in ("ADDR", "DATA", "EN"))
                store = f"store({name}, {memory.depth}, {{}}, {{}}, mask);"
                operands = _clock(port), enables[piece], address, data[piece]
                self.memory_writes.append(
                    Statement("if ({}) if (u64 mask = {}) " + store, operands)
                )

    def _read(self, memory: MemoryArray, port: Cell, name: str, piece: slice) -> None:
        logic, address, data = self.logic, port.ports["ADDR"], port.ports["DATA"][piece]
        word = logic.word(f"u64({name}[{{}}])", len(data), address)
        if not port.number("CLK_ENABLE"):
            self.circuit.connect(data, word)
            return
        for write in memory.writes:
            if port.number("TRANSPARENCY_MASK") >> write.number("PORTID") & 1:
                written = write.ports["DATA"][piece], write.ports["EN"][piece]
                merged = logic.word("merge({}, {}, {})", len(data), word, *written)
                word = logic.choice(logic.equal(address, write.ports["ADDR"]), merged, word)
        self._register(port, data, logic.choice(port.ports["EN"], word, data))


def _clock(cell: Cell) -> Bits:
    if not cell.number("CLK_POLARITY"):
        raise unsupported("a falling clock edge")
    return cell.ports["CLK"]


def _assignments(body: Body) -> Iterator[Assignment]:
    for statement in body:
        if isinstance(statement, Assignment):
            yield statement
        else:
            for _, inner in statement.cases:
                yield from _assignments(inner)
