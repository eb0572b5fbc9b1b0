"""Joins frames into a strip, in which each row of the belt appears once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.runtime.line.motion import FrameProfile, Shifts
from grainsort.vision.stream.pixels import resized

_STEPS = 8  # a move of an eighth of the picture is the belt's, and no jiggle
_MOST_UNMEASURED = 8  # frames that wait for the belt's direction
_MOST_UNMEASURED_LIVE = 100  # in a row; a hand may pass before the belt starts
_FLICKER = 0.1  # of a frame's edges may change while the belt stands
_CHECKED_FRAMES = 64


class Losses(NamedTuple):
    """Frames that never came, and the lines of the strip that no other frame showed."""

    dropped_frames: int = 0
    lost_lines: int = 0


class Joiner(ABC):
    """Gives the first frame, then the rows that each later one adds, in the order of their coming.

    `lost_rows` counts rows that no frame showed. Bare belt takes their place.
    """

    def __init__(self, name: str) -> None:
        self.name, self.lost_rows, self.frames = name, 0, 0
        self._shape: tuple[int, ...] | None = None

    def add(self, rgb: Bytes, dropped: int = 0) -> list[Bytes]:
        """`dropped` frames are missing before this one."""
        if rgb.shape != (self._shape or rgb.shape):
            raise InputError(f"{self.name}: its frames change size; give frames of one size")
        self._shape, self.frames = rgb.shape, self.frames + dropped + 1
        return [rows for rows in self._add(rgb, dropped + 1) if len(rows)]

    def finish(self) -> list[Bytes]:
        return []

    @abstractmethod
    def _add(self, rgb: Bytes, periods: int) -> list[Bytes]: ...

    def _newest(self, frame: Bytes, rows: int) -> list[Bytes]:
        """`frame` has its oldest row first."""
        if (lost := rows - len(frame)) <= 0:
            return [frame[len(frame) - rows :]]
        self.lost_rows += lost
        return [*bare_belt(frame, lost), frame]


def bare_belt(rgb: Bytes, rows: int) -> list[Bytes]:
    """`rows` rows of each column's usual colour, in parts no longer than `rgb`."""
    usual = np.median(rgb[:: len(rgb) // 32 + 1], axis=0).astype(np.uint8)
    usual = cv2.medianBlur(usual[None], 2 * min(len(usual) // 8, 127) + 1)
    part = np.broadcast_to(usual, rgb.shape)
    return [part[: rows - top] for top in range(0, rows, len(rgb))]


def check_advance(advance: int | None, rows: int) -> None:
    if advance is not None and not 0 < abs(advance) <= rows:
        raise InputError(f"--advance {advance}: give 1 to {rows} rows, negative for upwards")


class FixedAdvance(Joiner):
    """The belt moves `advance` rows a frame down the picture, or up if that is negative.

    Frames that advance by their whole height are a line-scan camera's blocks, read from the top.
    """

    def __init__(self, name: str, advance: int) -> None:
        super().__init__(name)
        self._advance, self._has_begun, self._is_checked = advance, False, False
        self._before: FrameProfile | None = None

    def _add(self, rgb: Bytes, periods: int) -> list[Bytes]:
        check_advance(self._advance, len(rgb))
        rows = abs(self._advance)
        if rows < len(rgb) and not self._is_checked and self.frames <= _CHECKED_FRAMES:
            self._check_direction(FrameProfile.of(rgb))
        frame = rgb[::-1] if 0 < self._advance < len(rgb) else rgb
        rows = rows * periods if self._has_begun else len(rgb) + rows * (periods - 1)
        self._has_begun = True
        return self._newest(frame, rows)

    def _check_direction(self, lanes: FrameProfile) -> None:
        before, self._before = self._before, lanes
        if before is None:
            return
        shifts = Shifts(before, lanes, before.unchanged_in(lanes))
        play = abs(self._advance) // 4
        self._is_checked = (
            shifts.best() is not None and shifts.near(self._advance, play) is not None
        )
        if not self._is_checked and (shift := shifts.best()) and abs(shift + self._advance) <= play:
            raise InputError(
                f"{self.name}: the belt moves {'down' if shift > 0 else 'up'} the picture; "
                f"give --advance {-self._advance}"
            )


@dataclass(frozen=True)
class _Heading:
    sideways: bool
    backwards: bool  # up the picture, or to the left

    def lanes(self, rgb: Bytes) -> FrameProfile:
        """With the belt moving towards later rows."""
        lanes = FrameProfile.of(rgb, self.sideways)
        if not self.backwards:
            return lanes
        return FrameProfile(np.ascontiguousarray(lanes.grey[:, ::-1]), lanes.edges[:, ::-1])

    def oldest_first(self, rgb: Bytes) -> Bytes:
        return (rgb.swapaxes(0, 1) if self.sideways else rgb)[:: 1 if self.backwards else -1]


class MeasuredAdvance(Joiner):
    """Finds which way the belt runs, and then follows it.

    Should it slip back, no row is new until it has made that up. With `may_turn`, it may run
    sideways. A `live` camera may show anything before the belt starts, and any light.
    """

    def __init__(self, name: str, *, may_turn: bool = True, live: bool = False) -> None:
        super().__init__(name)
        self._may_turn, self._live = may_turn, live
        self._waiting: list[Bytes] = []
        self._across: list[FrameProfile] = []
        self._furthest_seen: tuple[int, bool, Bytes] | None = None
        self._heading: _Heading | None = None
        self._key_frame = self._unmeasured = 0
        self._speed = self._offset = self._position = self._furthest = 0

    def finish(self) -> list[Bytes]:
        if self._heading is None and self._furthest_seen:
            return [rows for rows in self._begin(*self._furthest_seen) if len(rows)]
        if len(self._waiting) > 1:
            raise self._no_overlap()
        return self._waiting

    def _add(self, rgb: Bytes, periods: int) -> list[Bytes]:
        return self._follow(rgb, periods) if self._heading else self._await_heading(rgb)

    def _await_heading(self, rgb: Bytes) -> list[Bytes]:
        views, moves, has_changed = (
            [FrameProfile.of(rgb), FrameProfile.of(rgb, sideways=True)],
            [],
            False,
        )
        for sideways, (key, view) in enumerate(zip(self._across, views, strict=False)):
            shifts = Shifts(key, view, key.unchanged_in(view))
            if (shift := shifts.best()) is not None:
                moves.append((shifts.share(shift), shift, bool(sideways)))
            has_changed |= not shifts.is_empty and shifts.energy > _FLICKER * np.sum(view.edges**2)
        if moves:
            _, shift, sideways = max(moves)
            if abs(shift) * _STEPS >= rgb.shape[sideways]:
                return self._begin(shift, sideways, rgb)
            if abs(shift) > (abs(self._furthest_seen[0]) if self._furthest_seen else 0):
                self._furthest_seen = shift, sideways, rgb
        elif has_changed or not self._waiting:
            self._waiting = [rgb] if self._live else [*self._waiting, rgb]
            self._across, self._key_frame, self._furthest_seen = views, self.frames, None
            self._unmeasured += 1
            if len(self._waiting) > _MOST_UNMEASURED or self._unmeasured > _MOST_UNMEASURED_LIVE:
                raise self._no_overlap()
        if not has_changed:
            self._unmeasured = 0
        return []

    def _begin(self, shift: int, sideways: bool, rgb: Bytes) -> list[Bytes]:
        if sideways and not self._may_turn:
            raise InputError(
                f"{self.name}: the belt runs sideways, but valves and references follow the "
                "picture's columns; turn the camera by 90 degrees"
            )
        self._heading = heading = _Heading(sideways, shift < 0)
        (first, *others), self._waiting = [*self._waiting, rgb], []
        self._fixed = heading.lanes([first, *others][-2]).unchanged_in(heading.lanes(rgb))
        self._key = self._last = heading.lanes(first)
        periods, parts = max(1, self.frames - self._key_frame), [heading.oldest_first(first)]
        for frame in others:
            self._speed = round(abs(shift) / periods)
            parts += self._follow(frame, periods if frame is rgb else 1)
        return parts

    def _follow(self, rgb: Bytes, periods: int) -> list[Bytes]:
        """Frames are compared with a key frame, so that parts of a row add up on a slow belt."""
        assert self._heading
        lanes, frame = self._heading.lanes(rgb), self._heading.oldest_first(rgb)
        step, expected = len(frame) // _STEPS, self._speed * periods
        offset = self._measure(lanes, expected, step)
        if offset is None and self._key is not self._last:
            self._key, self._offset = self._last, 0
            offset = self._measure(lanes, expected, step)
        if offset is None:
            if periods == 1:
                raise self._no_overlap()
            offset = max(expected, len(frame))  # dropped frames took the overlap with them
        moved, self._offset, self._last = offset - self._offset, offset, lanes
        self._position, self._speed = self._position + moved, round(moved / periods)
        if self._position < -2 * step:
            raise InputError(
                f"{self.name}: the belt turns back at frame {self.frames}; cut it there"
            )
        if abs(offset) >= step or not self._key.edges.any():
            if step <= offset < len(frame):
                self._check_light(lanes, offset)
                self._fixed = self._key.unchanged_in(lanes)
            self._key, self._offset = lanes, 0
        rows, self._furthest = self._position - self._furthest, max(self._position, self._furthest)
        return self._newest(frame, max(rows, 0))

    def _measure(self, lanes: FrameProfile, expected: int, step: int) -> int | None:
        shifts, there = Shifts(self._key, lanes, self._fixed), self._offset + expected
        if there >= lanes.edges.shape[1] - step:
            return None
        found = shifts.near(there, 2 + abs(expected) // 4)
        found = shifts.best(self._offset - 2 * step) if found is None else found
        return shifts.bare(there) if found is None else found

    def _check_light(self, lanes: FrameProfile, offset: int) -> None:
        if not self._live and not self._key.is_lit_like(lanes, offset):
            raise InputError(
                f"{self.name}: the light on the belt changes before frame {self.frames}, as under "
                "a moving shadow or automatic exposure; give a part that is evenly lit"
            )

    def _no_overlap(self) -> InputError:
        assert self._shape
        return InputError(
            f"{self.name}: frame {self.frames} does not overlap the one before, straight along the "
            "belt; slow the belt, straighten the camera, or give --advance ROWS "
            f"(--advance {self._shape[0]} for a line-scan camera's blocks)"
        )


def strip_of(
    frames: Iterable[Bytes], advance: int | None, name: str, may_turn: bool = True
) -> Iterator[Bytes]:
    """Without `advance`, the belt's movement is measured."""
    joiner = (
        MeasuredAdvance(name, may_turn=may_turn) if advance is None else FixedAdvance(name, advance)
    )
    for frame in frames:
        yield from joiner.add(frame)
    yield from joiner.finish()


class StripZoom:
    """Scales a strip part by part. Rows that make no whole scaled row wait for the next part."""

    def __init__(self, zoom: float) -> None:
        self._zoom, self._taken, self._given = zoom, 0, 0
        self._waiting: Bytes | None = None

    def __call__(self, rgb: Bytes) -> Bytes:
        if abs(self._zoom - 1) < 0.002:
            return rgb
        rgb = rgb if self._waiting is None else np.concatenate([self._waiting, rgb])
        rows = int((self._taken + len(rgb)) * self._zoom + 1e-6) - self._given
        used = round((self._given + rows) / self._zoom) - self._taken
        self._waiting, width = rgb[used:], max(1, round(rgb.shape[1] * self._zoom))
        if not (rows and used):
            return np.empty((0, width, 3), np.uint8)
        self._taken, self._given = self._taken + used, self._given + rows
        return resized(np.ascontiguousarray(rgb[:used]), width, rows)
