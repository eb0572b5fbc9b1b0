"""Drives the ports of the bare unrolled core."""

import random
from dataclasses import dataclass, field
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from grainsort.arrays import Ints
from grainsort.program import Program

_TIMEOUT_CYCLES = 300  # cycles without any transfer, after which nothing more is awaited


@dataclass
class Traffic:
    """Each output is the class, then the scores. Times are cycles."""

    outputs: list[list[int]] = field(default_factory=list)
    taken_at: list[int] = field(default_factory=list)
    given_at: list[int] = field(default_factory=list)


class CoreBench:
    """Owns the clock, the reset and both streams of `grainsort_core`."""

    def __init__(self, dut: Any, program: Program) -> None:
        self.dut, self.program = dut, program
        Clock(dut.clk, 10, unit="ns", impl="gpi").start(start_high=False)

    async def reset(self) -> None:
        self.dut.rst.value, self.dut.in_valid.value, self.dut.out_ready.value = 1, 0, 0
        self.dut.in_data.value = 0
        await ClockCycles(self.dut.clk, 2)
        self.dut.rst.value = 0

    def _pack(self, row: list[int]) -> int:
        word = 0
        for value, bits in zip(row[::-1], self.program.input_bits[::-1].tolist(), strict=True):
            word = word << bits | value % (1 << bits)
        return word

    def _output(self) -> list[int]:
        wires, bits = self.dut.out_scores.value, self.program.bounds[-1].bits
        scores, half = int(wires), 1 << bits - 1
        return [
            int(self.dut.out_class.value),
            *(((scores >> k) + half) % (2 * half) - half for k in range(0, len(wires), bits)),
        ]

    async def stream(
        self, inputs: Ints, *, gaps: float = 0, stalls: float = 0, drain: bool = True
    ) -> Traffic:
        """Send rows of inputs, idling and stalling in these shares of the cycles.

        With `drain` it then waits long enough to catch extra outputs.
        """
        dut, traffic, words = self.dut, Traffic(), [self._pack(row) for row in inputs.tolist()]
        offering, stalled, cycle, last_transfer = False, None, 0, 0
        while cycle - last_transfer < _TIMEOUT_CYCLES and len(traffic.outputs) <= len(words):
            sent = len(traffic.taken_at)
            if sent == len(words) and not drain:
                break
            if not offering:
                offering = sent < len(words) and random.random() >= gaps
                dut.in_valid.value = offering
                if sent < len(words):
                    dut.in_data.value = words[sent] if offering else random.choice(words)
            dut.out_ready.value = ready = random.random() >= stalls
            await RisingEdge(dut.clk)
            cycle += 1
            if offering and dut.in_ready.value:
                offering, last_transfer = False, cycle
                traffic.taken_at.append(cycle)
            output = self._output() if dut.out_valid.value else None
            assert stalled in (None, output), "the output changed while it was stalled"
            stalled = None if ready else output
            if ready and output:
                last_transfer = cycle
                traffic.outputs.append(output)
                traffic.given_at.append(cycle)
        return traffic
