"""Drives a core, on a real board and a virtual one alike."""

from collections import Counter

import numpy as np

from grainsort.arrays import Floats, Ints, Words
from grainsort.backends.known_answers import known_kernels
from grainsort.errors import DeviceError
from grainsort.program import Datapath, Results
from grainsort.runtime.board import Board
from grainsort.runtime.connection import Connection
from grainsort.runtime.devices import Device
from grainsort.runtime.engine import check_engine
from grainsort.runtime.links import DmaLink, Link, RegisterLink
from grainsort.runtime.model import Model
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.runtime.words import pack_kernels, pack_records, record_words, unpack_records
from grainsort.spec.registers import Core, Transport

_COUNTERS = (Register.KERNELS_IN, Register.KERNELS_OUT, Register.FRAMING_ERRORS)


class Accelerator(Device):
    """Runs `model` on `board`, and closes the board when it is closed.

    No record is returned until the counters and the model hash confirm its batch. A batch that
    fails is run once more from a reset; `recoveries` counts those that then succeeded, by cause.
    After an error or an interruption, the next batch starts from a reset.
    """

    def __init__(self, model: Model, board: Board) -> None:
        super().__init__(model)
        self.board, self._connection = board, (connection := Connection(board, IDENTITY))
        self.shell, self.core = connection.shell, connection.core
        self.transport = connection.transport
        self.description = connection.description
        self.recoveries: Counter[str] = Counter()
        self._closed = self._ready = self._proven = False
        self._kernels_sent = 0
        try:
            by_dma = self.transport == Transport.DMA
            self._link: Link = DmaLink(board) if by_dma else RegisterLink(board)
        except BaseException:
            board.close()
            raise
        try:
            self._restart()
        except BaseException:
            self.close()
            raise

    def change_model(self, model: Model) -> None:
        """Run `model` from now on. If the fabric cannot hold it, the present one stays."""
        self._check_open()
        self._connection.check_design()
        if self.core == Core.ENGINE:
            check_engine(self.shell, model.datapath)
        else:
            self._connection.check_model(model.datapath)
        self._ready = self._proven = False
        self.model = model
        self._restart()

    def _run(self, rows: Floats) -> Results:
        return self.run_codes(self.model.scaling.codes(rows))

    def run_codes(self, codes: Ints) -> Results:
        """The records for features that are already scaled."""
        self._check_open()
        kernels, width = pack_kernels(codes), record_words(len(self.model.score_names))
        records = np.empty((len(kernels), width), dtype=np.uint32)
        step = self._link.batch_words // max(kernels.shape[1], width)
        for start in range(0, len(kernels), step):
            records[start : start + step] = self._batch_or_retry(kernels[start : start + step])
        return unpack_records(records)

    def close(self) -> None:
        if self._closed:
            return
        self._ready = False
        if self._connection.is_unchanged:
            self._link.stop()  # if this fails the buffers stay, since the DMA may still write
        self._closed = True
        self.board.close()

    def _batch_or_retry(self, kernels: Words) -> Words:
        try:
            return self._attempt(kernels)
        except DeviceError as error:
            cause = str(error)
        try:
            records = self._attempt(kernels)
        except DeviceError as error:
            causes = cause if str(error) == cause else f"{cause}; after a reset, {error}"
            raise DeviceError(
                f"{self.board.description}: {causes}. No result was kept; "
                "try again, and if it persists, reload the bitstream"
            ) from error
        self.recoveries[cause] += 1
        return records

    def _attempt(self, kernels: Words) -> Words:
        if not self._ready:
            self._restart()
        self._ready = False
        records = self._batch(kernels)
        self._ready = True
        return records

    def _batch(self, kernels: Words) -> Words:
        records = self._link.exchange(kernels, record_words(len(self.model.score_names)))
        self._kernels_sent = sent = (self._kernels_sent + len(kernels)) % 2**32
        taken, given, errors = (self.shell[counter] for counter in _COUNTERS)
        if (taken, given, errors) != (sent, sent, 0):
            raise DeviceError(
                f"of {sent} kernels the core took {taken} and answered {given}, "
                f"with {errors} framing errors"
            )
        self._connection.check_model(self.model.datapath)
        return records

    def _restart(self) -> None:
        datapath = self.model.datapath
        self._connection.check_design()
        self._empty_streams()
        if self._proven and self._connection.model_hash() == datapath.digest:
            self._connection.check_model(datapath)
        else:
            self._proven = False
            self._connection.load_model(datapath)
        if not self._proven:
            self._check_answers(datapath)
            self._empty_streams()  # so that the counters show the user's kernels alone
        self._ready = self._proven = True

    def _empty_streams(self) -> None:
        self._link.stop()
        self._connection.soft_reset()
        self._link.start()
        self._kernels_sent = 0

    def _check_open(self) -> None:
        if self._closed:
            raise DeviceError("the device is closed; open it again")

    def _check_answers(self, datapath: Datapath) -> None:
        codes = known_kernels(datapath)
        wrong = (self._batch(pack_kernels(codes)) != pack_records(datapath.run(codes))).any(axis=1)
        if wrong.any():
            raise DeviceError(
                f"the core failed its known-answer test on {wrong.sum()} of {len(codes)} kernels; "
                "check that the bitstream met timing and that its clock is right"
            )
