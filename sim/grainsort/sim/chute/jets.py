"""When each valve blows: as the twin schedules it, or as the simulated RTL's pins show it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools, Floats, Ints
from grainsort.program import Flag
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import Settings
from grainsort.sim.chute.pairing import boxes_of
from grainsort.sim.trace import LINE_START, Trace
from grainsort.spec.line.seams import LINES_BEHIND
from grainsort.vision.synthetic import Placed


def flight_lines(settings: Settings) -> float:
    """The nozzles stand where a kernel is in the middle of its pulse."""
    return (settings.timing.delay + settings.timing.pulse / 2) / settings.timing.period


@dataclass(frozen=True, eq=False)
class Jets:
    """For each valve, when it opens and shuts, in order. Times are in lines from the first."""

    opens: Sequence[Floats]
    shuts: Sequence[Floats]
    basis: str

    @classmethod
    def scheduled(cls, settings: Settings, records: Records) -> "Jets":
        """For a core that takes no time, and valves that are never capped."""
        timing, hit = settings.timing, records[records.eject]
        clump, quarter = hit.has(Flag.CLUMP), hit.height >> 2
        lines = np.column_stack(
            [hit.middle_line, hit.last_line - quarter, hit.middle_line - quarter]
        )
        due = lines + timing.delay / timing.period
        fires = due >= (hit.last_line + 2 + LINES_BEHIND)[:, None]  # not before the verdict
        fires[~clump, 1:] = False
        valves = settings.rules.valves(hit.left, hit.right, clump)
        opens = [np.sort(due[fires & chosen[:, None]]) for chosen in valves.T]
        shuts = [starts + timing.pulse / timing.period for starts in opens]
        return cls(opens, shuts, "the twin's schedule")

    @classmethod
    def traced(cls, settings: Settings, trace: Trace) -> "Jets":
        starts, period = trace.rises(LINE_START), settings.timing.period

        def in_lines(cycles: Ints) -> Floats:
            """The belt moves by one line for each that the camera takes, and on after the last."""
            beyond = np.maximum(cycles - starts[-1], 0) / period
            return np.interp(cycles, starts, np.arange(len(starts))) + beyond

        valves = range(len(settings.rules.spans))
        opens, shuts = (
            [in_lines(edges(k)) for k in valves] for edges in (trace.rises, trace.falls)
        )
        return cls(opens, shuts, "the simulated RTL's valve pins")

    def thrown(self, settings: Settings, kernels: Sequence[Placed]) -> Bools:
        """For each kernel, whether a jet meets the middle half of its box."""
        left, top, right, bottom = boxes_of(kernels).T
        across, along, flight = (right - left) / 4, (bottom - top) / 4, flight_lines(settings)
        start, end = top + along + flight, bottom - along + flight
        thrown = np.zeros(len(left), bool)
        for valve, (first, last) in enumerate(settings.rules.spans):
            under = np.flatnonzero((right - across > first) & (left + across < last + 1))
            thrown[under] |= self.blows(valve, start[under], end[under])
        return thrown

    def blows(self, valve: int, start: Floats, end: Floats) -> Bools:
        """Whether the valve is open at any time from each `start` to its `end`."""
        return np.searchsorted(self.opens[valve], end) > np.searchsorted(self.shuts[valve], start)
