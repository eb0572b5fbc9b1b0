"""Lays a circuit out as one module, with a section for each Amaranth submodule."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from grainsort.hdl.verilog.expressions import Expressions, constant
from grainsort.hdl.verilog.names import make_unique, natural, prefix_of
from grainsort.hdl.verilog.nodes import (
    Bits,
    Case,
    Circuit,
    FlipFlops,
    Logic,
    Memory,
    Node,
    Primitive,
    ReadPort,
    WritePort,
    is_constant,
)

COLUMNS = 100
_LONG_MEMORY = 256
Statement = list[str]  # its lines


def module_text(circuit: Circuit, name: str) -> str:
    lines = [f"module {name}({', '.join(port.name for port in circuit.ports)});"]
    for port in circuit.ports:
        lines.append(f"  {port.direction} {_range(len(port.bits))}{port.name};")
    lines += _indented(_Writer(circuit).body())
    return "\n".join([*map(_wrapped, lines), "endmodule", ""])


def _range(width: int, lowest: int = 0) -> str:
    return f"[{lowest + width - 1}:{lowest}] " if width > 1 else ""


def _indented(lines: Iterable[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]


def _wrapped(line: str) -> str:
    if len(line) <= COLUMNS:
        return line
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(
        line, COLUMNS, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _block(opening: str, statements: list[Statement]) -> Statement:
    return [f"{opening} begin", *_indented(chain.from_iterable(statements)), "end"]


def _if(test: str, chosen: list[Statement], other: list[Statement]) -> Statement:
    is_simple = len(chosen) == 1 and not chosen[0][0].startswith("if ")
    lines = [f"if ({test}) {chosen[0][0]}"] if is_simple else _block(f"if ({test})", chosen)
    if len(other) == 1:
        return [*lines, f"else {other[0][0]}", *other[0][1:]]
    return lines + _block("else", other) if other else lines


def _is_clocked(node: Node) -> bool:
    return isinstance(node, FlipFlops) or (isinstance(node, ReadPort) and bool(node.clock))


def _is_continuous(node: Node) -> bool:
    return isinstance(node, Logic | Case | ReadPort) and not _is_clocked(node)


def _attributes(node: Node) -> str:
    given = [
        f"{key} = {int(value, 2)}" if re.fullmatch("[01]+", value) else f'{key} = "{value}"'
        for key, value in node.attributes.items()
    ]
    return f"(* {', '.join(given)} *) " if given else ""


def _declaration(node: Node) -> str:
    if isinstance(node, Memory):
        shape = f"reg {_range(node.word_bits)}{node.name} [0:{len(node.words) - 1}]"
    else:
        kind = "reg" if _is_clocked(node) else "wire"
        shape = f"{kind} {_range(node.width, node.lowest)}{node.name}"
    if isinstance(node, FlipFlops) and set(node.initial) != {"x"}:
        shape += f" = {constant(node.initial)}"
    return _attributes(node) + shape


def _contents(memory: Memory) -> list[str]:
    digits = {digit for word in memory.words for digit in word}
    if digits == {"x"}:
        return []
    if "1" in digits or len(memory.words) < _LONG_MEMORY:
        words = [f"{memory.name}[{k}] = {constant(word)};" for k, word in enumerate(memory.words)]
        step = max(1, (COLUMNS - 4) // (max(map(len, words)) + 1))
        rows = [" ".join(words[k : k + step]) for k in range(0, len(words), step)]
        return ["initial begin", *_indented(rows), "end"]
    # Word by word, a long RAM's zeros cost megabytes and minutes; an FPGA's RAMs start as zeros.
    return [
        "`ifndef SYNTHESIS",
        f"initial begin : {memory.name}_clear",
        "  integer k;",
        f"  for (k = 0; k < {len(memory.words)}; k = k + 1) {memory.name}[k] = 0;",
        "end",
        "`endif",
    ]


def _function(case: Case) -> list[str]:
    """Not an `always @*`, which a simulator may never start."""
    name, (key, *inputs) = f"{case.name}__for", case.reads
    given = {bits: f"choice{k}" for k, bits in enumerate(inputs)}
    arguments = [f"input {_range(len(key))}key"]
    arguments += [f"input {_range(case.width)}{choice}" for choice in given.values()]
    rows = [*((constant(value), bits) for value, bits in case.results), ("default", case.default)]
    return [
        f"function {_range(case.width)}{name}({', '.join(arguments)});",
        "  case (key)",
        *(f"    {label}: {name} = {given.get(bits) or constant(bits)};" for label, bits in rows),
        "  endcase",
        "endfunction",
    ]


class _Writer:
    def __init__(self, circuit: Circuit) -> None:
        self.ports, self.say = circuit.ports, Expressions(circuit)
        nodes = [node for node in circuit.nodes if node not in self.say.nested]
        self.sections: dict[str, list[Node]] = {prefix_of(scope): [] for scope in circuit.scopes}
        for node in sorted(nodes, key=lambda node: (not node.name, natural(node.name))):
            self.sections.setdefault(prefix_of(node.scope), []).append(node)
        for title, members in self.sections.items():
            self.sections[title] = self._in_order(members)
        order = [node for members in self.sections.values() for node in members]
        make_unique(order, (port.name for port in circuit.ports))
        self.early = self._read_early()

    def _in_order(self, members: list[Node]) -> list[Node]:
        """Storage first, then each wire after its sources. Nameless wires take a reader's name."""
        wires = dict.fromkeys(filter(_is_continuous, members), True)
        order = [node for node in members if node not in wires]

        def visit(node: Node, stem: str) -> None:
            waiting, stem = wires.pop(node, False), node.name or stem
            node.name = node.name or (f"{stem}_logic" if waiting else "state").lstrip("_")
            for source in self.say.sources(node):
                if source in wires:
                    visit(source, stem)
            if waiting:
                order.append(node)

        for node in members:
            visit(node, "")
        return order

    def _read_early(self) -> dict[Node, None]:
        """The nodes that must be declared ahead of their own place."""
        declared: set[Node] = set()
        early: dict[Node, None] = {}
        everything = {node for members in self.sections.values() for node in members}
        for members in self.sections.values():
            stored = [node for node in members if not _is_continuous(node)]
            declared.update(stored)
            for node in (*filter(_is_continuous, members), *stored):
                sources = self.say.sources(node)
                early |= {n: None for n in sources if n in everything and n not in declared}
                declared.add(node)
        return early

    def body(self) -> Iterator[str]:
        if self.early:
            yield from ["", "// Read above the section that drives them"]
            yield from (f"{_declaration(n)};" for n in sorted(self.early, key=lambda n: n.name))
        for title, members in self.sections.items():
            if members:
                yield from ["", f"// ---- {title} ".ljust(COLUMNS - 2, "-")]
                yield from self._section(members)
        yield from ["", "// ---- output ports ".ljust(COLUMNS - 2, "-")]
        for port in self.ports:
            if port.direction == "output":
                yield f"assign {port.name} = {self.say.text(port.bits)};"

    def _section(self, members: list[Node]) -> Iterator[str]:
        for node in members:
            if isinstance(node, Case):
                yield from _function(node)
            if _is_continuous(node):
                start = f"assign {node.name}" if node in self.early else _declaration(node)
                yield f"{start} = {self._value(node)};"
            elif node not in self.early and not isinstance(node, Primitive):
                yield f"{_declaration(node)};"
        registers = [node for node in members if isinstance(node, FlipFlops)]
        for clock, group in groupby(registers, key=lambda register: register.clock):
            yield from self._on_edge(clock, self._updates([(r, r.value) for r in group]))
        for node in members:
            if isinstance(node, Memory):
                yield from _contents(node)
                for clock, writes in groupby(node.writes, key=lambda write: write.clock):
                    yield from self._on_edge(clock, [self._write(node, w) for w in writes])
            elif isinstance(node, ReadPort) and node.clock:
                yield from self._on_edge(node.clock, self._read(node))
            elif isinstance(node, Primitive):
                pins = ", ".join(f".{pin}({self.say.text(b)})" for pin, b in node.pins.items() if b)
                yield f"{_attributes(node)}{node.kind} {node.name} ({pins});"

    def _value(self, node: Node) -> str:
        if isinstance(node, ReadPort):
            return f"{node.memory.name}[{self.say.text(node.address)}]"
        if isinstance(node, Case):
            return f"{node.name}__for({', '.join(map(self.say.text, node.reads))})"
        assert isinstance(node, Logic)
        return self.say.of_logic(node)

    def _on_edge(self, clock: Bits, statements: list[Statement]) -> Statement:
        return _block(f"always @(posedge {self.say.operand(clock)})", statements)

    def _updates(self, updates: list[tuple[FlipFlops, Bits]]) -> list[Statement]:
        """Neighbours that choose on the same condition share one `if`."""

        def condition_of(update: tuple[FlipFlops, Bits]) -> Bits:
            choice = self.say.choice(update[1])
            return choice.operands[0] if choice else ()

        statements = []
        changes = [(register, value) for register, value in updates if value != register.bits]
        for condition, group in groupby(changes, key=condition_of):
            if not condition:
                statements += [[f"{r.name} <= {self.say.text(value)};"] for r, value in group]
                continue
            choices = [(r, c.operands) for r, value in group if (c := self.say.choice(value))]
            chosen, other = (self._updates([(r, ways[k]) for r, ways in choices]) for k in (1, 2))
            test = self.say.text(condition)
            if not chosen or all(is_constant(ways[2]) for _, ways in choices):  # resets come first
                chosen, other, test = other, chosen, f"!{self.say.operand(condition)}"
            statements.append(_if(test, chosen, other))
        return statements

    def _write(self, memory: Memory, write: WritePort) -> Statement:
        word = f"{memory.name}[{self.say.text(write.address)}]{write.part}"
        (statement,) = self._enabled(write.enable, [[f"{word} <= {self.say.text(write.value)};"]])
        return statement

    def _read(self, port: ReadPort) -> list[Statement]:
        say, statements = self.say, [[f"{port.name} <= {self._value(port)};"]]
        for write in port.forwarded:
            same = f"{say.operand(port.address)} == {say.operand(write.address)}"
            forward = [f"{port.name}{write.part} <= {say.text(write.value)};"]
            statements.append(_if(f"{say.operand(write.enable)} && {same}", [forward], []))
        return self._enabled(port.enable, statements)

    def _enabled(self, enable: Bits, statements: list[Statement]) -> list[Statement]:
        return statements if enable == ("1",) else [_if(self.say.text(enable), statements, [])]
