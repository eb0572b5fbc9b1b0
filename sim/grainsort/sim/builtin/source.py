"""Writes a cycle as C++: each word once, after the words that it needs."""

import re
from collections import Counter
from collections.abc import Iterator

from grainsort.sim.builtin.lowering import Array, Cycle, Statement, unsupported
from grainsort.sim.builtin.rtlil import Bits, FlatCircuit
from grainsort.sim.builtin.words import WORD, MachineWord, literal, ones

_PRELUDE = """\
#include <stdint.h>
typedef uint64_t u64;
typedef int64_t i64;
static inline u64 merge(u64 old, u64 data, u64 mask) { return (old & ~mask) | (data & mask); }
template <class T> static inline void store(T *memory, u64 depth, u64 address, u64 data, u64 mask) {
  if (address < depth) memory[address] = merge(memory[address], data, mask);
}
"""
_PARAMETERS = "Top &__restrict top, const u64 *__restrict now, u64 *__restrict next"
_NAME = re.compile(r"@(\d+)")
_FUNCTION_CHARACTERS = 8000  # a compiler's time grows faster than a function's length
_INLINED_CHARACTERS = 1000  # which also keeps brackets within clang's limit


def simulator_source(rtlil: str, top: str, clock: str) -> str:
    """Defines `Top`, with a member for each port. `clock` rises in every cycle.

    `evaluate()` sets the outputs to what the coming edge samples; `commit()` is that edge.
    """
    circuit = FlatCircuit(rtlil, top)
    ports = circuit.inputs | circuit.outputs
    if any(len(bits) > WORD for bits in ports.values()):
        raise unsupported(f"a port of more than {WORD} bits")
    circuit.connect(circuit.inputs.pop(clock), [1])
    cycle = Cycle(circuit)
    values = _Values(cycle)
    statements = [values.statement(each) for each in cycle.updates + cycle.memory_writes]
    functions, shared = _functions(list(_lines(values.expressions, statements, len(cycle.updates))))
    members = [f"u64 {name} = 0;" for name in ports]
    members += [_declaration(array) for array in cycle.arrays if array.is_written]
    members += [
        f"u64 shared[{shared + 1}];",
        f"u64 registers[2][{len(cycle.initial) + 1}] = {{{_listed(cycle.initial)}}};",
        "int side = 0;",
        "void evaluate();",
        "void commit() { side ^= 1; }",
    ]
    return "\n".join(
        [
            _PRELUDE,
            *(f"static const {_declaration(a)}" for a in cycle.arrays if not a.is_written),
            "struct Top {",
            *members,
            "};",
            *(
                f"static __attribute__((noinline)) void part{k}({_PARAMETERS}) {{\n{body}}}"
                for k, body in enumerate(functions)
            ),
            "void Top::evaluate() {",
            "u64 *now = registers[side], *next = registers[side ^ 1];",
            *(f"part{k}(*this, now, next);" for k in range(len(functions))),
            "}\n",
        ]
    )


def _declaration(array: Array) -> str:
    bits = next(bits for bits in (8, 16, 32, 64) if array.width <= bits)
    return f"uint{bits}_t {array.name}[{array.size}] = {_listed(array.contents)};"


def _listed(values: list[int]) -> str:
    return f"{{{','.join(map(hex, values))}}}"


