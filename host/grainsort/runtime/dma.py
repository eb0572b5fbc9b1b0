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
_CONTROL_SECONDS = 0.01


class Channel:
    """One direction of the DMA."""

    def __init__(self, board: Board, base: int, name: str) -> None:
        self.registers, self.name = Window(board, base), name
        self._is_wide = board.addresses.dma_bits > 32

    def start(self, buffer: Buffer, words: int) -> None:
        high, self.registers[_ADDRESS] = divmod(buffer.address, 1 << 32)
        if self._is_wide:
            self.registers[_ADDRESS_HIGH] = high
        self.registers[_LENGTH] = 4 * words

    def finished(self) -> bool:
        status = self.registers[_STATUS]
        for bit, cause in _ERRORS.items():
            if status & bit:
                raise DeviceError(f"the DMA's {self.name} channel met {cause}")
        if status & _HALTED:
            raise DeviceError(f"the DMA's {self.name} channel was halted or reset")
        return bool(status & _IDLE)

    @property
    def words_moved(self) -> int:
        return self.registers[_LENGTH] // 4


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
