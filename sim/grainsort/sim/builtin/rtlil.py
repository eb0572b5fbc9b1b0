"""Reads the RTLIL that Amaranth writes, as one flat circuit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

# A bit is a number: 0 and 1 are the constants, and each bit of each wire has its own.
Bits = list[int]
_CHUNK = re.compile(r"\d+'([01x]*)|([\\$]\S+)(?: \[(\d+)(?::(\d+))?\])?")


@dataclass
class Cell:
    kind: str
    parameters: dict[str, str] = field(default_factory=dict)
    ports: dict[str, Bits] = field(default_factory=dict)

    def number(self, parameter: str) -> int:
        _, binary, digits = self.parameters[parameter].rpartition("'")
        return int(digits or "0", 2 if binary else 10)


@dataclass
class Assignment:
    target: Bits
    value: Bits


@dataclass
class Switch:
    """A case is its patterns, such as "1-0", and its body. With no pattern, it always matches."""

    test: Bits
    cases: list[tuple[list[str], "Body"]] = field(default_factory=list)


Body = list[Assignment | Switch]


@dataclass
class MemoryArray:
    width: int
    depth: int
    contents: str = ""  # binary digits, the last word's first
    reads: list[Cell] = field(default_factory=list)
    writes: list[Cell] = field(default_factory=list)


@dataclass
class _Module:
    wires: dict[str, Bits] = field(default_factory=dict)
    inputs: dict[str, Bits] = field(default_factory=dict)
    outputs: dict[str, Bits] = field(default_factory=dict)
    memories: dict[str, MemoryArray] = field(default_factory=dict)

    def bits(self, text: str) -> Bits:
        return list(chain.from_iterable(reversed(self.chunks(text))))

    def chunks(self, text: str) -> list[Bits]:
        chunks = []
        for digits, wire, high, low in _CHUNK.findall(text):
            if not wire:
                chunks.append([int(digit == "1") for digit in reversed(digits)])
            elif high:
                chunks.append(self.wires[wire][int(low or high) : int(high) + 1])
            else:
                chunks.append(self.wires[wire])
        return chunks

    def sides(self, text: str) -> tuple[Bits, Bits]:
        """Amaranth always assigns to one piece of one wire."""
        target, *value = self.chunks(text)
        return target, list(chain.from_iterable(reversed(value)))


class FlatCircuit:
    """Amaranth writes a module for each instance, so flattening only has to join their ports."""

    def __init__(self, rtlil: str, top: str) -> None:
        self.cells: list[Cell] = []
        self.processes: list[Body] = []
        self.memories: list[MemoryArray] = []
        self.drivers: dict[int, int] = {}  # for each bit that only repeats another
        self.set_at_start: set[int] = set()
        self._bits_used = 2
        stripped = filter(None, map(str.strip, rtlil.splitlines()))
        self._lines: Iterator[tuple[str, str, str]] = (line.partition(" ") for line in stripped)
        modules = {name: self._module() for word, _, name in self._lines if word == "module"}
        for cell in self.cells:
            if module := modules.get(cell.kind):
                for port, outside in cell.ports.items():
                    if port in module.inputs:
                        self.connect(module.inputs[port], outside)
                    else:
                        self.connect(outside, module.outputs[port])
        self.cells = [cell for cell in self.cells if cell.kind not in modules]
        self.inputs, self.outputs = modules[f"\\{top}"].inputs, modules[f"\\{top}"].outputs

    def new_bits(self, count: int) -> Bits:
        self._bits_used += count
        return list(range(self._bits_used - count, self._bits_used))

    def connect(self, target: Bits, value: Bits) -> None:
        self.drivers.update(zip(target, value, strict=False))

    def _block(self) -> Iterator[tuple[str, str]]:
        for word, _, rest in self._lines:
            if word == "end":
                return
            yield word, rest

    def _module(self) -> _Module:
        module, initial = _Module(), ""
        for word, rest in self._block():
            if word == "wire":
                _, width, *options, name = rest.split()
                bits = module.wires[name] = self.new_bits(int(width))
                self.set_at_start.update(
                    bit for bit, digit in zip(bits, initial[::-1], strict=False) if digit == "1"
                )
                if "input" in options or "output" in options:
                    (module.inputs if "input" in options else module.outputs)[name[1:]] = bits
            elif word == "memory":
                _, width, _, depth, name = rest.split()
                self.memories.append(MemoryArray(int(width), int(depth)))
                module.memories[name] = self.memories[-1]
            elif word == "cell":
                self._cell(rest.split()[0], module)
            elif word == "process":
                self.processes.append(self._process(module))
            elif word == "connect":
                self.connect(*module.sides(rest))
            if word != "attribute":
                initial = ""
            elif rest.startswith("\\init "):
                initial = rest.partition("'")[2]
        return module

    def _cell(self, kind: str, module: _Module) -> None:
        cell, texts = Cell(kind), dict[str, str]()
        for word, rest in self._block():
            name, _, value = rest.removeprefix("signed ").partition(" ")
            (cell.parameters if word == "parameter" else texts)[name[1:]] = value
        memory = module.memories.get(cell.parameters.get("MEMID", "")[2:-1])
        if memory and kind == "$meminit_v2":
            memory.contents = texts["DATA"].partition("'")[2]
            return
        cell.ports = {name: module.bits(text) for name, text in texts.items()}
        if memory:
            (memory.writes if kind == "$memwr_v2" else memory.reads).append(cell)
        else:
            self.cells.append(cell)

    def _process(self, module: _Module, switch: Switch | None = None) -> Body:
        body: Body = []
        for word, rest in self._block():
            if word == "assign":
                body.append(Assignment(*module.sides(rest)))
            elif word == "switch":
                body.append(inner := Switch(module.bits(rest)))
                self._process(module, inner)
            elif word == "case" and switch:
                switch.cases.append((re.findall(r"'([01-]*)", rest), body := []))
        return body
