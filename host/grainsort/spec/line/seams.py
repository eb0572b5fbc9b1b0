"""The clues, from the levels around a pixel, by which touching kernels are parted.

Where two kernels meet, the levels form a saddle: high towards both kernels, and low towards the
two wedges of backing between them. A crease or a spot is low too, but it has less backing near
it, and its kernel encloses it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

RADIUS = 5
LINES_BEHIND = RADIUS + 1  # a seam is grown by a pixel
_RAY = 1, 2, 3, 4
_DIRECTIONS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
# An eighth of each ring, as (down, across), from one direction to the next.
_WIDE_ARC, _NEAR_ARC = ((0, 5), (1, 5), (2, 5), (3, 4), (4, 4)), ((0, 3), (1, 3), (2, 2))
# A clue's part of the table's address counts how many of these steps it reaches.
STEPS = {
    "wide_saddle": (1, 2, 4, 6, 9, 13, 18),
    "near_saddle": (1, 4, 10),
    "wide_backing": (1, 3, 5, 8, 11, 14, 18),
    "near_backing": (1, 2, 3, 4, 6, 8, 10),
    "enclosure": (1, 4, 8, 12, 16, 20, 25),
    "level": (1, 6, 13),
}
SHAPE = tuple(len(steps) + 1 for steps in STEPS.values())
ENTRIES = math.prod(SHAPE)

Level = TypeVar("Level")
Offset = tuple[int, int]


class Arithmetic(Protocol[Level]):
    """What the clues are made of: numpy for the twin, and pipeline registers for the fabric."""

    def least(self, levels: Sequence[Level]) -> Level: ...

    def most(self, levels: Sequence[Level]) -> Level: ...

    def excess(self, level: Level, other: Level) -> Level:
        """`level - other`, or 0 if that is more."""

    def zeros(self, levels: Sequence[Level]) -> Level:
        """How many are 0."""


def _ring(arc: Sequence[Offset]) -> list[list[Offset]]:
    """Eight arcs in order around the centre. Neighbours share their ends."""
    arcs = [list(arc), [(across, down) for down, across in reversed(arc)]]
    for _ in range(6):
        arcs.append([(across, -down) for down, across in arcs[-2]])
    return arcs


def clues(at: Callable[[int, int], Level], do: Arithmetic[Level]) -> dict[str, Level]:
    """One for each of STEPS. `at(down, across)` is the level at that offset from the pixel."""

    def saddle(arc: Sequence[Offset]) -> Level:
        lows = [do.least([at(*point) for point in part]) for part in _ring(arc)]
        kernels = [do.least(lows[k::4]) for k in range(4)]
        wedges = [do.most(lows[k::4]) for k in range(4)]
        return do.most([do.excess(kernels[k], wedges[k - 2]) for k in range(4)])

    def backing(arc: Sequence[Offset]) -> Level:
        return do.zeros([at(*point) for part in _ring(arc) for point in part[1:]])

    rays = [do.most([at(k * down, k * across) for k in _RAY]) for down, across in _DIRECTIONS]
    return {
        "wide_saddle": saddle(_WIDE_ARC),
        "near_saddle": saddle(_NEAR_ARC),
        "wide_backing": backing(_WIDE_ARC),
        "near_backing": backing(_NEAR_ARC),
        "enclosure": do.least(rays),
        "level": at(0, 0),
    }
