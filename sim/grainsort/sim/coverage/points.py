"""The functional points of a datapath: values inside it that some kernel should bring about."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools, Ints
from grainsort.program import Datapath, Lookup, Narrow, Program
from grainsort.program.scaling import CODE_MAX, CODE_MIN, ONE

# A probe is the operand of the operation with that index, or one of these.
CODES, LEADS, FLAGS = "codes", "leads", "flags"
Probe = int | str
_FAR = 1 << 60
_ROWS_AT_ONCE = 10_000


@dataclass(eq=False)
class Goal:
    """Point k is reached when `element` of `probe` lies in `low[k]`..`high[k]`."""

    group: str
    names: list[str]
    probe: Probe
    element: int
    low: Ints
    high: Ints

    def __post_init__(self) -> None:
        self.reached: Bools = np.zeros(len(self.low), dtype=bool)
        self.unreachable: Bools = np.zeros(len(self.low), dtype=bool)  # by proof

    @property
    def missing(self) -> Bools:
        return ~self.reached & ~self.unreachable


def probed(datapath: Datapath, codes: Ints) -> dict[Probe, Ints]:
    """A row of each probe for each kernel. A class's lead is its score less the best other."""
    values = datapath.program.inputs_of(codes)
    probes: dict[Probe, Ints] = {CODES: codes}
    for step, operation in enumerate(datapath.program.operations):
        probes[step], values = values, operation.apply(values)
    results = datapath.judge(codes, values)
    best = values.max(axis=1, keepdims=True)
    probes[LEADS] = np.where(values == best, results.margin[:, None], values - best)
    probes[FLAGS] = np.column_stack([results.unknown, results.saturated]).astype(np.int64)
    return probes


def mark_reached(goals: list[Goal], datapath: Datapath, codes: Ints) -> None:
    for start in range(0, len(codes), _ROWS_AT_ONCE):
        probes = probed(datapath, codes[start : start + _ROWS_AT_ONCE])
        for goal in goals:
            seen = np.sort(probes[goal.probe][:, goal.element])
            goal.reached |= seen.searchsorted(goal.low) < seen.searchsorted(goal.high, "right")


def goals_of(datapath: Datapath) -> list[Goal]:
    """What the ranges of the values rule out is left out: the hardware has no logic for it."""
    program, gate = datapath.program, datapath.gate
    goals = [*_verdicts(program)]
    is_open = (gate.low == CODE_MIN).all() and (gate.high == CODE_MAX).all() and not gate.ellipsoids
    for element, flag in enumerate(["unknown", "saturated"]):
        states = {f"not {flag}": (0, 0), flag: (1, 1)}
        goals.append(_goal("flags", FLAGS, element, states, (0, int(element or not is_open))))
    for k in range(program.n_inputs):
        goals.append(_saturation(f"input {k}", CODES, k, -ONE, ONE, (CODE_MIN, CODE_MAX)))
    for step, (name, op) in enumerate(zip(program.step_names, program.operations, strict=True)):
        operand = program.bounds[step]
        if isinstance(op, Narrow):
            for k, shift in enumerate(op.shifts.tolist()):
                limits = op.low << shift, op.high + 1 << shift
                goals.append(_saturation(f"{name} out{k}", step, k, *limits, operand[k]))
        elif isinstance(op, Lookup):
            for k, source in enumerate(op.sources.tolist()):
                low, high = operand[source]
                entries = {f"{name} out{k} at {x}": (x, x) for x in range(low, high + 1)}
                goals.append(_goal("table entries", step, source, entries, (low, high)))
    return goals


def _verdicts(program: Program) -> Iterator[Goal]:
    low, high = program.bounds[-1].low, program.bounds[-1].high
    for k in range(program.n_classes):
        leads = low[k] - max(high[:k] + high[k + 1 :]), high[k] - max(low[:k] + low[k + 1 :])
        yield _goal("classes", LEADS, k, {f"class {k} wins": (1, _FAR)}, leads)
        yield _goal("ties", LEADS, k, {f"class {k} ties for the best score": (0, 0)}, leads)


def _saturation(
    name: str, probe: Probe, element: int, first: int, end: int, ends: tuple[int, int]
) -> Goal:
    sides = {f"{name} saturates low": (-_FAR, first - 1), f"{name} saturates high": (end, _FAR)}
    return _goal("saturation", probe, element, sides, ends)


def _goal(
    group: str,
    probe: Probe,
    element: int,
    windows: dict[str, tuple[int, int]],
    ends: tuple[int, int],
) -> Goal:
    cut = {name: (max(low, ends[0]), min(high, ends[1])) for name, (low, high) in windows.items()}
    kept = {name: (low, high) for name, (low, high) in cut.items() if low <= high}
    lows, highs = np.array(list(kept.values()), dtype=np.int64).reshape(-1, 2).T
    return Goal(group, list(kept), probe, element, lows, highs)