class _Values:
    """The expressions that statements need, in order. `@3` stands for the fourth of them."""

    def __init__(self, cycle: Cycle) -> None:
        self.expressions: dict[str, str] = {}  # equal ones are computed once
        self._drivers, self._places = cycle.circuit.drivers, cycle.logic.places
        self._names: dict[MachineWord, str] = {}

    def statement(self, statement: Statement) -> str:
        operands = [self._resolved(bits) for bits in statement.operands]
        self._name_all(self._words(operands))
        return statement.template.format(*map(self._gathered, operands))

    def _name_all(self, wanted: list[MachineWord]) -> None:
        started: dict[MachineWord, list[Bits]] = {}
        while wanted:
            if (word := wanted[-1]) in self._names:
                wanted.pop()
            elif word in started:
                self._names[word] = self._name(word, started.pop(word))
            else:
                started[word] = [self._resolved(bits) for bits in word.operands]
                needed = self._words(started[word])
                if any(each in started for each in needed):
                    raise unsupported("a word of logic that depends on itself")
                wanted += needed

    def _name(self, word: MachineWord, operands: list[Bits]) -> str:
        if not operands:
            return word.template
        if word.template == "{} ? {} : {}" and operands[0] in ([0], [1]):
            return self._gathered(operands[2 - operands[0][0]])
        if word.template == "{} ? {} : {}" and not any(operands[1]):  # mostly a reset
            kept = self._named(f"{self._gathered(operands[0])} - 1")
            return self._named(f"{self._gathered(operands[2])} & {kept}")  # branches compile slowly
        return self._named(word.template.format(*map(self._gathered, operands)))

    def _named(self, expression: str) -> str:
        return self.expressions.setdefault(expression, f"@{len(self.expressions)}")

    def _resolved(self, bits: Bits) -> Bits:
        """The constants, and the bits of words, that these repeat."""
        drivers, found = self._drivers, []
        for bit in bits:
            while bit in drivers:
                bit = drivers[bit]
            found.append(bit)
        return found

    def _words(self, operands: list[Bits]) -> list[MachineWord]:
        words = (self._places[bit][0] for bits in operands for bit in bits if bit > 1)
        return [word for word in dict.fromkeys(words) if word not in self._names]

    def _gathered(self, bits: Bits) -> str:
        """A word with these bits, from runs of other words' bits, each perhaps sign-extended."""
        terms, constant, start = [], 0, 0
        while start < len(bits):
            if bits[start] <= 1:
                constant |= bits[start] << start
                start += 1
                continue
            (word, low), end = self._places[bits[start]], start + 1
            limit = min(len(bits), start + word.width - low)
            while end < limit and bits[end] == bits[end - 1] + 1:
                end += 1
            length = end - start
            while end < len(bits) and bits[end] == bits[end - 1]:
                end += 1
            name = self._names[word]
            if end - start > length:
                terms.append(_moved(_extended(name, word.width, low, length, end - start), start))
            else:
                terms.append(_field(name, word.width, low, length, start))
            start = end
        if constant or not terms:
            terms.append(literal(constant))
        return terms[0] if len(terms) == 1 else self._named(" | ".join(terms))


def _moved(value: str, up: int) -> str:
    return f"({value} {'<<' if up > 0 else '>>'} {abs(up)})" if up else value


def _field(name: str, width: int, low: int, length: int, start: int) -> str:
    """`length` bits from `low`, put at `start` by one shift and one mask at most."""
    moved = _moved(name, start - low)
    is_alone = low + length == width and not (low and start)
    return moved if is_alone else f"({moved} & {literal((1 << length) - 1 << start)})"


def _extended(name: str, width: int, low: int, length: int, extended: int) -> str:
    """`length` bits from `low`, with the last one repeated up to `extended` bits."""
    if width == 1:
        return f"(-{name} & {ones(extended)})"
    signed = f"u64(i64({name} << {WORD - low - length}) >> {WORD - length})"
    return signed if extended == WORD else f"({signed} & {ones(extended)})"


def _lines(expressions: dict[str, str], statements: list[str], ordinary: int) -> Iterator[str]:
    """What is used once stands where it is used, so that a choice skips the side not taken.

    Memories change from statement `ordinary` on, so by then every value must have been computed.
    """
    texts = list(expressions)
    uses = Counter(int(k) for text in (*texts, *statements) for k in _NAME.findall(text))
    early = [int(k) for text in statements[ordinary:] for k in _NAME.findall(text)]
    uses.update(early)
    inlined: dict[int, str] = {}

    def filled(text: str) -> str:
        return _NAME.sub(lambda name: inlined.pop(int(name[1]), name[0]), text)

    def definitions(last: int) -> Iterator[str]:
        for k in range(len(done), last + 1):
            done.append(text := filled(texts[k]) if uses[k] else "")
            if uses[k] == 1 and len(text) < _INLINED_CHARACTERS:
                inlined[k] = f"({text})"
            elif text:
                yield f"@{k} = {text};"

    done: list[str] = []
    for index, statement in enumerate(statements):
        named = map(int, _NAME.findall(statement))
        yield from definitions(max(named, default=-1) if index < ordinary else len(texts) - 1)
        yield filled(statement)


def _functions(lines: list[str]) -> tuple[list[str], int]:
    """The bodies of functions, and the number of values that pass from one to another."""
    bodies = [""]
    for line in lines:
        if len(bodies[-1]) > _FUNCTION_CHARACTERS:
            bodies.append("")
        bodies[-1] += f"{line}\n"
    users = Counter(k for body in bodies for k in dict.fromkeys(_NAME.findall(body)))
    shared = {k: f"top.shared[{n}]" for n, k in enumerate(k for k in users if users[k] > 1)}

    def spelled(name: re.Match[str]) -> str:
        is_definition = name.string[name.start() - 1] == "\n"
        return shared.get(name[1]) or f"{'const u64 ' * is_definition}v{name[1]}"

    return [_NAME.sub(spelled, body) for body in bodies], len(shared)
