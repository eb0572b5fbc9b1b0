"""Finds the camera on the port, switches it through to the line, and captures its lines."""

import statistics
import time
from collections.abc import Generator

import cv2
import numpy as np

from grainsort.errors import DeviceError
from grainsort.runtime.board import Board, Buffer, wait_until
from grainsort.runtime.connection import Connection
from grainsort.runtime.dma import Dma
from grainsort.runtime.line.driver import read_build
from grainsort.runtime.line.port.options import SECOND, PortOptions
from grainsort.runtime.line.timing import MAX_PERIOD
from grainsort.spec.line.camera import MAX_CLOCK_MHZ, CameraMode, CameraRegister
from grainsort.spec.line.pixels import MAX_WIDTH
from grainsort.spec.line.registers import BLANKING, LINE_IDENTITY, LineRegister
from grainsort.vision.synthetic import BeltChunk

FIRST_LINES_SECONDS = 1.0
_NAP_SECONDS = 0.001
_PERIODS = 5  # of which the median is taken, since one may span the gap between two frames
_RATE_TOLERANCE = 0.05
_CAMERA_FAULTS = LineRegister.SHORT_LINES, CameraRegister.OVERRUNS, CameraRegister.LOST_CLOCKS


class PortDriver:
    """Measures the camera's `width`, and its `period` in cycles. It needs no model.

    The port starts switched off. Closing it closes the board, as does a failure to open it.
    """

    def __init__(self, board: Board, options: PortOptions) -> None:
        self._connection = Connection(board, LINE_IDENTITY)
        self.board, self.shell, self.options = board, self._connection.shell, options
        self._buffer: Buffer | None = None
        self._dma: Dma | None = None
        self.period = 0
        try:
            self._check_build()
            self._measure()
        except BaseException:
            self.close()
            raise

    def switch(self, *, on: bool, by_encoder: bool = True) -> None:
        """Without `by_encoder`, the camera is triggered even while the belt stands."""
        registers = self.options.port_registers(self.period, by_encoder=by_encoder)
        registers[CameraRegister.CAMERA_MODE] |= CameraMode.ON * on
        for register, value in registers.items():
            self.shell[register] = value

    def request(self, lines: int) -> None:
        """Start to capture the next lines. `collect` gets them."""
        assert self._dma
        words = lines * self.width + 1
        if not self._buffer or len(self._buffer.words) < words:
            self._buffer = self.board.allocate(words)
        self._dma.receive.start(self._buffer, words)
        self.shell[CameraRegister.CAPTURE] = lines

    def collect(self, near_line: int = 0) -> BeltChunk | None:
        """The requested lines, or None while they are coming. They are fewer if memory was busy."""
        assert self._dma and self._buffer
        if not self._dma.receive.finished():
            return None
        self._buffer.invalidate()
        words = np.asarray(self._buffer.words[: self._dma.receive.words_moved])
        first_line = near_line + (int(words[-1]) - near_line + 2**31) % 2**32 - 2**31
        lines = (len(words) - 1) // self.width
        rgb = np.empty((lines, self.width, 3), np.uint8)
        if lines:
            padded = words[: lines * self.width].view(np.uint8).reshape(lines, self.width, 4)
            cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB, rgb)
        return BeltChunk(first_line, rgb, ())

    def blocks(self, lines: int, *, by_encoder: bool) -> Generator[BeltChunk, None, None]:
        """Runs of lines, with gaps between them, while the line does not sort."""
        self.shell[LineRegister.WIDTH], self.shell[LineRegister.LINE_PERIOD] = self.width, 0
        self.switch(on=True, by_encoder=by_encoder)
        while True:
            faults = [self.shell[register] for register in _CAMERA_FAULTS]
            self.request(lines)
            deadline = self.board.now() + FIRST_LINES_SECONDS + 4 * lines * self.period / SECOND
            while not (block := self.collect()):
                if self.board.now() > deadline and not self._is_captured():
                    raise DeviceError(
                        "the camera's lines stopped; check its cable, and with --encoder that the "
                        "belt runs, and that A and B are not swapped"
                    )
                self.nap()
            if faults != [self.shell[register] for register in _CAMERA_FAULTS]:
                raise DeviceError(
                    "the camera's lines differ in length; shorten its wires, check their grounds, "
                    "or lower its pixel clock"
                )
            if not len(block.rgb):
                raise DeviceError("the board's memory took no whole line; stop other programs")
            yield block

    def nap(self) -> None:
        """Let the hardware, and other threads, work."""
        self.board.pause()
        time.sleep(_NAP_SECONDS)

    def release(self) -> None:
        """Stop the port, and leave the board open."""
        if self._dma and self._connection.is_unchanged:
            self.shell[CameraRegister.CAMERA_MODE] = self.shell[CameraRegister.TRIGGER_RATE] = 0
            self._dma.halt()
        self._dma = None

    def close(self) -> None:
        self.release()
        self.board.close()

    def _is_captured(self) -> bool:
        return bool(self._dma and self._dma.receive.finished())

    def _check_build(self) -> None:
        if not read_build(self.shell).camera:
            raise DeviceError(
                "the bitstream has no camera port; build it again with --line --camera FORMAT"
            )

    def _measure(self) -> None:
        shell, board = self.shell, self.board
        self._dma = Dma(board, board.addresses.capture_dma)
        self.switch(on=False, by_encoder=False)
        self._dma.halt()
        self._connection.soft_reset()  # forgets what was measured in another mode
        self._dma.run()
        try:
            wait_until(
                board, lambda: shell[CameraRegister.CAMERA_PERIOD], FIRST_LINES_SECONDS, "lines"
            )
        except DeviceError as error:
            raise DeviceError(self._silence()) from error
        periods = []
        for _ in range(_PERIODS):
            periods.append(shell[CameraRegister.CAMERA_PERIOD])
            later = board.now() + min(periods[-1], MAX_PERIOD) / SECOND
            while board.now() < later:
                self.nap()
        self.width = shell[CameraRegister.CAMERA_WIDTH]
        self.period = round(statistics.median(periods))
        self._check_lines()

    def _silence(self) -> str:
        if not self.shell[CameraRegister.CAMERA_CLOCK]:
            return "the camera port has no pixel clock; check the camera's power and its cable"
        cures = ["check the wire of line valid"]
        cures += ["give --line-rate if it waits for a trigger"] * (not self.options.line_rate)
        cures += ["try --frame-valid ignore"] * (self.options.frame_valid != "ignore")
        return f"the camera's clock runs, but it sends no lines; {', or '.join(cures)}"

    def _check_lines(self) -> None:
        most, asked, rate = (
            read_build(self.shell).width,
            self.options.line_rate,
            SECOND / self.period,
        )
        if self.width > most:
            cure = f", or build the line with --width {self.width}" * (self.width <= MAX_WIDTH)
            raise DeviceError(
                f"the camera's lines have {self.width:,} pixels, and the bitstream takes {most:,}; "
                f"check --camera, make the camera's window narrower{cure}"
            )
        if not self.width + BLANKING < self.period <= MAX_PERIOD:
            raise DeviceError(
                f"the camera sends {rate:,.0f} lines a second, and at this width the line takes "
                f"{SECOND // MAX_PERIOD + 1} to {SECOND // (self.width + BLANKING + 1):,}; change "
                f"its rate, and keep its pixel clock at {MAX_CLOCK_MHZ} MHz or less"
            )
        if asked and abs(rate - asked) > _RATE_TOLERANCE * asked:
            raise DeviceError(
                f"the camera sends {rate:,.0f} lines a second for {asked:,.0f} triggers; set it to "
                "an external trigger and a shorter exposure, or leave out --line-rate"
            )
