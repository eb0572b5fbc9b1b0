"""A synthetic line-scan camera: an endless strip of kernels, a chunk of lines at a time."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.vision.synthetic.durum import DEFAULT_SHARES, draw_lot
from grainsort.vision.synthetic.noise import DARK_BACKING, backing
from grainsort.vision.synthetic.sprite import Placed, Sprite

BELT_DPI = 127.0  # 0.2 mm a pixel

_BLOCK = 128  # lines that are filled with kernels at a time
_SIDE, _TAIL = 2, 8  # pixels kept bare at the sides and the start, and at the end
_TRIES = 12  # places for one kernel; after that, the belt counts as full there


@dataclass(frozen=True)
class BeltChunk:
    """Lines from `first_line` on, and the kernels whose last line is among them.

    A kernel's `y`, `top` and `bottom` count lines from the start of the strip. `owners`, where it
    is known, has each pixel's `Placed.number`, and 0 on the backing.
    """

    first_line: int
    rgb: Bytes
    kernels: tuple[Placed, ...] = ()
    owners: NDArray[np.int32] | None = None

    def split(self, lines: int) -> tuple["BeltChunk", "BeltChunk"]:
        """The first `lines`, and the rest."""
        end = self.first_line + lines
        early = tuple(kernel for kernel in self.kernels if kernel.bottom <= end)
        later = tuple(kernel for kernel in self.kernels if kernel.bottom > end)
        first, rest = (None, None) if self.owners is None else np.split(self.owners, [lines])
        head = BeltChunk(self.first_line, self.rgb[:lines], early, first)
        return head, BeltChunk(end, self.rgb[lines:], later, rest)


class _Window:
    """The lines of the strip that can still take kernels, from the line `first` on."""

    def __init__(self, backing: Bytes, gap: int, rng: np.random.Generator) -> None:
        self._backing, self._gap, self._rng = backing, gap, rng
        self.first, self.rgb = 0, backing[:0]
        self.owners = np.zeros((0, backing.shape[1]), np.int32)
        self.kernels: list[Placed] = []

    def lay(self, sprite: Sprite, number: int, start: int) -> bool:
        """Drop it on the block from line `start`, and slide it off any kernel that it overlaps."""
        gap, width = self._gap, self.owners.shape[1]
        halo = (sprite.halo(gap) if gap > 0 else _core(sprite.mask, -gap)) > 0
        (rows, columns), margin = halo.shape, max(gap, 0)
        if columns + 2 * _SIDE > width:
            raise InputError(
                f"a kernel needs {columns + 2 * _SIDE} pixels and the belt has {width}; "
                "make the belt wider"
            )
        self._extend(start + 2 * _BLOCK + rows)
        lowest, rightmost = start + 2 * _BLOCK - self.first, width - columns - _SIDE
        for across, along, turn in self._rng.random((_TRIES, 3)).tolist():
            x, y = _SIDE + across * (rightmost - _SIDE), start - self.first + along * _BLOCK
            step_x, step_y = math.cos(math.tau * turn), math.sin(math.tau * turn)
            while _SIDE <= (left := round(x)) <= rightmost and _SIDE <= (top := round(y)) < lowest:
                if not self.owners[top : top + rows, left : left + columns][halo].any():
                    self._place(sprite, number, left + margin, top + margin)
                    return True
                x, y = x + step_x, y + step_y
        return False

    def _place(self, sprite: Sprite, number: int, left: int, top: int) -> None:
        rows, columns = sprite.mask.shape
        self.owners[top : top + rows, left : left + columns][sprite.mask > 0] = number
        sprite.paint(self.rgb, left, top)
        self.kernels.append(sprite.placed_at(left, self.first + top, number))

    def _extend(self, end: int) -> None:
        if end > (reached := self.first + len(self.rgb)):
            fresh = self._backing[np.arange(reached, end + _BLOCK) % len(self._backing)]
            self.rgb = np.concatenate([self.rgb, fresh])
            self.owners = np.concatenate([self.owners, np.zeros(fresh.shape[:2], np.int32)])

    def take(self, lines: int) -> BeltChunk:
        self._extend(end := self.first + lines)
        ended = sorted((k for k in self.kernels if k.bottom <= end), key=lambda k: (k.bottom, k.x))
        chunk = BeltChunk(self.first, self.rgb[:lines], tuple(ended), self.owners[:lines])
        self.kernels = [kernel for kernel in self.kernels if kernel.bottom > end]
        self.first, self.rgb, self.owners = end, self.rgb[lines:], self.owners[lines:]
        return chunk


def _core(mask: Bytes, depth: int) -> np.ndarray:
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return cv2.erode(mask, cross, iterations=depth, borderValue=(0,)) if depth else mask


def _blocks(window: _Window, sprites: Iterable[Sprite], coverage: float) -> Iterator[BeltChunk]:
    start, room = 0, coverage * _BLOCK * window.owners.shape[1]
    spare, last_line = room, 0
    for number, sprite in enumerate(sprites, start=1):
        while spare <= 0 or not window.lay(sprite, number, start):
            start, spare = start + _BLOCK, min(spare, 0) + room
            if start > _BLOCK:  # a kernel may still slide into the block before its own
                yield window.take(_BLOCK)
        spare -= window.kernels[-1].area
        last_line = max(last_line, window.kernels[-1].bottom + _TAIL)
    if last_line > window.first:
        yield window.take(last_line - window.first)


def in_chunks(blocks: Iterable[BeltChunk], lines: int) -> Iterator[BeltChunk]:
    """The same strip in chunks of `lines`; the last may be shorter."""
    held: BeltChunk | None = None
    for block in blocks:
        held = joined([held, block]) if held else block
        while len(held.rgb) >= lines:
            chunk, held = _cut(held, lines)
            yield chunk
    if held and len(held.rgb):
        yield held


def joined(chunks: Iterable[BeltChunk]) -> BeltChunk:
    """Successive chunks as one."""
    parts = list(chunks)
    owners = [part.owners for part in parts if part.owners is not None]
    return BeltChunk(
        parts[0].first_line,
        np.concatenate([part.rgb for part in parts]),
        tuple(kernel for part in parts for kernel in part.kernels),
        np.concatenate(owners) if len(owners) == len(parts) else None,
    )


def _cut(chunk: BeltChunk, lines: int) -> tuple[BeltChunk, BeltChunk]:
    end, owners = chunk.first_line + lines, chunk.owners
    ended = sum(kernel.bottom <= end for kernel in chunk.kernels)
    above, below = (None, None) if owners is None else (owners[:lines], owners[lines:])
    return (
        BeltChunk(chunk.first_line, chunk.rgb[:lines], chunk.kernels[:ended], above),
        BeltChunk(end, chunk.rgb[lines:], chunk.kernels[ended:], below),
    )


def lay_belt(
    sprites: Iterable[Sprite],
    width: int,
    seed: int = 0,
    *,
    coverage: float = 0.12,
    lines: int = 256,
    gap: int = 0,
    colour: Sequence[int] = DARK_BACKING,
) -> Iterator[BeltChunk]:
    """Lay `sprites` on a strip of this `colour`, in chunks of `lines`. It ends on bare lines.

    Kernels fall at random and cover the share `coverage` of the strip, or as much as fits. One
    that falls on another slides off until `gap` pixels lie between them: 0 is touching.
    """
    if min(width, lines) < 1 or not 0 < coverage <= 1:
        raise InputError("a belt needs a width and lines of 1 or more, and a coverage in (0, 1]")
    layout, scenery = (np.random.default_rng([seed, stream]) for stream in (1, 2))
    loop = backing(scenery, 509, width, BELT_DPI / 25.4, colour)  # the belt comes round again
    return in_chunks(_blocks(_Window(loop, gap, layout), sprites, coverage), lines)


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
    gap: int = 0,
) -> Iterator[BeltChunk]:
    """A strip of `count` synthetic durum kernels, or an endless one.

    Only `pool` different kernels are drawn; they come round again in a new order.
    """
    rng = np.random.default_rng([seed, 3])
    drawn = draw_lot(rng, pool if count is None else min(count, pool), shares, dpi)
    endless = (drawn[index] for _ in itertools.count() for index in rng.permutation(len(drawn)))
    sprites = itertools.islice(endless, count)
    return lay_belt(sprites, width, seed, coverage=coverage, lines=lines, gap=gap)
