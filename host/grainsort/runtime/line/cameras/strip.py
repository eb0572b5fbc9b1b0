"""A running camera's frames as the line's chunks."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from grainsort.errors import InputError
from grainsort.runtime.line.cameras.camera import CameraError, Frame, Opener, Survey, locked
from grainsort.runtime.line.frames import FixedAdvance, Losses, MeasuredAdvance, StripZoom
from grainsort.vision.synthetic import BeltChunk

START_SECONDS = 10.0
STALL_SECONDS, _STALL_FRAMES = 1.0, 5
_POLL_SECONDS = 0.05
_QUEUE_SECONDS, _QUEUE_FRAMES = 0.5, (4, 256)


@dataclass(frozen=True, kw_only=True)
class CapturedChunk(BeltChunk):
    captured: float  # when its first line passed the camera, on `time.monotonic`


class CameraStrip:
    """The camera starts when the first chunk is asked for, and a thread of its own reads it.

    Once it has given a frame, an empty chunk comes whenever there is nothing new, so that the
    line keeps its heartbeat and obeys.
    """

    def __init__(self, name: str, opener: Opener, seen: Survey, advance: int | None, zoom: float):
        self.name, self.survey, self.advance, self.zoom = name, seen, advance, zoom
        self.are_blocks = abs(advance or 0) == len(seen.rgb)
        self._opener, self._dropped, self._lost_at_start = opener, 0, 0
        self._joiner = (
            MeasuredAdvance(name, may_turn=False, live=True)
            if advance is None
            else FixedAdvance(name, advance)
        )
        frames = np.clip(_QUEUE_SECONDS / seen.interval, *_QUEUE_FRAMES)
        self._frames: queue.Queue[Frame | Exception] = queue.Queue(int(frames))
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, name="camera", daemon=True)

    @property
    def line_seconds(self) -> float | None:
        """From one line of the strip to the next, if the belt's speed is fixed."""
        return self.survey.interval / abs(self.advance * self.zoom) if self.advance else None

    def losses(self) -> Losses:
        lost = self._joiner.lost_rows - self._lost_at_start
        return Losses(self._dropped, round(lost * self.zoom))

    def chunks(self) -> Iterator[BeltChunk]:
        zoom, line = StripZoom(self.zoom), 0
        nothing = zoom(self.survey.rgb[:0])
        self._reader.start()
        try:
            for frame in self._arrivals():
                parts = [zoom(rows) for rows in self._joined(frame)] if frame else []
                left = sum(map(len, parts))
                if not (frame and left):
                    yield BeltChunk(line, nothing)
                    continue
                for rgb in map(np.ascontiguousarray, filter(len, parts)):
                    yield self._timed(BeltChunk(line, rgb), frame, left)
                    line, left = line + len(rgb), left - len(rgb)
        finally:
            self.close()

    def close(self) -> None:
        self._closing.set()
        if self._reader.is_alive():
            self._reader.join(STALL_SECONDS)

    def _timed(self, chunk: BeltChunk, frame: Frame, lines_left: int) -> BeltChunk:
        if frame.time is None or self.line_seconds is None:
            return chunk
        end = frame.time - self.survey.lead(self.are_blocks) + self.survey.interval
        captured = end - lines_left * self.line_seconds
        return CapturedChunk(chunk.first_line, chunk.rgb, captured=captured)

    def _joined(self, frame: Frame) -> list[np.ndarray]:
        """Blocks that were dropped before the first are filled in too: each line had its edge."""
        is_first, dropped = not self._joiner.frames, frame.dropped or 0
        try:
            parts = self._joiner.add(frame.rgb, dropped if self.are_blocks or not is_first else 0)
        except InputError as error:
            raise CameraError("camera_motion", str(error)) from error
        if is_first:
            self._lost_at_start = self._joiner.lost_rows
        else:
            self._dropped += dropped
        return parts

    def _arrivals(self) -> Iterator[Frame | None]:
        stall = max(STALL_SECONDS, _STALL_FRAMES * self.survey.interval)
        patience, since = START_SECONDS + stall, time.monotonic()
        while True:
            is_overdue = time.monotonic() > since + patience
            try:
                frame = self._frames.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if is_overdue:
                    raise CameraError(
                        "camera_stalled",
                        f"{self.name}: gave no frame for {patience:.1f} s; "
                        "check its cable, and its trigger if it has one",
                    ) from None
                if self._joiner.frames:
                    yield None
                continue
            if isinstance(frame, Exception):
                raise frame
            patience, since = stall, time.monotonic()
            yield frame

    def _read(self) -> None:
        try:
            with locked(self._opener, self.survey.controls) as camera:
                before, missing = None, 0
                while not self._closing.is_set():
                    frame = camera.read()
                    missing, before = missing + self._dropped_between(before, frame), frame
                    try:
                        self._frames.put_nowait(replace(frame, dropped=missing))
                        missing = 0
                    except queue.Full:
                        missing += 1
        except Exception as error:  # the run's thread raises it
            while not self._closing.is_set():
                with suppress(queue.Full):
                    return self._frames.put(error, timeout=_POLL_SECONDS)

    def _dropped_between(self, before: Frame | None, frame: Frame) -> int:
        if frame.dropped is not None or not before or before.time is None or frame.time is None:
            return frame.dropped or 0
        return max(0, round((frame.time - before.time) / self.survey.interval) - 1)
