"""The separation on a simulated chute that has no end."""

from collections.abc import Collection

import numpy as np

from grainsort.runtime.line.devices import Line
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.rules import Rules
from grainsort.runtime.line.snapshot import Snapshot
from grainsort.sim.chute.jets import Jets
from grainsort.sim.chute.separation import Separation
from grainsort.vision.synthetic import BeltChunk, Placed

_EVERY_LINES = 512
_REACH = 512  # lines from a kernel, within which every object ends whose pulse can meet it


class RunningSeparation:
    """A `Watcher` whose memory does not grow. It counts afresh when the line's rules change.

    The jets follow the verdicts, as if the line were armed. `defects` are the bad kernels' labels.
    """

    def __init__(self, line: Line, defects: Collection[str]) -> None:
        self._line, self._defects = line, defects
        self._kernels: list[Placed] = []
        self._records = Records.none(line.settings.model)
        self._first_line = self._due = 0
        self._counted: tuple[Rules, Separation | None] = line.settings.rules, None

    def under(self, rules: Rules) -> Separation | None:
        """What has been counted, if that was under these rules. Any thread may ask."""
        counted_under, separation = self._counted
        return separation if counted_under == rules else None

    def __call__(self, chunk: BeltChunk | None, records: Records, snapshot: Snapshot) -> None:
        settings = self._line.settings
        end = chunk.first_line + len(chunk.rgb) if chunk else snapshot.state.lines + _REACH
        if settings.rules != self._counted[0]:
            self._counted, self._first_line = (settings.rules, None), end
        self._kernels += chunk.kernels if chunk else ()
        self._records = Records.joined([self._records, records])
        if chunk and end < self._due:
            return
        passed, self._due = end - _REACH, end + _EVERY_LINES
        done = [k for k in self._kernels if k.bottom <= passed and k.top >= self._first_line]
        if done:
            jets = Jets.scheduled(settings, self._records)
            bad = np.array([kernel.label in self._defects for kernel in done], bool)
            counted = Separation.of(jets.basis, bad, jets.thrown(settings, done))
            earlier = self.under(settings.rules)
            self._counted = settings.rules, earlier + counted if earlier else counted
        self._kernels = [kernel for kernel in self._kernels if kernel.bottom > passed]
        self._records = self._records[self._records.last_line > passed - _REACH]
