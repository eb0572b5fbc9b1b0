"""Finds kernels for the functional points that others have missed."""

import numpy as np

from grainsort.arrays import Ints
from grainsort.program import Datapath
from grainsort.program.scaling import CODE_MAX, CODE_MIN, RANGE_BITS
from grainsort.sim.coverage.points import Goal, mark_reached, probed
from grainsort.sim.coverage.sums import solve

_MOST_ROWS = 3000
_MOST_SEARCHED, _ROUNDS, _TRIES = 256, 100, 4096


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
    """Each point takes the row that comes nearest to it, and climbs from there."""
    points = [(goal, k) for goal in goals for k in np.flatnonzero(goal.missing)][:_MOST_SEARCHED]
    found = []
    for _ in range(_ROUNDS):
        if not points:
            break
        probes, nearest = probed(datapath, codes), {}
        for goal, k in points:
            values = probes[goal.probe][:, goal.element]
            distances = np.maximum(goal.low[k] - values, values - goal.high[k])
            if distances.min() <= 0:
                found.append(codes[distances.argmin()])
            else:
                nearest[goal, k] = codes[distances.argmin()]
        if points := list(nearest):
            parents = np.array(list(nearest.values()))
            codes = np.vstack([_mutated(parents[np.arange(_TRIES) % len(parents)], rng), parents])
    return found


def _mutated(rows: Ints, rng: np.random.Generator) -> Ints:
    """About three codes of each row move, by any amount from a step to the whole range."""
    reach = 1 << rng.integers(1, RANGE_BITS + 1, (len(rows), 1))
    moves = rng.integers(-reach, reach + 1, rows.shape) * (
        rng.random(rows.shape) < 3 / rows.shape[1]
    )
    return (rows + moves).clip(CODE_MIN, CODE_MAX)
