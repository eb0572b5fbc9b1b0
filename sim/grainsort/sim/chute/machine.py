"""The rest of a simulated sorter: it knows where each kernel really is, and has air jets."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from grainsort.arrays import Bools
from grainsort.runtime.line.devices import Line
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.rules import Rules
from grainsort.runtime.line.snapshot import Snapshot
from grainsort.runtime.line.timing import CYCLES_PER_MS
from grainsort.sim.chute.jets import Jets, flight_lines
from grainsort.sim.chute.pairing import Pairing
from grainsort.sim.chute.separation import Separation
from grainsort.sim.trace import LINE_START
from grainsort.vision.synthetic import BeltChunk, Placed


class Machine:
    """A `Watcher` that keeps a run's truth and records, but no pixels. Ask it once the run ends.

    The nozzles stand where a kernel is in the middle of its pulse. A jet throws out every kernel
    whose box's middle half it meets, good or bad. On the virtual board, the jets follow the RTL's
    pins. `defects` are the labels of the bad kernels; by default, the classes that are rejected.
    """

    def __init__(self, line: Line, defects: Collection[str] | None = None) -> None:
        self.settings = settings = line.settings
        self.flight = flight_lines(settings)
        self.kernels: list[Placed] = []
        self._defects, self._records = defects, [Records.none(settings.model)]
        self._board = getattr(line, "board", None)  # the twin has none
        if self._board:
            self._board.watch(settings.width)

    def __call__(self, chunk: BeltChunk | None, records: Records, snapshot: Snapshot) -> None:
        if len(records):
            self._records.append(records)
        if chunk:
            self.kernels += chunk.kernels
            return
        self.records, self.lines = Records.joined(self._records), snapshot.state.lines
        self._records.clear()
        cycles = self.lines * self.settings.timing.period
        if self._board:
            trace = self._board.trace()
            self.jets, starts = Jets.traced(self.settings, trace), trace.rises(LINE_START)
            cycles = int(starts[-1] - starts[0]) + self.settings.timing.period
        else:
            self.jets = Jets.scheduled(self.settings, self.records)
        self.seconds = cycles / (1000 * CYCLES_PER_MS)  # simulated

    @cached_property
    def bad(self) -> Bools:
        rejected = {self.settings.model.classes[index] for index in self.settings.rules.reject}
        labels = rejected if self._defects is None else self._defects
        return np.array([kernel.label in labels for kernel in self.kernels], bool)

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing.of(self.kernels, self.records)

    def thrown(self, jets: Jets | None = None) -> Bools:
        """For each kernel, whether a jet took it."""
        return (jets or self.jets).thrown(self.settings, self.kernels)

    def separation(self) -> Separation | None:
        """With the jets, or None if it is not known which kernels are bad."""
        labels = {kernel.label for kernel in self.kernels}
        if self._defects is None and not labels <= {*self.settings.model.classes}:
            return None
        return self.with_jets()

    def with_jets(self, rules: Rules | None = None) -> Separation:
        """With other `rules`, the records are judged again, and the jets follow the schedule."""
        jets = Jets.scheduled(self.settings, self._judged(rules)) if rules else self.jets
        return Separation.of(jets.basis, self.bad, self.thrown(jets))

    def before_jets(self, rules: Rules | None = None) -> Separation:
        """As if each object could be taken out without its neighbours."""
        eject = self._judged(rules).eject if rules else self.records.eject
        return Separation.of("the verdicts", self.bad, self.pairing.ejected(eject, self.bad))

    def _judged(self, rules: Rules) -> Records:
        return self.records.judged(replace(self.settings, rules=rules))


class StripStart:
    """A `Watcher` that keeps the first `lines` of a strip, or a chunk more, to be drawn."""

    def __init__(self, lines: int) -> None:
        self._lines = lines
        self.chunks: list[BeltChunk] = []

    def __call__(self, chunk: BeltChunk | None, records: Records, snapshot: Snapshot) -> None:
        if chunk and chunk.first_line < self._lines:
            self.chunks.append(chunk)
