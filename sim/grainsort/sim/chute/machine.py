"""Air jets for the synthetic belt, which knows where each kernel really is."""

from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Bools
from grainsort.runtime.line.devices import Line
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.snapshot import Snapshot
from grainsort.sim.chute.jets import Jets
from grainsort.vision.synthetic import BeltChunk, Placed


@dataclass(frozen=True)
class Separation:
    """Bad kernels are those whose true class is rejected. A share of nothing is None."""

    basis: str
    good: int
    bad: int
    good_ejected: int
    bad_ejected: int

    @property
    def feed_purity(self) -> float | None:
        return _share(self.good, self.good + self.bad)

    @property
    def purity(self) -> float | None:
        """Of the accepted stream."""
        good = self.good - self.good_ejected
        return _share(good, good + self.bad - self.bad_ejected)

    @property
    def good_lost(self) -> float | None:
        return _share(self.good_ejected, self.good)

    def as_json(self) -> dict[str, object]:
        shares = {name: getattr(self, name) for name in ("feed_purity", "purity", "good_lost")}
        return {**vars(self), **shares}

    def __str__(self) -> str:
        feed, purity, lost = (
            "-" if share is None else f"{100 * share:.1f} %"
            for share in (self.feed_purity, self.purity, self.good_lost)
        )
        return (
            f"Synthetic belt, jets from {self.basis}: purity {feed} in the feed and {purity} in "
            f"the accepted stream; {lost} of the good grain lost."
        )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


class Machine:
    """A `Watcher` that keeps a run's truth; `jets` is there once the run has ended.

    The nozzles stand where a kernel is in the middle of its pulse. A jet throws out every kernel
    whose middle half it meets, good or bad. On the virtual board, the jets follow the RTL's pins.
    """

    def __init__(self, line: Line) -> None:
        self.settings = settings = line.settings
        self.flight = (settings.timing.delay + settings.timing.pulse / 2) / settings.timing.period
        self.kernels: list[Placed] = []
        self._records = [Records.none(settings.model)]
        self._board = getattr(line, "board", None)  # the twin has none
        if self._board:
            self._board.watch(settings.width)

    @property
    def records(self) -> Records:
        return Records.joined(self._records)

    def __call__(self, chunk: BeltChunk | None, records: Records, snapshot: Snapshot) -> None:
        self._records.append(records)
        if chunk:
            self.kernels += chunk.kernels
        elif self._board:
            self.jets = Jets.traced(self.settings, self._board.trace())
        else:
            self.jets = Jets.scheduled(self.settings, self.records)

    def thrown(self) -> Bools:
        """For each kernel, whether a jet took it."""
        boxes = [(k.x, k.y, k.right - k.left, k.bottom - k.top) for k in self.kernels]
        x, y, columns, rows = np.reshape(boxes, (-1, 4)).T
        start, end = y + self.flight - rows / 4, y + self.flight + rows / 4
        thrown = np.zeros(len(x), bool)
        for valve, (first, last) in enumerate(self.settings.rules.spans):
            under = (x + columns / 4 >= first) & (x - columns / 4 <= last)
            thrown |= under & self.jets.blows(valve, start, end)
        return thrown

    def separation(self) -> Separation | None:
        """None if the model does not know the belt's classes."""
        classes = self.settings.model.classes
        if not {kernel.label for kernel in self.kernels} <= {*classes}:
            return None
        rejected = {classes[index] for index in self.settings.rules.reject}
        bad, thrown = np.array([k.label in rejected for k in self.kernels], bool), self.thrown()
        counts = (int(mask.sum()) for mask in (~bad, bad, thrown & ~bad, thrown & bad))
        return Separation(self.jets.basis, *counts)
