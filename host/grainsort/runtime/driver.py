"""The one driver, for a real board and a virtual one alike."""

import numpy as np

from grainsort.arrays import Floats, Ints, Words
from grainsort.errors import DeviceError
from grainsort.program import Results
from grainsort.runtime.board import Board, Window
from grainsort.runtime.devices import Device
from grainsort.runtime.links import DmaLink, Link, RegisterLink
from grainsort.runtime.model import Model
from grainsort.runtime.registers import IDENTITY, SHELL_BASE, VERSION, Core, Register, Transport
from grainsort.runtime.words import pack_kernels, record_words, unpack_records

_REBUILD = "load a bitstream that `grainsort build` made from this model"
_COUNTERS = (Register.KERNELS_IN, Register.KERNELS_OUT, Register.FRAMING_ERRORS)


class Accelerator(Device):
    """Runs `model` on `board`, and closes the board when it is closed.

    After any failed or interrupted batch, the next one starts from a reset.
    """

    def __init__(self, model: Model, board: Board) -> None:
        super().__init__(model)
        self.board, self.shell = board, Window(board, SHELL_BASE)
        self._closed = self._ready = False
        try:
            self._check_identity()
            self.core = Core(self.shell[Register.CORE])
            by_dma = Transport(self.shell[Register.TRANSPORT]) == Transport.DMA
            self._link: Link = DmaLink(board) if by_dma else RegisterLink(board)
            self._restart()
        except BaseException:
            board.close()
            raise
        self.description = f"{board.description}, {self.core.name.lower()} core"

    def _check_identity(self) -> None:
        if (identity := self.shell[Register.IDENTITY]) != IDENTITY:
            raise DeviceError(f"the fabric holds another design (0x{identity:08X}); {_REBUILD}")
        if (version := self.shell[Register.VERSION]) != VERSION:
            raise DeviceError(
                f"the bitstream has interface version {version}, this driver {VERSION}; {_REBUILD}"
            )

    def _check_model(self) -> None:
        shell, model = self.shell, self.model
        digest = shell[Register.HASH_HIGH] << 32 | shell[Register.HASH_LOW]
        held = digest, shell[Register.FEATURES], shell[Register.CLASSES]
        if held != (model.datapath.digest, len(model.features), len(model.classes)):
            raise DeviceError(
                f"the bitstream holds model {digest:016x}, not {model.identity}; {_REBUILD}"
            )

    def _restart(self) -> None:
        self._check_identity()
        self._link.stop()
        self.shell[Register.CONTROL] = 1
        self._link.start()
        self._check_model()
        self._kernels_sent = 0
        self._ready = True

    def _run(self, rows: Floats) -> Results:
        return self.run_codes(self.model.scaling.codes(rows))

    def run_codes(self, codes: Ints) -> Results:
        """The records for features that are already scaled."""
        if self._closed:
            raise DeviceError("the device is closed; open it again")
        kernels, width = pack_kernels(codes), record_words(len(self.model.classes))
        records = np.empty((len(kernels), width), dtype=np.uint32)
        step = self._link.batch_words // max(kernels.shape[1], width)
        for start in range(0, len(kernels), step):
            if not self._ready:
                self._restart()
            try:
                records[start : start + step] = self._batch(kernels[start : start + step], width)
            except DeviceError as error:
                raise DeviceError(
                    f"{self.board.description}: {error}; no result was kept. "
                    "Try again, which resets the core; if it persists, reload the bitstream"
                ) from error
        return unpack_records(records)

    def _batch(self, kernels: Words, width: int) -> Words:
        self._ready = False
        records = self._link.exchange(kernels, width)
        self._kernels_sent = sent = (self._kernels_sent + len(kernels)) % 2**32
        taken, given, errors = (self.shell[counter] for counter in _COUNTERS)
        if (taken, given, errors) != (sent, sent, 0):
            raise DeviceError(
                f"of {sent} kernels the core took {taken} and answered {given}, "
                f"with {errors} framing errors"
            )
        self._ready = True
        return records

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._link.stop()  # if this fails the buffers stay, since the DMA may still write
            self.board.close()
