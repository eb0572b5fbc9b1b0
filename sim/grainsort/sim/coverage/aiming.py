"""Finds kernels for the functional points that others have missed."""

import numpy as np

from grainsort.arrays import Ints
from grainsort.program import Datapath
from grainsort.program.scaling import CODE_MAX, CODE_MIN, RANGE_BITS
from grainsort.sim.coverage.points import Goal, Probe, mark_reached, probed
from grainsort.sim.coverage.sums import solve

_MOST_ROWS = 3000
_CLIMBERS, _ROUNDS, _TRIES = 256, 150, 16


def aimed(goals: list[Goal], datapath: Datapath, codes: Ints, seed: int) -> Ints:
    """`codes`, then rows for what they miss. `goals` is marked with what all of them reach."""
    rng, rows = np.random.default_rng(seed), list[Ints]()
    mark_reached(goals, datapath, codes)
    for goal in goals:
        wanted = len(rows) < _MOST_ROWS and goal.missing.any()
        if wanted and (found := solve(datapath.program, goal, rng)):
            mark_reached(goals, datapath, np.array(found))
            rows += found
    codes = np.vstack([codes, *rows])
    codes = np.vstack([codes, *_searched(goals, datapath, codes, rng)])
    mark_reached(goals, datapath, codes)
    return codes


def _searched(
    goals: list[Goal], datapath: Datapath, codes: Ints, rng: np.random.Generator
) -> list[Ints]:
    """Climbs towards each point from the rows nearest to it, since one row can get stuck."""
    points = [(goal, int(k)) for goal in goals for k in np.flatnonzero(goal.missing)][:_CLIMBERS]
    if not points:
        return []
    probes, share = probed(datapath, codes), _CLIMBERS // len(points)
    climbers = {
        point: codes[np.resize(_distances(point, probes).argsort(kind="stable"), share)]
        for point in points
    }
    found = []
    for _ in range(_ROUNDS):
        if not climbers:
            break
        parents = np.concatenate(list(climbers.values()))
        rows = _mutated(parents.repeat(_TRIES, axis=0), rng)
        rows[_TRIES - 1 :: _TRIES] = parents
        probes, places = probed(datapath, rows), np.arange(len(rows)).reshape(-1, share, _TRIES)
        for point, own in zip(list(climbers), places, strict=True):
            distances = _distances(point, probes)[own]
            if distances.min() <= 0:
                found.append(rows[own.flat[distances.argmin()]])
                del climbers[point]
            else:
                climbers[point] = rows[own[:, 0] + distances.argmin(axis=1)]
    return found


def _distances(point: tuple[Goal, int], probes: dict[Probe, Ints]) -> Ints:
    goal, k = point
    values = probes[goal.probe][:, goal.element]
    return np.maximum(goal.low[k] - values, values - goal.high[k])


def _mutated(rows: Ints, rng: np.random.Generator) -> Ints:
    """About three codes of each row move, by any amount from a step to the whole range."""
    reach = 1 << rng.integers(1, RANGE_BITS + 1, (len(rows), 1))
    moves = rng.integers(-reach, reach + 1, rows.shape) * (
        rng.random(rows.shape) < 3 / rows.shape[1]
    )
    return (rows + moves).clip(CODE_MIN, CODE_MAX)
