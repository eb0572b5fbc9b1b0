"""The virtual board with the line in its fabric."""

from ctypes import c_bool, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.sim.board import PAUSE_CYCLES, VirtualBoard
from grainsort.sim.trace import Trace, TraceRecorder
from grainsort.spec.boards import AddressMap
from grainsort.spec.line.build import LineBuild

_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "board_watch": (c_void_p, [c_void_p, c_uint32]),
    "board_events": (c_uint32, [c_void_p, c_void_p, c_void_p, c_uint32]),
    "board_trigger": (None, [c_void_p, c_bool]),
}
_WORDS_AT_ONCE = 1 << 18
_COLLECTING_CYCLES = 1 << 19  # a bar's pins never rest, so their changes must not pile up


class LineBoard(VirtualBoard):
    """Once told to `watch`, it keeps every change of the line's valves and pins."""

    functions = VirtualBoard.functions | _FUNCTIONS
    _analyser: int | None = None

    def __init__(self, library: Path, addresses: AddressMap, build: LineBuild) -> None:
        super().__init__(library, addresses)
        self._build = build

    def pause(self, cycles: int = PAUSE_CYCLES) -> None:
        """No time is skipped, for valves move while the streams are quiet."""
        self.call("run", cycles)
        if self._analyser and self.cycles > self._collected + _COLLECTING_CYCLES:
            self._collect()

    def set_trigger(self, level: bool) -> None:
        self.call("trigger", level)

    def watch(self, width: int) -> None:
        """Call it before arming and the first pixel, so that it sees each word and line start."""
        self._analyser = self.call("watch", width)
        self._recorder, self._collected = TraceRecorder(self._build), self.cycles

    def trace(self) -> Trace:
        if self._analyser is None:
            raise RuntimeError("call `watch` before `trace`")
        self._collect()
        return self._recorder.trace()

    def _collect(self) -> None:
        words, self._collected = np.empty(_WORDS_AT_ONCE, np.int64), self.cycles
        while count := self.call("events", self._analyser, words.ctypes.data, len(words)):
            self._recorder.add(*words[:count].reshape(-1, 2).T)
