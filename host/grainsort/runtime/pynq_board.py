"""A real board, through the pynq package."""

import os
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from grainsort.errors import DeviceError
from grainsort.runtime.bitstream import Bitstream, find_bitstream, identify
from grainsort.spec.boards import BoardSpec, board_names, load_board
from grainsort.spec.registers import ADDRESS_BITS

LOGIN_CURE = "run this on the board as root in a login shell (sudo -i)"
_DEVICE_TREE = Path("/proc/device-tree/compatible")
_SPAN = 1 << ADDRESS_BITS


def matching_boards() -> list[BoardSpec]:
    """The known boards that have this computer's processor; just one, if its image names it."""
    names = _DEVICE_TREE.read_text().split("\0") if _DEVICE_TREE.is_file() else []
    boards = [b for b in map(load_board, board_names()) if b.processor.device_tree in names]
    return [b for b in boards if b.name == os.environ.get("BOARD", "").lower()] or boards


def refuse_other_chips(bitstream: Bitstream) -> None:
    """Another chip's bitstream leaves the fabric empty, and the first read would freeze Linux."""
    boards, built = matching_boards(), bitstream.board
    if boards and all(board.part != built.part for board in boards):
        raise DeviceError(
            f"the bitstream is for the {built.title}, and this board has another chip; make one "
            f"with `grainsort build --board {' or '.join(board.name for board in boards)}`"
        )


def on_board() -> bool:
    return _DEVICE_TREE.is_file() and bool(matching_boards())  # board files are slow to read


def image_cure(board: BoardSpec) -> str:
    return (
        f"write the {board.title} image {' or '.join(board.processor.pynq_images)} to the SD card"
    )


def import_pynq() -> ModuleType:
    import asyncio  # slow to load, and only a board needs it

    # pynq asks for this thread's event loop when it first looks for devices. Only the main thread
    # has one, and after one failure pynq finds no device until the program ends.
    try:
        asyncio.get_event_loop()
    except RuntimeError:
        asyncio.set_event_loop(asyncio.new_event_loop())
    try:
        import pynq  # takes ten seconds on the board, so not before it is needed
    except ImportError as error:
        raise DeviceError(
            f"no board: the pynq package is not installed here; {LOGIN_CURE}, or use --device sim"
        ) from error
    return pynq


class PynqBuffer:
    def __init__(self, memory: Any) -> None:
        # A plain view, since pynq runs Python code for each slice of its own arrays.
        self.words, self.address = memory.view(np.ndarray), int(memory.physical_address)
        self.free = memory.freebuffer
        self.flush, self.invalidate = memory.flush, memory.invalidate


class PynqBoard:
    """Loads `bitstream` and sets its clock, then offers its registers and DMA buffers."""

    description = "pynq: a real board"

    def __init__(self, bitstream: Path | str | None = None) -> None:
        self._pynq = pynq = import_pynq()
        self._buffers: list[PynqBuffer] = []
        self._places: dict[int, tuple[Any, int]] = {}
        try:
            if not pynq.Device.devices:
                raise RuntimeError("pynq finds no device")
            self.bitstream = identify(find_bitstream(bitstream))
            refuse_other_chips(self.bitstream)
            self.addresses = self.bitstream.board.addresses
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
            return [self.addresses.shell]
        overlay = self._pynq.Overlay(str(bitstream.path), download=False)
        kinds = {ip.get("phys_addr"): ip.get("type", "") for ip in overlay.ip_dict.values()}
        # Other designs use these addresses too.
        peripherals = {self.addresses.shell: bitstream.modules, self.addresses.dma: ("axi_dma",)}
        for base, names in peripherals.items():
            if not any(name in kinds.get(base, "") for name in names):
                raise DeviceError(
                    f"{bitstream.path}: has no {names[0]} at 0x{base:08X}; "
                    "load a bitstream that `grainsort build` made"
                )
        if (base := self.addresses.capture_dma or 0) and "axi_dma" in kinds.get(base, ""):
            peripherals[base] = ("axi_dma",)
        overlay.download()
        self._set_clock(bitstream.clock_mhz)  # pynq copies divisors that may assume another PLL
        return list(peripherals)

    def _set_clock(self, mhz: float) -> None:
        self._pynq.Clocks.fclk0_mhz = mhz
        if abs(self.clock_mhz - mhz) > 0.01 * mhz:
            raise DeviceError(
                f"FCLK0 runs at {self.clock_mhz:g} MHz and cannot be set to {mhz:g}; "
                + image_cure(self.bitstream.board)
            )

    def _locate(self, address: int) -> tuple[Any, int]:
        """The mapped words and the index. MMIO's own methods cost several times the access."""
        if (window := self._windows.get(address & -_SPAN)) is None:
            raise DeviceError(f"the bitstream has nothing at 0x{address:08X}; build it again")
        return self._places.setdefault(address, (window.array, address % _SPAN // 4))

    def read(self, address: int) -> int:
        words, index = self._places.get(address) or self._locate(address)
        return int(words[index])

    def write(self, address: int, value: int) -> None:
        words, index = self._places.get(address) or self._locate(address)
        words[index] = value

    def allocate(self, words: int) -> PynqBuffer:
        try:
            # By default pynq's memory is uncached, which makes every copy by numpy slow.
            memory = self._pynq.allocate((words,), dtype=np.uint32, cacheable=True)
            memory.flush()  # a dirty line, written back later, would overwrite the DMA's words
        except (MemoryError, RuntimeError) as error:
            raise DeviceError(
                f"no memory for DMA buffers ({error}); stop other programs that use the fabric"
            ) from error
        self._buffers.append(buffer := PynqBuffer(memory))
        if not self.addresses.dma_reaches(buffer.address, memory.nbytes):
            raise DeviceError(
                f"pynq gave a buffer at 0x{buffer.address:X}, which the DMA cannot reach; correct "
                f"the memory in {self.bitstream.board.folder / 'board.toml'}, and build again"
            )
        return buffer

    def now(self) -> float:
        return time.monotonic()

    def pause(self) -> None:
        """A transfer is short beside the least time that Linux would sleep."""

    def close(self) -> None:
        while self._buffers:
            self._buffers.pop().free()
