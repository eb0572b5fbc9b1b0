"""cocotb tests of the open bitstream's whole design, from the PS7's side.

cocotbext-axi's master itself fails on a wrong ID or a misplaced RLAST.
"""

import itertools
import logging
import random

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBurstType, AxiBus, AxiMaster, AxiResp

from benches.addresses import DMA_BASE, SHELL_BASE
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.runtime.words import pack_kernels, pack_records
from grainsort.sim.benches.regression import Regression

JOB = Regression.load()
SCRATCH = SHELL_BASE + Register.SCRATCH
FOREIGN = [0x4000_0000, DMA_BASE, 0x7FFF_FF00, *(SHELL_BASE ^ 1 << bit for bit in range(16, 30))]
test = cocotb.test(timeout_time=5, timeout_unit="ms")


class Cpu:
    def __init__(self, dut, stalls=False):
        self.ps = ps = dut.ps7
        ps.reset_n.value = 1  # configuration alone must reset the design
        Clock(ps.clock, 10, unit="ns").start(start_high=False)
        logging.getLogger("cocotb.ps7").setLevel(logging.ERROR)
        self.axi = AxiMaster(AxiBus.from_prefix(ps, "gp0"), ps.MAXIGP0ACLK, max_burst_len=16)
        writer, reader = self.axi.write_if, self.axi.read_if
        channels = writer.aw_channel, writer.w_channel, writer.b_channel
        for channel in (*channels, reader.ar_channel, reader.r_channel) if stalls else ():
            channel.set_pause_generator(random.random() < 0.6 for _ in itertools.count())

    async def read(self, address, words=1, **burst):
        answer = await self.axi.read(address, 4 * words, arid=random.getrandbits(12), **burst)
        assert answer.resp == AxiResp.OKAY
        return np.frombuffer(answer.data, "<u4").tolist()

    async def write(self, address, *words, **burst):
        data = np.array(words, "<u4").tobytes()
        answer = await self.axi.write(address, data, awid=random.getrandbits(12), **burst)
        assert answer.resp == AxiResp.OKAY


@test
async def records_equal_numpy(dut):
    cpu, fed, taken = Cpu(dut), itertools.count(), itertools.count()
    expected = pack_records(JOB.datapath.run(JOB.codes)).tolist()
    for kernel, record in zip(pack_kernels(JOB.codes).tolist(), expected, strict=True):
        for word in kernel:
            await cpu.write(SHELL_BASE + Register.FEED_EVEN + 4 * (next(fed) % 2), word)
        while await cpu.read(SHELL_BASE + Register.WAITING) == [0]:
            pass
        for word in record:
            assert await cpu.read(SHELL_BASE + Register.TAKE_EVEN + 4 * (next(taken) % 2)) == [word]
    assert await cpu.read(SHELL_BASE + Register.KERNELS_IN, 2) == [len(expected)] * 2


@test
async def bursts_of_every_kind_and_length(dut):
    cpu = Cpu(dut, stalls=True)
    await cpu.write(SCRATCH - 4, 1, 0xCAFE_F00D, 7)
    single = [(await cpu.read(SHELL_BASE + 4 * k))[0] for k in range(16)]
    assert (single[0], single[Register.SCRATCH // 4]) == (IDENTITY, 0xCAFE_F00D)
    for length in range(1, 17):
        assert await cpu.read(SHELL_BASE, length) == single[:length]
    for length in (2, 4, 8, 16):
        wrapped = await cpu.read(SHELL_BASE + 4, length, burst=AxiBurstType.WRAP)
        assert wrapped == [*single[1:length], single[0]]
    assert await cpu.read(SHELL_BASE, 5, burst=AxiBurstType.FIXED) == [IDENTITY] * 5
    assert await cpu.read(SHELL_BASE, 3, size=0) == single[:3]
    await cpu.write(SCRATCH, *range(16), burst=AxiBurstType.FIXED)
    await cpu.write(SCRATCH, 99, size=1)  # less than a word at a time changes nothing
    assert await cpu.read(SCRATCH) == [15]


@test
async def the_rest_of_the_window_answers_and_changes_nothing(dut):
    cpu = Cpu(dut, stalls=True)
    await cpu.write(SCRATCH, 5)
    writes = [cocotb.start_soon(cpu.write(base + Register.SCRATCH, 1, 2, 3)) for base in FOREIGN]
    reads = [cocotb.start_soon(cpu.read(base, 4)) for base in FOREIGN]
    assert [await read for read in reads] == [[0] * 4] * len(FOREIGN)
    for write in writes:
        await write
    assert await cpu.read(SCRATCH) == [5]


@test
async def fclk_reset_clears_the_design_and_an_early_access_waits(dut):
    cpu = Cpu(dut)
    await cpu.write(SCRATCH, 5)
    cpu.ps.reset_n.value = 0
    await ClockCycles(cpu.ps.clock, 5)
    early = cocotb.start_soon(cpu.read(SCRATCH))
    await ClockCycles(cpu.ps.clock, 30)
    assert not early.done()
    cpu.ps.reset_n.value = 1
    assert await early == [0]
