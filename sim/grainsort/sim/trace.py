"""What the line's valves and pins did, cycle by cycle."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Ints
from grainsort.sim.shift_registers import ShiftRegisters
from grainsort.spec.line.build import MAX_VALVE_PINS, MAX_VALVES, LineBuild

# The signals of a trace. Valve k is signal k.
HEALTHY, VERDICT, LINE_START = _OTHERS = range(MAX_VALVES, MAX_VALVES + 3)


@dataclass(frozen=True, eq=False)
class Trace:
    """For each signal that ever changed, the cycles in which it did. All were low at first."""

    changes: dict[int, Ints]

    def rises(self, signal: int) -> Ints:
        return self.changes.get(signal, np.zeros(0, np.int64))[::2]

    def falls(self, signal: int) -> Ints:
        return self.changes.get(signal, np.zeros(0, np.int64))[1::2]

    @property
    def opened(self) -> list[int]:
        """The valves that were ever open."""
        return sorted(signal for signal in self.changes if signal < MAX_VALVES)


class TraceRecorder:
    """Makes a trace from the pins' changes. A bar's valves are those of its shift registers."""

    def __init__(self, build: LineBuild) -> None:
        self._bar = ShiftRegisters(build.valves) if build.bar else None
        self._changes = defaultdict[int, list[Ints]](list)
        self._levels = defaultdict[int, int](int)

    def add(self, cycles: Ints, pins: Ints) -> None:
        """From each of `cycles` on, the pins were as in `pins`.

        The valves' pins, or the bar's, start at bit 0. The other signals follow from bit 32.
        """
        self._note(cycles, pins[:, None] >> MAX_VALVE_PINS + np.arange(len(_OTHERS)) & 1, HEALTHY)
        if self._bar:
            self._note(*self._bar.outputs(cycles, pins), 0)
        else:
            self._note(cycles, pins[:, None] >> np.arange(MAX_VALVE_PINS) & 1, 0)

    def trace(self) -> Trace:
        return Trace({signal: np.concatenate(parts) for signal, parts in self._changes.items()})

    def _note(self, cycles: Ints, levels: Ints, first_signal: int) -> None:
        for signal, column in enumerate(levels.T, first_signal):
            if len(changes := cycles[np.diff(column, prepend=self._levels[signal]) != 0]):
                self._changes[signal].append(changes)
                self._levels[signal] = int(column[-1])
