"""Drives the line in the fabric of a real board or a virtual one."""

from collections.abc import Callable
from dataclasses import fields

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import DeviceError
from grainsort.runtime.board import Board, Buffer, Window, wait_until
from grainsort.runtime.connection import Connection
from grainsort.runtime.dma import Dma
from grainsort.runtime.line.devices import Line, State
from grainsort.runtime.line.records import Records, unpack, words_of
from grainsort.runtime.line.settings import Settings
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.camera import FORMAT_CODES, CameraRegister
from grainsort.spec.line.registers import (
    LINE_IDENTITY,
    PACKET_RECORDS,
    QUEUE_OBJECTS,
    Command,
    Fault,
    LineRegister,
    Status,
)
from grainsort.spec.line.seams import LINES_BEHIND
from grainsort.spec.registers import CLOCK_MHZ

HEARTBEAT_SECONDS = 0.5
_PIXEL_WORDS = 1 << 19
_GRACE_SECONDS = 0.02
_SLOWEST_VERDICT_SECONDS = 50e-6
_SECOND = CLOCK_MHZ * 1e6
_COUNTERS = [field.name for field in fields(State) if field.type is int]
_REGISTERS = {register.name: register for register in (*LineRegister, *CameraRegister)}


def read_build(shell: Window) -> LineBuild:
    """What the line behind `shell` was built for."""
    valves, bar = shell[LineRegister.VALVES], bool(shell[LineRegister.BAR])
    formats = {code: name for name, code in FORMAT_CODES.items()}
    camera = formats[shell[CameraRegister.CAMERA_FORMAT]]
    return LineBuild(valves, bar=bar, width=shell[LineRegister.MAX_WIDTH], camera=camera)


