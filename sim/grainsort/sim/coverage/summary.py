"""All the coverage of one regression, as facts and as text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from grainsort.sim.coverage.code import PointCount
from grainsort.sim.coverage.points import Goal

_SHOWN = 5


@dataclass(frozen=True)
class Coverage:
    functional: dict[str, PointCount]
    missed: list[str]
    code: dict[str, dict[str, PointCount]]  # by module; only under Verilator

    @classmethod
    def of(
        cls, goals: list[Goal], events: Mapping[str, bool], code: dict[str, dict[str, PointCount]]
    ) -> "Coverage":
        tallies: dict[str, PointCount] = {}
        missed = []
        for goal in goals:
            tally = tallies.setdefault(goal.group, PointCount())
            tally.reached += int(goal.reached.sum())
            tally.points += int((~goal.unreachable).sum())
            tally.unreachable += int(goal.unreachable.sum())
            missed += [goal.names[k] for k in np.flatnonzero(goal.missing)]
        for event, was_seen in events.items():
            tally = tallies.setdefault("resets" if "reset" in event else "stalls", PointCount())
            tally.reached += was_seen
            tally.points += 1
            missed += [event] * (not was_seen)
        return cls(tallies, missed, code)

    def describe(self) -> Iterator[str]:
        yield "Reached:"
        for group, tally in self.functional.items():
            proved = f" ({tally.unreachable:,} more are proved unreachable)"
            yield f"  {group:<14} {tally}{proved * bool(tally.unreachable)}"
        if self.missed:
            more = len(self.missed) - _SHOWN
            yield f"Not reached: {'; '.join(self.missed[:_SHOWN])}" + f"; {more:,} more" * (
                more > 0
            )
        for module, tallies in self.code.items():
            shares = (
                f"{kind} {tally} ({1000 * tally.reached // max(1, tally.points) / 10} %)"
                for kind, tally in tallies.items()
            )
            yield f"  {module:<14} {', '.join(shares)}"
        if any(tallies["toggles"].unreachable for tallies in self.code.values()):
            yield "Toggles leave out the words of constant tables"
        if not self.code:
            yield "For line and toggle coverage, add --sim verilator"
