"""Bits as expressions. Unnamed logic that is read once is written where it is read."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from grainsort.hdl.verilog.nodes import Bits, Circuit, FlipFlops, Logic, Node
from grainsort.hdl.verilog.operators import CHOICE

_MOST_OPERANDS = 12  # in one expression


class BitRun(NamedTuple):
    """Bits `start` to `end` of `node`, so many `times`; or without a node, constant `digits`."""

    node: Node | None
    start: int = 0
    end: int = 0
    times: int = 1
    digits: Bits = ()
    inverted: bool = False

    @property
    def is_whole(self) -> bool:
        return self.node is not None and self.end - self.start == self.node.width


def constant(digits: Bits) -> str:
    """A bit that does not matter is written as 0."""
    value = sum(1 << position for position, digit in enumerate(digits) if digit == "1")
    return f"1'b{value}" if len(digits) == 1 else f"{len(digits)}'h{value:x}"


class Expressions:
    def __init__(self, circuit: Circuit) -> None:
        inputs = [Node(p.bits, name=p.name) for p in circuit.ports if p.direction == "input"]
        self._sources = {
            bit: (node, position)
            for node in (*inputs, *circuit.nodes)
            for position, bit in enumerate(node.bits)
        }
        self._runs = cache(self._split)
        reads = [bits for node in circuit.nodes for bits in node.reads]
        reads += [port.bits for port in circuit.ports if port.direction == "output"]
        runs = [run for bits in reads for run in self._runs(bits)]
        readers = Counter(run.node for run in runs)
        self.nested = {
            node
            for run in runs
            if isinstance(node := run.node, Logic) and run.is_whole and readers[node] == 1
            if node.nests and not node.name and not node.attributes
        }
        self._sizes: dict[Node, int] = {}
        branches = {choice for node in circuit.nodes for choice in self._branches(node)}
        for node in circuit.nodes:
            if node not in branches:
                self._limit(node)

    def _branches(self, node: Node) -> Iterator[Logic]:
        """The choices that become a register's `if`s."""
        values = [node.value] if isinstance(node, FlipFlops) else []
        while values:
            if choice := self.choice(values.pop()):
                values += choice.operands[1:]
                yield choice

    def _limit(self, node: Node) -> int:
        """Give logic a wire of its own where an expression grows too long."""
        if node not in self._sizes and isinstance(node, Logic):
            runs = [run.node for bits in node.reads for run in self._runs(bits) if run.node]
            self._sizes[node] = sum(self._limit(n) if n in self.nested else 1 for n in runs)
            if self._sizes[node] > _MOST_OPERANDS:
                self.nested.discard(node)
        return self._sizes[node] if node in self.nested else 1

    def _split(self, bits: Bits) -> list[BitRun]:
        runs: list[BitRun] = []
        for bit, same in groupby(bits):
            times, last = len(list(same)), runs[-1] if runs else None
            inverted = isinstance(bit, int) and bit < 0
            source = self._sources.get(abs(bit)) if isinstance(bit, int) else None
            if not source:
                digits = runs.pop().digits if last and not last.node else ()
                runs.append(BitRun(None, digits=digits + (bit,) * times))
                continue
            node, position = source
            if last and (last.node, last.end, last.times, last.inverted) == (
                node,
                position,
                1,
                inverted,
            ):
                runs[-1], times = BitRun(node, last.start, position + 1, 1, (), inverted), times - 1
            if times:
                runs.append(BitRun(node, position, position + 1, times, inverted=inverted))
        return runs

    def sources(self, node: Node) -> Iterator[Node]:
        """The declared nodes that the text of `node` names."""
        for bits in node.reads:
            for run in self._runs(bits):
                if run.node in self.nested:
                    yield from self.sources(run.node)
                elif run.node:
                    yield run.node

    def choice(self, bits: Bits) -> Logic | None:
        """The nested multiplexer that gives exactly `bits`, if there is one."""
        node, _ = self._sources.get(bits[0], (None, 0))
        if isinstance(node, Logic) and node in self.nested and node.form == CHOICE:
            return node if node.bits == bits else None
        return None

    def of_logic(self, node: Logic) -> str:
        return node.form.format(*(self.operand(bits, node.widens) for bits in node.operands))

    def text(self, bits: Bits) -> str:
        parts = [self._of_run(run) for run in reversed(self._runs(bits))]
        return parts[0] if len(parts) == 1 else f"{{{', '.join(parts)}}}"

    def operand(self, bits: Bits, sealed: bool = False) -> str:
        first, *others = self._runs(bits)
        is_compound = (first.node in self.nested or first.inverted) and first.times == 1
        text = self.text(bits)
        if others or not is_compound:
            return text
        return f"{{{text}}}" if sealed else f"({text})"

    def _of_run(self, run: BitRun) -> str:
        if not (node := run.node):
            return constant(run.digits)
        high, low = node.lowest + run.end - 1, node.lowest + run.start
        if isinstance(node, Logic) and node in self.nested:
            text = f"({self.of_logic(node)})" if run.inverted else self.of_logic(node)
        elif run.is_whole:
            text = node.name
        else:
            text = f"{node.name}[{high}:{low}]" if high > low else f"{node.name}[{low}]"
        text = "~" * run.inverted + text
        return text if run.times == 1 else f"{{{run.times}{{{text}}}}}"
