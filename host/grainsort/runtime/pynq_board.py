"""A real PYNQ-Z2, through the pynq package."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.errors import DeviceError
from grainsort.runtime.registers import ADDRESS_BITS, CLOCK_MHZ, DMA_BASE, SHELL_BASE

BITSTREAM_VARIABLE = "GRAINSORT_BITSTREAM"
_DEFAULT_BITSTREAMS = (Path("grainsort.bit"), Path("build/grainsort.bit"))
_DEVICE_TREE = Path("/proc/device-tree/compatible")
_SPAN = 1 << ADDRESS_BITS


def on_board() -> bool:
    return _DEVICE_TREE.is_file() and b"xlnx,zynq" in _DEVICE_TREE.read_bytes()


def find_bitstream(given: Path | str | None) -> Path:
    given = given or os.environ.get(BITSTREAM_VARIABLE)
    candidates = (Path(given),) if given else _DEFAULT_BITSTREAMS
    for path in candidates:
        if path.is_file():
            return path.resolve()
    raise DeviceError(
        f"{' or '.join(map(str, candidates))}: no such bitstream; "
        f"name one with --bitstream or {BITSTREAM_VARIABLE}"
    )


class PynqBuffer:
    def __init__(self, memory: Any) -> None:
        self.words, self.address = memory, int(memory.physical_address)
        self.flush, self.invalidate = memory.flush, memory.invalidate


class PynqBoard:
    """Loads `bitstream`, then offers its registers and DMA buffers."""

    description = "pynq: a real board"

    def __init__(self, bitstream: Path | str | None = None) -> None:
        try:
            import pynq  # takes ten seconds on the board, so not before it is needed
        except ImportError as error:
            raise DeviceError(
                "no board: the pynq package is not installed here; "
                "run this on a PYNQ-Z2 as root in a login shell, or use --device sim"
            ) from error
        self._pynq = pynq
        self._buffers: list[PynqBuffer] = []
        try:
            if not pynq.Device.devices:
                raise RuntimeError("pynq finds no device")
            self._load(find_bitstream(bitstream))
            self._windows = {base: pynq.MMIO(base, _SPAN) for base in (SHELL_BASE, DMA_BASE)}
        except (OSError, RuntimeError, ValueError) as error:
            raise DeviceError(
                f"no board, or it cannot be programmed ({error}); "
                "run this on a PYNQ-Z2 as root in a login shell (sudo -i), or use --device sim"
            ) from error

    def _load(self, bitstream: Path) -> None:
        self._pynq.PL.reset()  # or a new design under an old name gets the old address map
        overlay = self._pynq.Overlay(str(bitstream))
        # Reading an address that nothing answers would freeze Linux.
        if SHELL_BASE not in {ip["phys_addr"] for ip in overlay.ip_dict.values()}:
            raise DeviceError(
                f"{bitstream}: has nothing at 0x{SHELL_BASE:08X}; "
                "load a bitstream that `grainsort build` made"
            )
        if abs((clock := self._pynq.Clocks.fclk0_mhz) - CLOCK_MHZ) > 1:
            raise DeviceError(
                f"{bitstream}: runs at {clock} MHz, not {CLOCK_MHZ}; build it with FCLK0 at {CLOCK_MHZ}"
            )

    def read(self, address: int) -> int:
        return int(self._windows[address & -_SPAN].read(address % _SPAN))

    def write(self, address: int, value: int) -> None:
        self._windows[address & -_SPAN].write(address % _SPAN, value)

    def allocate(self, words: int) -> PynqBuffer:
        try:
            self._buffers.append(PynqBuffer(self._pynq.allocate((words,), dtype=np.uint32)))
        except (MemoryError, RuntimeError) as error:
            raise DeviceError(
                f"no memory for DMA buffers ({error}); stop other programs that use the fabric"
            ) from error
        return self._buffers[-1]

    def now(self) -> float:
        return time.monotonic()

    def pause(self) -> None:
        """A register read already takes tens of microseconds, so polling needs no sleep."""

    def close(self) -> None:
        while self._buffers:
            self._buffers.pop().words.freebuffer()
