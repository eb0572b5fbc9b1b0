"""A real PYNQ-Z2, through the pynq package."""

import time
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from grainsort.errors import DeviceError
from grainsort.runtime.bitstream import Bitstream, find_bitstream, identify
from grainsort.spec.registers import ADDRESS_BITS, DMA_BASE, SHELL_BASE

LOGIN_CURE = "run this on a PYNQ-Z2 as root in a login shell (sudo -i)"
_DEVICE_TREE = Path("/proc/device-tree/compatible")
_SPAN = 1 << ADDRESS_BITS
# What the .hwh must name at each address: other designs use these addresses too.
_PERIPHERALS = {SHELL_BASE: "grainsort", DMA_BASE: "axi_dma"}


def on_board() -> bool:
    return _DEVICE_TREE.is_file() and b"xlnx,zynq" in _DEVICE_TREE.read_bytes()


def import_pynq() -> ModuleType:
    try:
        import pynq  # takes ten seconds on the board, so not before it is needed
    except ImportError as error:
        raise DeviceError(
            f"no board: the pynq package is not installed here; {LOGIN_CURE}, or use --device sim"
        ) from error
    return pynq


class PynqBuffer:
    def __init__(self, memory: Any) -> None:
        self.words, self.address = memory, int(memory.physical_address)
        self.flush, self.invalidate = memory.flush, memory.invalidate


class PynqBoard:
    """Loads `bitstream` and sets its clock, then offers its registers and DMA buffers."""

    description = "pynq: a real board"

    def __init__(self, bitstream: Path | str | None = None) -> None:
        self._pynq = pynq = import_pynq()
        self._buffers: list[PynqBuffer] = []
        try:
            if not pynq.Device.devices:
                raise RuntimeError("pynq finds no device")
            self.bitstream = identify(find_bitstream(bitstream))
            self._windows = {base: pynq.MMIO(base, _SPAN) for base in self._load(self.bitstream)}
        except (OSError, RuntimeError, ValueError) as error:
            raise DeviceError(
                f"no board, or it cannot be programmed ({error}); {LOGIN_CURE}, or use --device sim"
            ) from error

    @property
    def clock_mhz(self) -> float:
        """FCLK0, as the PS's clock registers give it."""
        return self._pynq.Clocks.fclk0_mhz

    def _load(self, bitstream: Bitstream) -> list[int]:
        """Returns the addresses that answer. Reading any other would freeze Linux."""
        self._pynq.PL.reset()  # or a new design under an old name gets the old address map
        if not bitstream.has_handoff:
            self._set_clock(bitstream.clock_mhz)  # it still has the last design's value
            self._pynq.Bitstream(str(bitstream.path)).download()
            return [SHELL_BASE]
        overlay = self._pynq.Overlay(str(bitstream.path), download=False)
        kinds = {ip.get("phys_addr"): ip.get("type", "") for ip in overlay.ip_dict.values()}
        for base, kind in _PERIPHERALS.items():
            if kind not in kinds.get(base, ""):
                raise DeviceError(
                    f"{bitstream.path}: has no {kind} at 0x{base:08X}; "
                    "load a bitstream that `grainsort build` made"
                )
        overlay.download()
        self._set_clock(bitstream.clock_mhz)  # pynq copies divisors that may assume another PLL
        return list(_PERIPHERALS)

    def _set_clock(self, mhz: float) -> None:
        self._pynq.Clocks.fclk0_mhz = mhz
        if abs(self.clock_mhz - mhz) > 0.01 * mhz:
            raise DeviceError(
                f"FCLK0 runs at {self.clock_mhz:g} MHz and cannot be set to {mhz:g}; "
                "boot an unchanged PYNQ-Z2 image, 3.0.1 or 3.1.1"
            )

    def _window(self, address: int) -> Any:
        if (window := self._windows.get(address & -_SPAN)) is None:
            raise DeviceError(f"the bitstream has nothing at 0x{address:08X}; build it again")
        return window

    def read(self, address: int) -> int:
        return int(self._window(address).read(address % _SPAN))

    def write(self, address: int, value: int) -> None:
        self._window(address).write(address % _SPAN, value)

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
