"""The virtual board with the line in its fabric."""

import shutil
from ctypes import c_bool, c_uint32, c_void_p
from functools import lru_cache
from pathlib import Path

import numpy as np

from grainsort.hdl.cores import choose_core
from grainsort.hdl.line.export import line_design
from grainsort.program import Datapath
from grainsort.runtime.line.settings import Settings
from grainsort.sim.board import PAUSE_CYCLES, VirtualBoard, remembered
from grainsort.sim.compiled import compile_design
from grainsort.sim.line.verilated import verilate
from grainsort.sim.trace import Trace
from grainsort.spec.registers import DMA_BASE, SHELL_BASE, Core

_FUNCTIONS = {
    "board_watch": (c_void_p, [c_void_p, c_uint32]),
    "board_events": (c_uint32, [c_void_p, c_void_p, c_void_p, c_uint32]),
    "board_trigger": (None, [c_void_p, c_bool]),
}
_WORDS_AT_ONCE = 1 << 20


class LineBoard(VirtualBoard):
    """Once told to `watch`, it keeps every change of the line's pins."""

    def __init__(self, library: Path) -> None:
        super().__init__(library)
        for name, (result, arguments) in _FUNCTIONS.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self._events = [np.empty(0, np.int64)]
        self._analyser: int | None = None

    def pause(self, cycles: int = PAUSE_CYCLES) -> None:
        """No time is skipped, for valves move while the streams are quiet."""
        self.call("run", cycles)

    def set_trigger(self, level: bool) -> None:
        self.call("trigger", level)

    def watch(self, width: int) -> None:
        """Call it before the first pixel, so that it can tell where lines start."""
        self._analyser = self.call("watch", width)

    def trace(self) -> Trace:
        words = np.empty(_WORDS_AT_ONCE, np.int64)
        while self._analyser and (
            count := self.call("events", self._analyser, words.ctypes.data, len(words))
        ):
            self._events.append(words[:count].copy())
        return Trace(*np.concatenate(self._events).reshape(-1, 2).T)


@lru_cache(maxsize=8)
def line_library(datapath: Datapath, core: str | None, valves: int) -> Path:
    """Built by Verilator if that is installed, for it runs the line several times as fast."""
    compiled = verilate if shutil.which("verilator") else compile_design
    defines = [f"SHELL_BASE={SHELL_BASE}u", f"DMA_BASE={DMA_BASE}u", "HAS_DMA"]
    held = "engine" if choose_core(datapath, core) == Core.ENGINE else datapath.digest
    return remembered(
        f"line {held} {valves} {compiled.__name__}",
        lambda: compiled(line_design(datapath, core, valves), "line.cpp", defines),
    )


def line_board(settings: Settings, core: str | None = None) -> LineBoard:
    return LineBoard(line_library(settings.model.datapath, core, len(settings.rules.spans)))
