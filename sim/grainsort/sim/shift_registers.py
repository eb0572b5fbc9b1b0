"""A model of a valve bar: chained TPIC6B595 shift registers, as seen from their four pins.

It shares nothing with the HDL. Times are in clock cycles.
"""

import numpy as np

from grainsort.arrays import Ints
from grainsort.errors import DeviceError
from grainsort.spec.registers import CLOCK_MHZ

DATA, CLOCK, LATCH, ENABLE = range(4)
_OUTPUTS = 8  # of one chip
_SET_UP_NS, _HOLD_NS, _PULSE_NS = 20, 20, 40
# An edge of the first pin, then the least time until an edge of the second. 1 rises, 0 is either.
_TIMES = (
    ("the data's set-up time", (DATA, 0), (CLOCK, 1), _SET_UP_NS),
    ("the data's hold time", (CLOCK, 1), (DATA, 0), _HOLD_NS),
    ("the clock's high time", (CLOCK, 1), (CLOCK, -1), _PULSE_NS),
    ("the clock's low time", (CLOCK, -1), (CLOCK, 1), _PULSE_NS),
    ("the latch's set-up time", (CLOCK, 1), (LATCH, 1), _PULSE_NS),
    ("the latch's high time", (LATCH, 1), (LATCH, -1), _PULSE_NS),
)
_LONG_AGO = -(1 << 40)


class ShiftRegisters:
    """They start with every bit set, which is the worst that power-up can leave in them.

    Output 0 is nearest to the data pin. While the outputs are enabled, an edge that comes too
    soon for the chips raises an error.
    """

    def __init__(self, valves: int) -> None:
        self._shifted = np.ones(-(-valves // _OUTPUTS) * _OUTPUTS, np.int64)  # the oldest first
        self._latched, self._pins = self._shifted.copy(), 0
        self._last_edges = [_LONG_AGO] * len(_TIMES)

    def outputs(self, cycles: Ints, pins: Ints) -> tuple[Ints, Ints]:
        """Takes the next changes of the pins. Returns cycles, and all outputs from each one on."""
        levels = np.append(self._pins, pins) >> np.arange(4)[:, None] & 1
        edges, levels = np.diff(levels), levels[:, 1:]
        self._check_times(cycles, edges, levels[ENABLE])
        clocked, latched, size = edges[CLOCK] > 0, edges[LATCH] > 0, len(self._shifted)
        bits = np.concatenate([self._shifted, levels[DATA][clocked]])
        newest = size - 1 + np.cumsum(clocked)[latched]
        words = np.vstack([self._latched, bits[newest[:, None] - np.arange(size)]])
        self._shifted, self._latched = bits[-size:], words[-1]
        self._pins = int(pins[-1]) if len(pins) else self._pins
        shown = latched | (edges[ENABLE] != 0)
        return cycles[shown], words[np.cumsum(latched)[shown]] * levels[ENABLE][shown, None]

    def _check_times(self, cycles: Ints, edges: Ints, enabled: Ints) -> None:
        def at(pin: int, direction: int) -> np.ndarray:
            return edges[pin] == direction if direction else edges[pin] != 0

        for k, (name, first, second, least) in enumerate(_TIMES):
            starts = np.append(self._last_edges[k], cycles[at(*first)])
            ends = cycles[at(*second) & (enabled > 0)]
            gaps = (ends - starts[np.searchsorted(starts, ends, "right") - 1]) * 1000 / CLOCK_MHZ
            if (gaps < least).any():
                raise DeviceError(f"on the bar, {name} is {gaps.min():g} ns, not {least} or more")
            self._last_edges[k] = int(starts[-1])
