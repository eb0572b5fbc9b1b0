"""Drives a core, on a real board and a virtual one alike."""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grainsort.arrays import Floats, Ints, Words
from grainsort.backends.c.library import NotFiniteError
from grainsort.backends.known_answers import known_kernels
from grainsort.errors import DeviceError
from grainsort.program import Datapath, Results
from grainsort.runtime.board import Board
from grainsort.runtime.connection import Connection
from grainsort.runtime.devices import Device
from grainsort.runtime.engine import check_engine
from grainsort.runtime.links import DmaLink, Link, RegisterLink, Work, idle
from grainsort.runtime.model import Model
from grainsort.runtime.packing import packer_for
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.runtime.words import pack_kernels, pack_records, record_words
from grainsort.spec.records import kernel_words
from grainsort.spec.registers import Core, Transport

_EVIDENCE = (Register.KERNELS_IN, Register.FRAMING_ERRORS, Register.HASH_LOW)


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
        self._prepared: Model | None = None
        self._evidence = [board.addresses.shell + register for register in _EVIDENCE]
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
        if self._packer.description:
            self.description += f" ({self._packer.description})"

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

    def run(self, features: ArrayLike) -> Results:
        try:
            return self._run(self.model.table(features))
        except NotFiniteError:
            pass  # the checks below name the row
        return super().run(features)

    def _run(self, rows: Floats) -> Results:
        self._prepare()
        return self._packer.unpack(self._records(rows, self._packer.pack))

    def run_codes(self, codes: Ints) -> Results:
        """The records for features that are already scaled."""
        self._prepare()
        return self._packer.unpack(self._records(codes, pack_kernels))

    def close(self) -> None:
        if self._closed:
            return
        self._ready = False
        if self._connection.is_unchanged:
            self._link.stop()  # if this fails the buffers stay, since the DMA may still write
        self._closed = True
        self.board.close()

    def _records(self, rows: NDArray[Any], pack: Callable[[Any], Words]) -> Words:
        """Each batch is packed while the fabric works on the one before it."""
        step = self._step
        if 0 < len(rows) <= step:
            return self._batch_or_retry(pack(rows), idle)
        records = np.empty((len(rows), self._record_words), dtype=np.uint32)
        kernels = pack(rows[:step])
        for end in range(step, len(rows) + step, step):
            following = cache(partial(pack, rows[end : end + step]))
            records[end - step : end] = self._batch_or_retry(kernels, following)
            kernels = following()
        return records

    def _batch_or_retry(self, kernels: Words, meanwhile: Work) -> Words:
        try:
            return self._attempt(kernels, meanwhile)
        except DeviceError as error:
            cause = str(error)
        try:
            records = self._attempt(kernels, meanwhile)
        except DeviceError as error:
            causes = cause if str(error) == cause else f"{cause}; after a reset, {error}"
            raise DeviceError(
                f"{self.board.description}: {causes}. No result was kept; "
                "try again, and if it persists, reload the bitstream"
            ) from error
        self.recoveries[cause] += 1
        return records

    def _attempt(self, kernels: Words, meanwhile: Work) -> Words:
        if not self._ready:
            self._restart()
        self._ready = False
        records = self._batch(kernels, meanwhile)
        self._ready = True
        return records

    def _batch(self, kernels: Words, meanwhile: Work) -> Words:
        """The link has counted the records. Half of the hash shows any change of the model."""
        records = self._link.exchange(kernels, self._record_words, meanwhile)
        self._kernels_sent = sent = (self._kernels_sent + len(kernels)) & 0xFFFF_FFFF
        taken, errors, half_hash = map(self.board.read, self._evidence)
        if taken != sent or errors:
            raise DeviceError(
                f"of {sent} kernels the core took {taken}, with {errors} framing errors"
            )
        if half_hash != self._half_hash:
            self._connection.check_model(self.model.datapath)
            raise DeviceError("the model's hash changed during a batch")
        return records

    def _restart(self) -> None:
        self._prepare()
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

    def _prepare(self) -> None:
        """Works out once what each batch needs to know of the model."""
        self._check_open()
        if (model := self.model) is not self._prepared:
            self._packer, self._half_hash = packer_for(model.scaling), model.datapath.digest % 2**32
            self._record_words = record_words(len(model.score_names))
            words = max(kernel_words(len(model.features)), self._record_words)
            self._step, self._prepared = self._link.batch_words // words, model

    def _check_answers(self, datapath: Datapath) -> None:
        codes = known_kernels(datapath)
        records = self._batch(pack_kernels(codes), idle)
        wrong = (records != pack_records(datapath.run(codes))).any(axis=1)
        if wrong.any():
            raise DeviceError(
                f"the core failed its known-answer test on {wrong.sum()} of {len(codes)} kernels; "
                "check that the bitstream met timing and that its clock is right"
            )
