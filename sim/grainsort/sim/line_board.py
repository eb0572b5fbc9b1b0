"""The virtual board with the line in its fabric."""

from ctypes import c_bool, c_uint32, c_void_p
from typing import Any

import numpy as np

from grainsort.sim.board import PAUSE_CYCLES, VirtualBoard
from grainsort.sim.trace import Trace

_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "board_watch": (c_void_p, [c_void_p, c_uint32]),
    "board_events": (c_uint32, [c_void_p, c_void_p, c_void_p, c_uint32]),
    "board_trigger": (None, [c_void_p, c_bool]),
}
_WORDS_AT_ONCE = 1 << 20


class LineBoard(VirtualBoard):
    """Once told to `watch`, it keeps every change of the line's pins."""

    functions = VirtualBoard.functions | _FUNCTIONS
    _analyser: int | None = None

    def pause(self, cycles: int = PAUSE_CYCLES) -> None:
        """No time is skipped, for valves move while the streams are quiet."""
        self.call("run", cycles)

    def set_trigger(self, level: bool) -> None:
        self.call("trigger", level)

    def watch(self, width: int) -> None:
        """Call it before the first pixel, so that it can tell where lines start."""
        self._analyser = self.call("watch", width)
        self._events = [np.empty(0, np.int64)]

    def trace(self) -> Trace:
        if self._analyser is None:
            raise RuntimeError("call `watch` before `trace`")
        words = np.empty(_WORDS_AT_ONCE, np.int64)
        while count := self.call("events", self._analyser, words.ctypes.data, len(words)):
            self._events.append(words[:count].copy())
        return Trace(*np.concatenate(self._events).reshape(-1, 2).T)
