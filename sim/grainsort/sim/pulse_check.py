"""Compares what the simulated valves did with the pulses that the verdicts ask for."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Ints
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import Settings
from grainsort.sim.chute.jets import Jets
from grainsort.sim.trace import Trace

_SLACK_CYCLES = 2  # one allowance for latency serves lines timed by pixels and by the trigger


@dataclass(frozen=True, eq=False)
class PulseCheck:
    """`start_errors` has, for each time that a valve opened, the cycles by which it was late."""

    pulses: int
    start_errors: Ints
    problems: list[str]


def check_pulses(
    settings: Settings, records: Records, trace: Trace, line_starts: Ints, slack: int = 0
) -> PulseCheck:
    """Each pulse must be given whole, and no valve may move at any other time, to within a tick.

    `slack` is a further allowance, in cycles.
    """
    timing, opens = settings.timing, Jets.scheduled(settings, records).opens
    length, tolerance = timing.pulse_ticks * timing.tick, timing.tick + _SLACK_CYCLES + slack
    problems = [f"the spare output {k + 1} opened" for k in trace.opened if k >= len(opens)]
    start_errors = []
    for valve, times in enumerate(opens):
        lines = np.rint(times - timing.delay / timing.period).astype(np.intp)
        due, rises, falls = (
            line_starts[lines] + timing.delay,
            trace.rises(valve),
            trace.falls(valve),
        )
        if len(rises) > len(falls):
            problems.append(f"valve {valve + 1} stayed open")
            continue
        open_until = np.append(-np.inf, falls)[np.searchsorted(rises, due + tolerance, "right")]
        if (open_until < due + length - tolerance).any():
            problems.append(f"valve {valve + 1} missed a pulse")
        errors = _from_nearest(rises, due), _from_nearest(falls, due + length)
        if np.abs(errors).max(initial=0) > tolerance:
            problems.append(f"valve {valve + 1} moved at the wrong time")
        start_errors.append(errors[0])
    return PulseCheck(
        sum(map(len, opens)), np.concatenate([line_starts[:0], *start_errors]), problems
    )


def _from_nearest(edges: Ints, times: Ints) -> Ints:
    """Each edge less the nearest of the sorted `times`."""
    never = np.int64(1 << 50)
    times = np.concatenate([[-never], times, [never]])
    after = np.searchsorted(times, edges)
    late, early = edges - times[after - 1], edges - times[after]
    return np.where(late < -early, late, early)
