"""Drives the AXI ports of the shell, with cocotbext-axi."""

import logging
import random
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, with_timeout
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

from grainsort.arrays import Ints
from grainsort.runtime.words import pack_kernels

PERIOD_NS = 10
_ACCESS_CYCLES = 500
_TIMEOUT_CYCLES = 5000  # cycles without a finished record, after which nothing more is awaited
_STEP = 25


def _pauses(share: float) -> Iterator[bool]:
    """Pauses in runs, so that pipelines both drain and fill up."""
    while True:
        yield from [random.random() < share] * random.choice([1, 1, 1, 2, 3, 20])


class ShellBench:
    """Owns the clock, the reset, the register port and both streams of `grainsort_axi`."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        dut.aresetn.value = 0
        Clock(dut.aclk, PERIOD_NS, unit="ns", impl="gpi").start(start_high=False)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        timing = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), **timing)
        self.source = AxiStreamSource(
            AxiStreamBus.from_prefix(dut, "s_axis"), byte_lanes=1, **timing
        )
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), byte_lanes=1, **timing)

    async def reset(self) -> None:
        self.source.clear()
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 3)
        self.sink.clear()
        self.dut.aresetn.value = 1
        await ClockCycles(self.dut.aclk, 1)

    def pace(self, gaps: float, stalls: float) -> None:
        """Idle the source and stall the sink in these shares of the cycles."""
        for port, share in ((self.source, gaps), (self.sink, stalls)):
            port.set_pause_generator(_pauses(share) if 0 < share < 1 else None)
            port.pause = share >= 1

    async def read(self, address: int) -> int:
        access = self.registers.read(int(address), 4)
        answer = await with_timeout(access, _ACCESS_CYCLES * PERIOD_NS, "ns")
        assert answer.resp == AxiResp.OKAY, f"reading 0x{address:X} gave {answer.resp!r}"
        return int.from_bytes(answer.data, "little")

    async def write(self, address: int, value: int) -> None:
        access = self.registers.write(int(address), int(value).to_bytes(4, "little"))
        answer = await with_timeout(access, _ACCESS_CYCLES * PERIOD_NS, "ns")
        assert answer.resp == AxiResp.OKAY, f"writing 0x{address:X} gave {answer.resp!r}"

    async def write_all(self, writes: Iterable[tuple[int, int]]) -> None:
        for address, value in writes:
            await self.write(address, value)

    async def expect(self, registers: Mapping[Any, Any]) -> None:
        for register, value in registers.items():
            found = await self.read(register)
            assert found == value, f"{register.name} reads {found:#x}, not {value:#x}"

    def send(self, codes: Ints) -> None:
        """Queue rows of feature codes as one packet."""
        self.source.send_nowait(pack_kernels(codes).ravel().tolist())

    async def receive(self, record_words: int, records: int) -> list[list[int]]:
        """The records of the next packet; none if it does not end in the time for `records`."""
        for _ in range(0, _TIMEOUT_CYCLES * records, _STEP):
            if not self.sink.empty():
                words = list(self.sink.recv_nowait().tdata)
                return [words[k : k + record_words] for k in range(0, len(words), record_words)]
            await ClockCycles(self.dut.aclk, _STEP)
        return []

    async def expect_silence(self, cycles: int = 100) -> None:
        self.pace(0, 0)
        await ClockCycles(self.dut.aclk, cycles)
        assert self.sink.empty() and self.sink.idle(), "words came out that no kernel explains"
