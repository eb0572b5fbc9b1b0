"""The seam between the driver and a board: registers, DMA buffers and a clock."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from grainsort.arrays import Words
from grainsort.errors import DeviceError
from grainsort.spec.boards import AddressMap


class Buffer(Protocol):
    """Memory that the DMA can reach. The CPU's view of it is cached."""

    words: Words
    address: int

    def flush(self) -> None:
        """Let the DMA see what the CPU wrote."""

    def invalidate(self) -> None:
        """Let the CPU see what the DMA wrote."""


class Board(Protocol):
    """A configured board. Addresses are physical."""

    description: str
    addresses: AddressMap

    def read(self, address: int) -> int: ...

    def write(self, address: int, value: int) -> None: ...

    def allocate(self, words: int) -> Buffer: ...

    def now(self) -> float:
        """Seconds on the board's own clock."""

    def pause(self) -> None:
        """Let the hardware work between two polls."""

    def close(self) -> None:
        """Free the buffers."""


@dataclass(frozen=True)
class Window:
    """The registers of one peripheral."""

    board: Board
    base: int

    def __getitem__(self, offset: int) -> int:
        return self.board.read(self.base + int(offset))

    def __setitem__(self, offset: int, value: int) -> None:
        self.board.write(self.base + int(offset), int(value))


def wait_until(board: Board, done: Callable[[], object], seconds: float, what: str) -> None:
    """Poll `done` until it holds. `what` completes "waited for ..." in the error."""
    deadline = board.now() + seconds
    while True:
        # The clock is read first, so a process that Linux held up still gets one more look.
        late = board.now() > deadline
        if done():
            return
        if late:
            raise DeviceError(f"waited {seconds * 1000:.0f} ms for {what}")
        board.pause()
