"""Run on ARM by driver.py: makes each call between two marks, at which qemu prints its count.

Its arguments: grainsort's `host` folder, this computer's packages, pynq's folder, then models.
The driver, PynqBoard, and pynq's MMIO and buffers are real. The registers are plain memory that
says "done", and XRT's calls do nothing, so the records mean nothing.
"""

import json
import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

sys.path += sys.argv[1:3]  # after ARM's own numpy

import numpy as np

from grainsort.backends.c import instruction_sets
from grainsort.runtime import Model, dma, pynq_board
from grainsort.runtime.cpu import CpuDevice
from grainsort.runtime.driver import Accelerator
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.spec.boards import load_board
from grainsort.spec.registers import VERSION

BATCHES, WARMING, COUNTED = (1, 32, 320), 12, 3
SEND_STATUS, RECEIVE_STATUS, IDLE = 0x04, 0x34, 2


class Zynq:
    def __init__(self):
        self.windows = {}

    def has_capability(self, name):
        return name == "MEMORY_MAPPED"

    def mmap(self, base, length=1 << 16):
        return self.windows.setdefault(base, np.zeros(length // 4, np.uint32))

    def flush(self, *arguments):
        """XRT and Linux would work here."""

    invalidate = flush


def stand_in_pynq(zynq):
    """pynq's own start would look for a board."""
    sys.modules["pynq"] = pynq = ModuleType("pynq")
    sys.modules["pynq.ps"], pynq.__path__ = SimpleNamespace(ON_TARGET=False), [pynq_folder]
    from pynq.buffer import PynqBuffer
    from pynq.mmio import MMIO

    pynq.Device = SimpleNamespace(devices=[zynq])
    pynq.MMIO = lambda *span: MMIO(*span, device=zynq)
    pynq.allocate = lambda shape, dtype, cacheable: PynqBuffer(
        shape, dtype, device=zynq, device_address=0x1000_0000
    )
    return pynq


def opened(model):
    shell = zynq.mmap(addresses.shell)
    facts = [IDENTITY, VERSION, 1, 1, *divmod(model.datapath.digest, 2**32)[::-1]]
    shell[:8] = np.array([*facts, len(model.features), len(model.score_names)], np.uint32)
    zynq.mmap(addresses.dma)[[SEND_STATUS // 4, RECEIVE_STATUS // 4]] = IDLE
    return Accelerator(model, pynq_board.PynqBoard())


def count(name, call, rows, before=lambda rows: None):
    for turn in range(WARMING + COUNTED):
        part = rows if turn >= WARMING - 1 else rows[:1]
        before(part)
        mark = os.getppid if turn >= WARMING else int
        mark()
        call(part)
        mark()
    print(json.dumps(name), flush=True)


def advance_counters(rows):
    zynq.mmap(addresses.shell)[[Register.KERNELS_IN // 4, Register.KERNELS_OUT // 4]] += len(rows)


pynq_folder, *models = sys.argv[3:]
zynq, addresses = Zynq(), load_board().addresses
pynq = stand_in_pynq(zynq)
pynq_board.import_pynq, pynq_board.find_bitstream = lambda: pynq, lambda path: path
pynq_board.identify = lambda path: SimpleNamespace(board=load_board())
pynq_board.PynqBoard._load = lambda board, bitstream: [addresses.shell, addresses.dma]
dma.Dma.halt = Accelerator._check_answers = lambda *arguments: None
instruction_sets.cpu_features = lambda: frozenset({"neon"})  # qemu shows this computer's

count(["nothing"], len, [0])
for path in map(Path, models):
    model, rows = Model.load(path), np.load(path.with_suffix(".npy"))
    zynq.mmap(addresses.shell)[:] = 0
    fabric, cpu = opened(model), CpuDevice(model)
    cpu.compile()
    for batch in BATCHES:
        count([path.stem, "driver", batch], fabric.run, rows[:batch], advance_counters)
        count([path.stem, "C", batch], cpu.run, rows[:batch])
