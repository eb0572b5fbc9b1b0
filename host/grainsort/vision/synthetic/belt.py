"""A synthetic line-scan camera: an endless strip of kernels, a chunk of lines at a time."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from grainsort.arrays import Bytes, Ints
from grainsort.errors import InputError
from grainsort.vision.synthetic.durum import DEFAULT_SHARES, draw_lot
from grainsort.vision.synthetic.noise import backing
from grainsort.vision.synthetic.sprite import Placed, Sprite

BELT_DPI = 127.0  # 0.2 mm a pixel

_MARGIN = 2  # pixels kept free around each kernel
_COLUMNS_TRIED = 24
_FAR = 2**40


@dataclass(frozen=True)
class BeltChunk:
    """Lines from `first_line` on, and the kernels whose last line is among them.

    A kernel's `y`, `top` and `bottom` count lines from the start of the strip.
    """

    first_line: int
    rgb: Bytes
    kernels: tuple[Placed, ...]


@dataclass(frozen=True)
class _Drop:
    sprite: Sprite
    left: int
    top: int
    truth: Placed


@lru_cache(maxsize=2048)
def _profile(sprite: Sprite) -> tuple[Ints, Ints]:
    """In each column of the sprite's halo, the first row and the row after the last."""
    halo = sprite.halo(_MARGIN)
    used = halo.any(axis=0)
    first, end = halo.argmax(axis=0).astype(np.int64), halo[::-1].argmax(axis=0).astype(np.int64)
    return np.where(used, first, _FAR), np.where(used, len(halo) - end, -_FAR)


def _drops(
    rng: np.random.Generator, sprites: Iterable[Sprite], width: int, coverage: float
) -> Iterator[tuple[int, _Drop]]:
    """Each sprite's place, after a line above which neither it nor any later one starts."""
    free_from = np.zeros(width, np.int64)
    clock = 0.0
    for sprite in sprites:
        first, end = _profile(sprite)
        if len(first) > width:
            raise InputError(
                f"a kernel needs {len(first)} pixels and the belt has {width}; make the belt wider"
            )
        lefts = rng.integers(0, width - len(first) + 1, _COLUMNS_TRIED, np.intp)
        tops = (free_from[lefts[:, None] + np.arange(len(first))] - first).max(axis=1)
        tops = np.maximum(tops, int(clock))
        left, top = int(lefts[tops.argmin()]), int(tops.min())
        lane = free_from[left : left + len(first)]
        np.maximum(lane, top + end, out=lane)
        truth = sprite.placed_at(left + _MARGIN, top + _MARGIN)
        yield int(clock), _Drop(sprite, left + _MARGIN, top + _MARGIN, truth)
        # A full belt holds the feeder back, so that few kernels wait to be painted.
        clock = max(clock, top - 2 * len(sprite.mask))
        clock += rng.exponential(truth.area / (coverage * width))


def lay_belt(
    sprites: Iterable[Sprite],
    width: int,
    seed: int = 0,
    *,
    coverage: float = 0.12,
    lines: int = 256,
) -> Iterator[BeltChunk]:
    """Lay `sprites` apart on a strip, in chunks of `lines`. It ends on a line with no kernel.

    Kernels arrive at random and cover the share `coverage` of the strip, or as much as fits.
    """
    if min(width, lines) < 1 or not 0 < coverage <= 1:
        raise InputError("a belt needs a width and lines of 1 or more, and a coverage in (0, 1]")
    layout, scenery = (np.random.default_rng([seed, stream]) for stream in (1, 2))
    loop = backing(scenery, 509, width, BELT_DPI / 25.4)  # the belt comes round again
    drops = _drops(layout, sprites, width, coverage)
    waiting: list[_Drop] = []
    settled = 0
    for start in itertools.count(0, lines):
        while settled < start + lines and (arrival := next(drops, None)):
            settled = arrival[0]
            waiting.append(arrival[1])
        if not waiting:
            return
        rgb = loop[np.arange(start, start + lines) % len(loop)]
        for drop in waiting:
            drop.sprite.paint(rgb, drop.left, drop.top - start)
        ended = (drop.truth for drop in waiting if start < drop.truth.bottom <= start + lines)
        yield BeltChunk(start, rgb, tuple(sorted(ended, key=lambda k: (k.bottom, k.x))))
        waiting = [drop for drop in waiting if drop.top + len(drop.sprite.mask) >= start + lines]


def render_belt(
    count: int | None = None,
    shares: Mapping[str, float] = DEFAULT_SHARES,
    seed: int = 0,
    *,
    width: int = 512,
    dpi: float = BELT_DPI,
    coverage: float = 0.12,
    lines: int = 256,
    pool: int = 1000,
) -> Iterator[BeltChunk]:
    """A strip of `count` synthetic durum kernels, or an endless one.

    Only `pool` different kernels are drawn; they come round again in a new order.
    """
    rng = np.random.default_rng([seed, 3])
    drawn = draw_lot(rng, pool if count is None else min(count, pool), shares, dpi)
    endless = (drawn[index] for _ in itertools.count() for index in rng.permutation(len(drawn)))
    return lay_belt(itertools.islice(endless, count), width, seed, coverage=coverage, lines=lines)
