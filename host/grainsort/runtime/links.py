"""The host's end of each transport: kernels' words out, records' words back."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Protocol

import numpy as np

from grainsort.arrays import Words
from grainsort.errors import DeviceError
from grainsort.runtime.board import Board, Window, wait_until
from grainsort.runtime.dma import Dma
from grainsort.runtime.registers import Register

# pynq 3.1 flushes a whole buffer, whatever part is used, so small batches have small buffers.
BUFFER_WORDS = (1 << 11, 1 << 13, 1 << 15)
# A deadline is this, plus 50 µs for each kernel and 0.1 µs for each word: at least twice what
# the slowest core and a busy memory bus need.
_GRACE_SECONDS = 0.02
Work = Callable[[], object]


def idle() -> None:
    """There is nothing to do while the fabric works."""


def _deadline(kernels: int, words: int) -> float:
    return _GRACE_SECONDS + 50e-6 * kernels + 0.1e-6 * words


class Link(Protocol):
    batch_words: int  # the most that one exchange can move in either direction

    def stop(self) -> None:
        """Drop anything in flight. The shell's soft reset follows."""

    def start(self) -> None: ...

    def exchange(self, kernels: Words, record_words: int, meanwhile: Work = idle) -> Words:
        """A row of `record_words` words for each row of `kernels`, until the next exchange.

        A link that leaves the CPU free calls `meanwhile` while the fabric works.
        """


class DmaLink:
    batch_words = BUFFER_WORDS[-1]

    def __init__(self, board: Board) -> None:
        self._board, self._dma = board, Dma(board)
        self._buffers = [(board.allocate(size), board.allocate(size)) for size in BUFFER_WORDS]

    def stop(self) -> None:
        self._dma.halt()

    def start(self) -> None:
        # Even unarmed, the receiver took a few stale words between `stop` and the soft reset.
        self._dma.halt()
        self._dma.run()

    def exchange(self, kernels: Words, record_words: int, meanwhile: Work = idle) -> Words:
        send, receive = self._dma.send, self._dma.receive
        count, sent, expected = len(kernels), kernels.size, len(kernels) * record_words
        outgoing, incoming = self._buffers[bisect_left(BUFFER_WORDS, max(sent, expected))]
        outgoing.words[:sent] = kernels.ravel()
        outgoing.flush()
        receive.start(incoming, expected)
        send.start(outgoing, sent)
        meanwhile()
        if not self._finished():
            seconds = _deadline(count, sent + expected)
            wait_until(self._board, self._finished, seconds, f"the results of {count} kernels")
        # An early TLAST is no error to the DMA, and leaves old records in the buffer.
        if (moved := receive.words_moved) != expected:
            raise DeviceError(f"the core returned {moved} words in place of {expected}")
        incoming.invalidate()
        return incoming.words[:expected].reshape(count, record_words)

    def _finished(self) -> bool:
        """Asks both channels, since an error of either one stalls the other."""
        return self._dma.send.finished() & self._dma.receive.finished()


class RegisterLink:
    batch_words = 4096

    def __init__(self, board: Board) -> None:
        self._board, self._shell = board, Window(board, board.addresses.shell)
        self._fed = self._taken = 0

    def stop(self) -> None:
        self._fed = self._taken = 0

    def start(self) -> None:
        """The soft reset has done all that is needed."""

    def exchange(self, kernels: Words, record_words: int, meanwhile: Work = idle) -> Words:
        shell, records = self._shell, []
        for kernel in kernels.tolist():
            for word in kernel:
                shell[Register.FEED_ODD if self._fed % 2 else Register.FEED_EVEN] = word
                self._fed += 1
            wait_until(self._board, lambda: shell[Register.WAITING], _deadline(1, 0), "a result")
            for _ in range(record_words):
                records.append(shell[Register.TAKE_ODD if self._taken % 2 else Register.TAKE_EVEN])
                self._taken += 1
        if (given := shell[Register.KERNELS_OUT]) != (read := self._taken // record_words % 2**32):
            raise DeviceError(f"the core answered {given} kernels, and {read} answers were read")
        return np.array(records, dtype=np.uint32).reshape(-1, record_words)
