"""Pipeline registers, memories, and arithmetic that needs no DSP. Data registers have no reset."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

BLANK_SUFFIX = "_ram"  # names the memories whose first contents do not matter


def delayed(m: Module, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """`value`, a plain one or a view, so many cycles later."""
    stem = getattr(Value.cast(value), "name", "stage")
    for cycle in range(1, cycles + 1):
        name = stem if stem == "stage" else f"{stem}_late{cycle}"
        later = Signal(value.shape(), reset_less=not reset, name=name)
        m.d.sync += later.eq(value)
        value = later
    return value


def summed(m: Module, terms: Sequence[Value]) -> tuple[Value, int]:
    """The sum, with a register after every level of adders, and its latency."""
    latency = 0
    while len(terms) > 1:
        pairs = [terms[k : k + 2] for k in range(0, len(terms), 2)]
        terms, latency = [delayed(m, sum(pair[1:], pair[0])) for pair in pairs], latency + 1
    return terms[0], latency


def multiplied(m: Module, value: Value, factor: Value) -> tuple[Value, int]:
    """The unsigned product and its latency. The factor's length is a power of two."""
    if len(factor) == 1:
        return Mux(factor, value, 0), 0
    half = len(factor) // 2
    (low, latency), (high, _) = (multiplied(m, value, f) for f in (factor[:half], factor[half:]))
    product = Cat(low[:half], low[half:] + high)[: len(value) + len(factor)]
    return delayed(m, product), latency + 1


def divide_step(remainder: Value, bit: Value, divisor: Value) -> Value:
    """One step of non-restoring division. The quotient's bit is the result's sign, inverted."""
    subtract = ~remainder[-1]
    operand = Cat(divisor, Const(0, 1)) ^ subtract.replicate(len(remainder))
    return (Cat(subtract, bit, remainder[:-1]) + Cat(subtract, operand))[1 : len(remainder) + 1]


def block_ram(
    m: Module, name: str, shape: Any, depth: int, *, zeroed: bool = False, style: str = "block"
) -> tuple[Any, Any]:
    """The write and read ports of a memory that reads in one cycle.

    Unless it is `zeroed`, a word must not be used before it is written, nor in that same cycle.
    """
    attributes = {"ram_style": style} if zeroed else {"ram_style": style, "no_rw_check": 1}
    memory = Memory(shape=shape, depth=depth, init=[], attrs=attributes)
    m.submodules[name if zeroed else name + BLANK_SUFFIX] = memory
    return memory.write_port(), memory.read_port()
