"""The line at work, in a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from grainsort.errors import InputError
from grainsort.program import Flag
from grainsort.runtime.line.cameras.camera import CameraError
from grainsort.runtime.line.cameras.strip import CapturedChunk
from grainsort.runtime.line.devices import Line, State
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import least_score_for, margin_for
from grainsort.runtime.line.snapshot import Snapshot, Totals
from grainsort.runtime.line.sources import Source
from grainsort.runtime.line.timing import CYCLES_PER_MS
from grainsort.vision.synthetic import BeltChunk

# Called in the run's thread with each chunk and the records that came with it. The last call has
# no chunk, and comes before the line is closed.
Watcher = Callable[[BeltChunk | None, Records, Snapshot], None]
_NAP_SECONDS = 0.05


class Run:
    """Feeds `source` to `line` until it ends, `kernels` are counted or `stop` is called.

    Every method may be called from any thread. The line starts disarmed, and is disarmed and
    closed however the run ends. `arming_error` says why it must not be armed, if so. With `paced`,
    lines go no faster than the line rate on this computer's clock, as a display wants. With a
    `latency`, a camera's lines go so many seconds after their capture.
    """

    def __init__(
        self,
        line: Line,
        source: Source,
        *,
        kernels: int | None = None,
        arming_error: str | None = None,
        paced: bool = False,
        latency: float | None = None,
        confidence: float = 0.5,
        good_loss: float | None = None,
        watchers: Sequence[Watcher] = (),
    ) -> None:
        self.line, self.source, self.arming_error = line, source, arming_error
        self.error: Exception | None = None
        self._kernels, self.watchers = kernels, list(watchers)
        self._line_seconds = paced * line.settings.timing.period / (1000 * CYCLES_PER_MS)
        self._most_lines: int | None = None
        self._latency = latency
        self._camera_error: CameraError | None = None
        self._totals = Totals(line.settings)
        self._snapshot = self._totals.snapshot(State(), running=True)
        self._requests: list[Callable[[], None]] = []
        self.confidence, self._good_loss, self.is_replaced = confidence, good_loss, False
        self.asked_rules = line.settings.rules  # the line gets them before its next chunk
        self.was_armed = False
        self._stopping, self._ended = threading.Event(), threading.Event()

    @property
    def sensitivity(self) -> float:
        """The good loss of a model of good product, and otherwise the confidence."""
        curve = self.line.settings.model.good
        return self._good_loss or curve.loss if curve else self.confidence

    def pace(self, lines_per_s: float, most_lines: int) -> None:
        """For a display: feed no faster than this, and so many lines at a time. Call it first."""
        self._line_seconds, self._most_lines = 1 / lines_per_s, most_lines

    def start(self) -> "Run":
        threading.Thread(target=self._work, name="line", daemon=True).start()
        return self

    def arm(self) -> None:
        """Let the valves open, and clear the faults, before the next chunk."""
        if self.arming_error:
            raise InputError(self.arming_error)
        self._requests.append(partial(self._set_armed, True))

    def disarm(self) -> None:
        self._requests.append(partial(self._set_armed, False))

    def set_confidence(self, confidence: float) -> None:
        """As `--confidence`, from the next chunk on."""
        margin = margin_for(self.line.settings.model, confidence)
        self._requests.append(partial(self.line.set_margin, margin))
        self.asked_rules, self.confidence = replace(self.asked_rules, margin=margin), confidence

    def set_good_loss(self, loss: float) -> None:
        """As `--good-loss`, from the next chunk on. It takes one register write."""
        score = least_score_for(self.line.settings.model, loss)
        self._requests.append(partial(self.line.set_least_score, score))
        self.asked_rules, self._good_loss = replace(self.asked_rules, least_score=score), loss

    def set_sensitivity(self, value: float) -> None:
        (self.set_good_loss if self.line.settings.model.good else self.set_confidence)(value)

    def stop(self, *, replaced: bool = False) -> None:
        """End the run after this chunk. Kernels in flight still get their pulses.

        If it is `replaced`, another run is to follow, unless this one is also plainly stopped.
        """
        self.is_replaced = replaced and (self.is_replaced or not self._stopping.is_set())
        self._stopping.set()

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the run has ended. Raises what ended it, if that was an error."""
        ended = self._ended.wait(seconds)
        if ended and self.error:
            raise self.error
        return ended

    def _work(self) -> None:
        try:
            try:
                self._feed()
            finally:
                self.line.close()
                if self.source.camera:
                    self.source.camera.close()
        except Exception as error:  # `wait` raises it in the caller's thread
            self.error = error
        finally:
            state = replace(self._snapshot.state, armed=False, healthy=False)
            self._snapshot = replace(self._snapshot, running=False, state=state)
            self._ended.set()

    def _feed(self) -> None:
        try:
            self._push_chunks()
        except CameraError as error:  # kernels in flight still get their pulses and their rows
            self.error = self._camera_error = error
        self._obey()
        self._take(None, self.line.finish())

    def _push_chunks(self) -> None:
        due = time.monotonic()
        for chunk in self._chunks():
            self._obey()
            if self._latency is not None and isinstance(chunk, CapturedChunk):
                self._take(chunk, self.line.push_at(chunk.rgb, chunk.captured + self._latency))
            else:
                self._take(chunk, self.line.push(chunk.rgb))
            due = max(due + len(chunk.rgb) * self._line_seconds, time.monotonic())
            while (left := due - time.monotonic()) > 0:
                if self._stopping.wait(min(left, _NAP_SECONDS)):
                    break
                self._obey()
                nothing = BeltChunk(chunk.first_line + len(chunk.rgb), chunk.rgb[:0], ())
                self._take(nothing, self.line.push(nothing.rgb))
            if self._stopping.is_set() or self._snapshot.total == self._kernels:
                break

    def _chunks(self) -> Iterator[BeltChunk]:
        for chunk in self.source.chunks:
            while (most := self._most_lines) and len(chunk.rgb) > most:
                first, chunk = chunk.split(most)
                yield first
            yield chunk

    def _obey(self) -> None:
        while self._requests:
            self._requests.pop(0)()

    def _set_armed(self, armed: bool) -> None:
        self.line.set_armed(armed)
        self.was_armed |= armed

    def _take(self, chunk: BeltChunk | None, records: Records) -> None:
        if self._kernels:
            counted = ~records.has(Flag.BORDER)
            earlier = self._snapshot.total + np.cumsum(counted) - counted
            records = records[earlier < self._kernels]
        state, error = self.line.state(), self._camera_error
        self._totals.add(chunk, records, armed=state.armed)
        state = replace(state, healthy=False) if error else state
        now = self._totals.snapshot(state, running=chunk is not None)
        fault = error.fault if error else None
        self._snapshot = replace(now, losses=self.source.losses(), camera_fault=fault)
        for watcher in self.watchers:
            watcher(chunk, records, self._snapshot)
