# amaranth: UnusedElaboratable=no
"""Places pipeline registers wherever the next piece of logic would miss the clock."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from amaranth import Module, Signal, Value

from grainsort.hdl.unrolled.word import Word

# Delays in nanoseconds, routing included, fitted to nextpnr's estimates for the xc7z020-1.
LUT_NS = 1.3
_REGISTER_NS = 0.8
THIRD_INPUT_NS = 1.0  # the carries of a row of full adders go through a LUT of their own
DSP_NS = 6.0  # assumed, since nextpnr does not time DSPs
_Item = TypeVar("_Item")


def carry_ns(width: int) -> float:
    """The delay of an adder or comparator."""
    return 1.75 + 0.03 * width


@dataclass(frozen=True)
class Slot:
    """Where a piece of logic goes, and its operands as they are in that stage."""

    operands: list[Word]
    stage: int
    ready: float


class Pipeline:
    """Adds logic to `top`. Its registers have no reset and no enable: the core adds the enable.

    In the Verilog, a signal's name holds its step, its stage and the `element` that it is for.
    """

    def __init__(self, top: Module, clock_mhz: float, dsps: int) -> None:
        self._top = self.m = top
        self.element = ""
        self.spare_dsps = dsps
        self.budget = 1000 / clock_mhz - _REGISTER_NS
        self._registered: dict[int, tuple[Value, Signal]] = {}

    def begin(self, step: str) -> None:
        """What follows goes into a submodule of this name."""
        self.m = self._top.submodules[step] = Module()
        self.element = ""

    def each(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """What is built for item k is named after output k."""
        for k, item in enumerate(items):
            self.element = f"out{k}"
            yield item

    def name(self, stage: int, role: str) -> str:
        return "_".join(filter(None, [f"stage{stage}", self.element, role]))

    def wire(self, value: Value, stage: int, role: str) -> Signal:
        signal = Signal(len(value), name=self.name(stage, role))
        self.m.d.comb += signal.eq(value)
        return signal

    def at(self, word: Word, stage: int) -> Word:
        """`word`, delayed until `stage`."""
        if word.is_constant:
            return word
        for next_stage in range(word.stage + 1, stage + 1):
            if id(word.bits) not in self._registered:
                name = self.name(next_stage, "reg")
                register = Signal(len(word.bits), name=name, reset_less=True)
                self.m.d.sync += register.eq(word.bits)
                self._registered[id(word.bits)] = word.bits, register  # holding it keeps its id
            word = replace(word, bits=self._registered[id(word.bits)][1], stage=next_stage, ready=0)
        return word

    def slot(self, operands: list[Word], delay: float) -> Slot:
        """The earliest place for logic that takes `delay` nanoseconds."""
        stage, start = max((word.stage, word.ready) for word in operands)
        if start and delay and start + delay > self.budget:
            stage, start = stage + 1, 0
        return Slot([self.at(word, stage) for word in operands], stage, start + delay)
