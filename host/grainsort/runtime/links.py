"""The host's end of each transport: kernels' words out, records' words back."""

from typing import Protocol

import numpy as np

from grainsort.arrays import Words
from grainsort.errors import DeviceError
from grainsort.runtime.board import Board, Window, wait_until
from grainsort.runtime.dma import Dma
from grainsort.runtime.registers import Register

_BUFFER_WORDS = 1 << 17
# A deadline is this, plus 50 µs for each kernel and 0.1 µs for each word: at least twice what
# the slowest core and a busy memory bus need.
_GRACE_SECONDS = 0.02


def _deadline(kernels: int, words: int) -> float:
    return _GRACE_SECONDS + 50e-6 * kernels + 0.1e-6 * words


class Link(Protocol):
    batch_words: int  # the most that one exchange can move in either direction

    def stop(self) -> None:
        """Drop anything in flight. The shell's soft reset follows."""

    def start(self) -> None: ...

    def exchange(self, kernels: Words, record_words: int) -> Words:
        """A row of `record_words` words for each row of `kernels`."""


class DmaLink:
    batch_words = _BUFFER_WORDS

    def __init__(self, board: Board) -> None:
        self._board, self._dma = board, Dma(board)
        self._outgoing, self._incoming = (
            board.allocate(_BUFFER_WORDS),
            board.allocate(_BUFFER_WORDS),
        )

    def stop(self) -> None:
        self._dma.halt()

    def start(self) -> None:
        # Even unarmed, the receiver took a few stale words between `stop` and the soft reset.
        self._dma.halt()
        self._dma.run()

    def exchange(self, kernels: Words, record_words: int) -> Words:
        send, receive, expected = self._dma.send, self._dma.receive, len(kernels) * record_words
        self._outgoing.words[: kernels.size] = kernels.ravel()
        self._outgoing.flush()
        receive.start(self._incoming, expected)
        send.start(self._outgoing, kernels.size)
        wait_until(
            self._board,
            lambda: all([send.finished(), receive.finished()]),
            _deadline(len(kernels), kernels.size + expected),
            f"the results of {len(kernels)} kernels",
        )
        # An early TLAST is no error to the DMA, and leaves old records in the buffer.
        if (moved := receive.words_moved) != expected:
            raise DeviceError(f"the core returned {moved} words in place of {expected}")
        self._incoming.invalidate()
        return np.array(self._incoming.words[:expected]).reshape(-1, record_words)


class RegisterLink:
    batch_words = 4096

    def __init__(self, board: Board) -> None:
        self._board, self._shell = board, Window(board, board.addresses.shell)
        self._fed = self._taken = 0

    def stop(self) -> None:
        self._fed = self._taken = 0

    def start(self) -> None:
        """The soft reset has done all that is needed."""

    def exchange(self, kernels: Words, record_words: int) -> Words:
        shell, records = self._shell, []
        for kernel in kernels.tolist():
            for word in kernel:
                shell[Register.FEED_ODD if self._fed % 2 else Register.FEED_EVEN] = word
                self._fed += 1
            wait_until(self._board, lambda: shell[Register.WAITING], _deadline(1, 0), "a result")
            for _ in range(record_words):
                records.append(shell[Register.TAKE_ODD if self._taken % 2 else Register.TAKE_EVEN])
                self._taken += 1
        return np.array(records, dtype=np.uint32).reshape(-1, record_words)
