"""The line while it sorts from its camera port."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grainsort.arrays import Bytes
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.line.port.driver import PortDriver
from grainsort.runtime.line.port.options import SECOND, tick_rate
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.line.snapshot import VIEW_LINES
from grainsort.spec.line.camera import CameraRegister
from grainsort.spec.line.registers import LineRegister, Status
from grainsort.vision.synthetic import BeltChunk

_POLL_SECONDS = 0.02  # a packet of records lasts ten times as long on the standard chute
_VIEW_SECONDS, _VIEW_PIXELS = 0.5, 1 << 19


class PortLine(FabricLine):
    """The host only sends the heartbeat, and reads records and a few lines for the live view."""

    def __init__(self, settings: Settings, port: PortDriver) -> None:
        self._port = port
        port.switch(on=False)
        timing = replace(settings.timing, count=port.options.count_cycles)
        super().__init__(replace(settings, timing=timing), port.board)
        self.shell[LineRegister.LINE_PERIOD] = 0  # the camera sets the pace
        self.shell[CameraRegister.TICK_RATE] = tick_rate(self.settings.timing)

    def views(self) -> Iterator[BeltChunk]:
        """Switches the camera through. Most chunks are empty, and say how far it has come."""
        port, due, is_coming = self._port, 0.0, False
        nothing = np.empty((0, port.width, 3), np.uint8)
        yield BeltChunk(0, nothing, ())  # so that the line can be armed first
        port.switch(on=True)
        while True:
            if not is_coming and time.monotonic() >= due:
                port.request(min(VIEW_LINES, _VIEW_PIXELS // port.width))
                due, is_coming = time.monotonic() + _VIEW_SECONDS, True
            end = time.monotonic() + _POLL_SECONDS
            while time.monotonic() < end:
                port.nap()
            if is_coming and (view := port.collect(self._counts["lines"])):
                is_coming = False
                yield view
            yield BeltChunk(self._counts["lines"], nothing, ())

    def push(self, rgb: Bytes) -> Records:
        """The fabric has had the pixels already."""
        return self._take()

    def finish(self) -> Records:
        self._port.switch(on=False)
        self._wait(
            lambda: not self.shell[LineRegister.STATUS] & Status.BUSY,
            self._port.period / SECOND,
            "the camera's last line",
        )
        return super().finish()

    def close(self) -> None:
        try:
            self._port.release()
        finally:
            super().close()
