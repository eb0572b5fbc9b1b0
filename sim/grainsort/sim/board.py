"""The virtual board: generated RTL, compiled, behind a model of the AXI DMA."""

import ctypes
from ctypes import POINTER, c_bool, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.cache import load_library
from grainsort.errors import DeviceError
from grainsort.hdl.design import Design
from grainsort.program import Datapath
from grainsort.sim.compiled import compile_design
from grainsort.spec.boards import AddressMap, load_board
from grainsort.spec.registers import CLOCK_MHZ, Transport

PAUSE_CYCLES = 2000
# Once no beat has moved for this long, a pause also counts as _SKIP_SECONDS, so that waiting out
# a deadline on stalled hardware costs little.
_QUIET_CYCLES = 8000
_SKIP_SECONDS = 0.01

_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "board_open": (c_void_p, []),
    "board_close": (None, [c_void_p]),
    "board_reset": (None, [c_void_p]),
    "board_cycles": (c_uint64, [c_void_p]),
    "board_read": (c_bool, [c_void_p, c_uint32, POINTER(c_uint32)]),
    "board_write": (c_bool, [c_void_p, c_uint32, c_uint32]),
    "board_run": (c_uint64, [c_void_p, c_uint32]),
    "board_inject": (c_uint32, [c_void_p, c_bool, c_uint32]),
    "board_allocate": (c_uint64, [c_void_p, c_uint32]),
    "board_memory": (c_void_p, [c_void_p, c_uint64]),
}


class VirtualBuffer:
    """Like the board's cache, it hides writes on either side until flushed or invalidated."""

    def __init__(self, board: "VirtualBoard", words: int) -> None:
        self._board = board
        self.words = np.zeros(words, dtype=np.uint32)
        self.address = board.call("allocate", words)

    def flush(self) -> None:
        memory = self._board.call("memory", self.address)
        ctypes.memmove(memory, self.words.ctypes.data, self.words.nbytes)

    def invalidate(self) -> None:
        memory = self._board.call("memory", self.address)
        ctypes.memmove(self.words.ctypes.data, memory, self.words.nbytes)


class VirtualBoard:
    """A `runtime.board.Board` whose time is simulated cycles."""

    description = "sim: the generated RTL, simulated"
    functions = _FUNCTIONS

    def __init__(self, library: Path, addresses: AddressMap | None = None) -> None:
        self.addresses, self._skipped = addresses or load_board().addresses, 0.0
        self._configure(library)

    def _configure(self, library: Path) -> None:
        self._library = load_library(library)
        for name, (result, arguments) in self.functions.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self._handle = self._library.board_open()
        self._busy_since = 0

    def call(self, function: str, *arguments: object) -> int:
        """Call `board_<function>` of the harness."""
        if self._handle is None:
            raise DeviceError("the virtual board is closed; open it again")
        return getattr(self._library, f"board_{function}")(self._handle, *arguments)

    @property
    def cycles(self) -> int:
        return self.call("cycles")

    def read(self, address: int) -> int:
        value = c_uint32()
        if not self.call("read", address, value):
            raise _unanswered(address)
        return value.value

    def write(self, address: int, value: int) -> None:
        if not self.call("write", address, value):
            raise _unanswered(address)
        self._busy_since = self.cycles

    def allocate(self, words: int) -> VirtualBuffer:
        return VirtualBuffer(self, words)

    def now(self) -> float:
        return self.cycles / (CLOCK_MHZ * 1e6) + self._skipped

    def pause(self, cycles: int = PAUSE_CYCLES) -> None:
        quiet = self.call("run", cycles)
        if min(quiet, self.cycles - self._busy_since) > _QUIET_CYCLES:
            self._skipped += _SKIP_SECONDS

    def close(self) -> None:
        if self._handle is not None:
            self.call("close")
            self._handle = None


def _unanswered(address: int) -> DeviceError:
    return DeviceError(f"nothing answers at 0x{address:08X}, which would freeze a real board")


def library_for(
    datapath: Datapath, core: str | None = None, transport: Transport = Transport.DMA
) -> Path:
    """The compiled core for a model."""
    return compile_design(Design.of(datapath, core, transport=transport))
