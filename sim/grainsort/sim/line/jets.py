"""The jets of the synthetic machine, from the valve pins of the simulated RTL."""

import numpy as np

from grainsort.arrays import Floats, Ints
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.line.machine import Jets
from grainsort.sim.line.board import LineBoard
from grainsort.sim.line.trace import LINE_START


class Probe:
    """Attach it before the line's first pixel."""

    def __init__(self, line: FabricLine) -> None:
        assert isinstance(line.board, LineBoard)
        self._board, self._settings = line.board, line.settings
        self._board.watch(line.settings.width)

    def jets(self) -> Jets:
        trace, settings = self._board.trace(), self._settings
        starts, period = trace.rises(LINE_START), settings.timing.period

        def in_lines(cycles: Ints) -> Floats:
            """The belt moves by one line for each that the camera takes, and on after the last."""
            beyond = np.maximum(cycles - starts[-1], 0) / period
            return np.interp(cycles, starts, np.arange(len(starts))) + beyond

        valves = range(len(settings.rules.spans))
        opens, shuts = (
            [in_lines(edges(k)) for k in valves] for edges in (trace.rises, trace.falls)
        )
        return Jets(opens, shuts, "the simulated RTL's valve pins")
