"""The AXI DMA 7.1 in simple mode, through its registers, because pynq's class waits for ever."""

from grainsort.errors import DeviceError
from grainsort.runtime.board import Board, Buffer, Window, wait_until

_CONTROL, _STATUS, _ADDRESS, _ADDRESS_HIGH, _LENGTH = 0x00, 0x04, 0x18, 0x1C, 0x28
_RECEIVE_OFFSET = 0x30
_RUN, _RESET = 1 << 0, 1 << 2
_HALTED, _IDLE = 1 << 0, 1 << 1
_ERRORS = {
    1 << 4: "a packet longer than its buffer",
    1 << 5: "a bus error",
    1 << 6: "a bad address",
}
_STOPPED = _HALTED | sum(_ERRORS)
_CONTROL_SECONDS = 0.01


class Channel:
    """One direction of the DMA."""

    def __init__(self, board: Board, base: int, name: str) -> None:
        self.registers, self.name = Window(board, base), name
        # Every batch uses these, so their addresses are added up once.
        self._board, self._status, self._length = board, base + _STATUS, base + _LENGTH
        self._address, self._is_wide = base + _ADDRESS, board.addresses.dma_bits > 32

    def start(self, buffer: Buffer, words: int) -> None:
        address = buffer.address
        if self._is_wide:
            self.registers[_ADDRESS_HIGH], address = divmod(address, 1 << 32)
        self._board.write(self._address, address)
        self._board.write(self._length, 4 * words)

    def finished(self) -> bool:
        status = self._board.read(self._status)
        if status & _STOPPED:
            causes = [f"met {cause}" for bit, cause in _ERRORS.items() if status & bit]
            causes.append("was halted or reset")
            raise DeviceError(f"the DMA's {self.name} channel {causes[0]}")
        return status & _IDLE != 0

    @property
    def words_moved(self) -> int:
        return self._board.read(self._length) // 4


class Dma:
    """The board's usual DMA; or the one at `receiver`, which has no channel to send."""

    def __init__(self, board: Board, receiver: int | None = None) -> None:
        self._board, base = board, receiver or board.addresses.dma
        self.send = Channel(board, base, "send")
        self.receive = Channel(board, base + _RECEIVE_OFFSET, "receive")
        self._channels = [self.receive] if receiver else [self.send, self.receive]

    def halt(self) -> None:
        """Reset both channels, which drops any transfer and clears any error."""
        control = self._channels[0].registers
        control[_CONTROL] = _RESET
        wait_until(
            self._board, lambda: not control[_CONTROL] & _RESET, _CONTROL_SECONDS, "the DMA's reset"
        )

    def run(self) -> None:
        channels = [channel.registers for channel in self._channels]
        for registers in channels:
            registers[_CONTROL] = _RUN
        wait_until(
            self._board,
            lambda: not any(registers[_STATUS] & _HALTED for registers in channels),
            _CONTROL_SECONDS,
            "the DMA to start",
        )