class FabricLine(Line):
    """Sends pixels by DMA from two buffers in turn, and sends the heartbeat while it is called.

    If it is not called for HEARTBEAT_SECONDS, the fabric disarms. Closing it closes the board.
    """

    def __init__(self, settings: Settings, board: Board) -> None:
        super().__init__(settings)
        self._connection = connection = Connection(board, LINE_IDENTITY)
        self.board, self.shell, self._dma = board, connection.shell, Dma(board)
        self.description = connection.description
        self._counts = dict.fromkeys(_COUNTERS, 0)
        self._arrived: list[Records] = []
        self._received = 0
        self._mistimed_lines = 0  # until no kernel can reach back into overdue lines
        self._sending_seconds: float | None = None
        self._closed = False
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def push(self, rgb: Bytes) -> Records:
        return self._send(rgb, None)

    def push_at(self, rgb: Bytes, due: float) -> Records:
        return self._send(rgb, due)

    def _send(self, rgb: Bytes, due: float | None) -> Records:
        width, timing = self.settings.width, self.settings.timing
        lines = _PIXEL_WORDS // width
        for start in range(0, len(rgb), lines):
            part, spare = np.ascontiguousarray(rgb[start : start + lines]), self._pixels[0]
            words = spare.words[: len(part) * width]
            # AXI4-Stream video has green in the lowest byte, then blue, then red.
            packed = np.asarray(words).view(np.uint8).reshape(-1, width, 4)
            cv2.mixChannels([part], [packed], [1, 0, 2, 1, 0, 2])
            spare.flush()
            self._await_pixels()
            if due is None:
                self._dma.send.start(spare, len(words))
            else:
                self._start_at(due + start * timing.period / _SECOND, spare, len(part))
            self._sending_seconds = len(part) * timing.period / _SECOND
            self._pixels.reverse()
        return self._take()

    def _start_at(self, due: float, pixels: Buffer, lines: int) -> None:
        """Overdue lines go at full speed, to catch up. With no delay, their verdicts are late."""
        settings, timing, shell = self.settings, self.settings.timing, self.shell
        shell[LineRegister.LINE_PERIOD] = timing.period
        shell[LineRegister.DELAY] = 0 if self._mistimed_lines > 0 else timing.delay_ticks
        self._wait(lambda: self.board.now() >= due, max(0, due - self.board.now()), "a line's time")
        self._dma.send.start(pixels, lines * settings.width)
        self._mistimed_lines -= lines
        if self.board.now() > due + timing.pulse / 2 / _SECOND:
            shell[LineRegister.DELAY] = shell[LineRegister.LINE_PERIOD] = 0
            self._mistimed_lines = settings.detection.longest + LINES_BEHIND + 2

    def finish(self) -> Records:
        timing = self.settings.timing
        self._await_pixels()
        self.shell[LineRegister.COMMAND] = Command.FLUSH
        self._wait(
            lambda: not self.shell[LineRegister.STATUS] & Status.BUSY,
            QUEUE_OBJECTS * _SLOWEST_VERDICT_SECONDS,
            "the last verdicts",
        )
        state = self.state()
        if state.armed and state.ejected:
            seconds = timing.last_shut / _SECOND
            end = self.board.now() + seconds
            self._wait(lambda: self.board.now() >= end, seconds, "the last pulse")
        records = Records.joined([self._take(), self._take()])
        if self._received != state.judged - state.unreported:
            raise DeviceError(
                f"the line judged {state.judged} objects, and {self._received} records came; "
                "run it again, and if it persists, reload the bitstream"
            )
        return records

    def set_armed(self, armed: bool) -> None:
        self._beat()
        self.shell[LineRegister.COMMAND] = Command.ARM if armed else Command.DISARM

    def set_margin(self, margin: int) -> None:
        super().set_margin(margin)
        self.shell[LineRegister.CONFIDENCE] = margin

    def set_least_score(self, score: int) -> None:
        super().set_least_score(score)
        self.shell[LineRegister.LEAST_SCORE] = score % 2**32

    def state(self) -> State:
        for name, count in self._counts.items():
            self._counts[name] += (self.shell[_REGISTERS[name.upper()]] - count) % 2**32
        status, faults = self.shell[LineRegister.STATUS], Fault(self.shell[LineRegister.FAULTS])
        armed, healthy = bool(status & Status.ARMED), bool(status & Status.HEALTHY)
        return State(**self._counts, armed=armed, healthy=healthy, faults=faults)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            if self._connection.is_unchanged:
                self.shell[LineRegister.COMMAND] = Command.DISARM
                self._dma.halt()  # if this fails the buffers stay, since the DMA may still write
            self.board.close()

    def check_fits(self, settings: Settings) -> None:
        shell, build = self.shell, read_build(self.shell)
        if build.valves != len(settings.rules.spans):
            raise DeviceError(
                f"the bitstream has {build.valves} valves; run with --valves {build.valves}"
            )
        if settings.width > build.width:
            raise DeviceError(
                f"the strip is {settings.width:,} pixels wide, and the bitstream takes "
                f"{build.width:,}; build it again with --line --width {settings.width}"
            )
        filters = settings.model.filters
        if shell[LineRegister.FILTERS] != (filters.digest if filters else 0):
            raise DeviceError(
                "the bitstream and the model have different learned filters, and filters cannot "
                "be loaded; load a bitstream that `grainsort build --line` made from this model"
            )
        self._connection.check_takes(settings.model.datapath)

    def _start(self) -> None:
        self._dma.halt()
        self._connection.soft_reset()
        self.check_fits(self.settings)
        shell = self.shell
        self.settings = settings = self.settings.wired(bar=read_build(shell).bar)
        self._connection.load_model(settings.model.datapath)
        self._connection.soft_reset()  # clears the fault that an engine raised while it was empty
        for register, value in settings.writes():
            shell[register] = value
        self._pixels = [self.board.allocate(_PIXEL_WORDS) for _ in range(2)]
        self._packet = self.board.allocate(PACKET_RECORDS * words_of(settings.model) + 1)
        self._dma.run()
        self._dma.receive.start(self._packet, len(self._packet.words))
        self._wait(lambda: shell[LineRegister.STATUS] & Status.READY, 0, "the line's reset")

    def _beat(self) -> None:
        self.shell[LineRegister.HEARTBEAT] = round(HEARTBEAT_SECONDS * _SECOND)

    def _wait(self, done: Callable[[], object], seconds: float, what: str) -> None:
        """Meanwhile, send the heartbeat and take in any packet that has filled up."""

        def poll() -> object:
            self._beat()
            if self._dma.receive.finished():
                self._unload()
            return done()

        wait_until(self.board, poll, _GRACE_SECONDS + 2 * seconds, what)

    def _await_pixels(self) -> None:
        if self._sending_seconds is not None:
            self._wait(
                self._dma.send.finished, self._sending_seconds, "the line to take its pixels"
            )
            self._sending_seconds = None

    def _take(self) -> Records:
        self._beat()
        if not self._dma.receive.finished():
            self.shell[LineRegister.COMMAND] = Command.CLOSE_PACKET
            wait_until(self.board, self._dma.receive.finished, _GRACE_SECONDS, "the line's records")
        self._unload()
        self._connection.check_model(self.settings.model.datapath)
        records, self._arrived = Records.joined(self._arrived), []
        return records

    def _unload(self) -> None:
        model, receive = self.settings.model, self._dma.receive
        self._packet.invalidate()
        words = np.array(self._packet.words[: receive.words_moved])
        receive.start(self._packet, len(self._packet.words))
        if len(words) != int(words[-1]) * words_of(model) + 1:
            raise DeviceError("a packet of records came cut short; run the line again")
        self._received += int(words[-1])
        table = words[:-1].reshape(-1, words_of(model))
        self._arrived.append(unpack(table, model, self._counts["lines"]))
