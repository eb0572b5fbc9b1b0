"""What every line offers, and the twin that does its work on the CPU."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Bytes
from grainsort.program import Flag
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import Settings
from grainsort.spec.line.registers import Fault
from grainsort.vision.stream.features import raw_features
from grainsort.vision.stream.objects import Labeller, Objects


@dataclass(frozen=True)
class State:
    """Counts since the line was opened; `LineRegister` explains those of the same names."""

    lines: int = 0
    specks: int = 0
    dropped: int = 0
    judged: int = 0
    ejected: int = 0
    late: int = 0
    unreported: int = 0
    short_lines: int = 0
    capped: int = 0
    armed: bool = False
    healthy: bool = False
    faults: Fault = Fault(0)  # noqa: RUF009 (flags are immutable)


class Line(ABC):
    """Takes one strip, a chunk of lines at a time. It opens disarmed. Close it when done."""

    description: str

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def push(self, rgb: Bytes) -> Records:
        """Take (lines, width, 3) pixels, and return the records that have come since last time."""

    @abstractmethod
    def finish(self) -> Records:
        """End the strip, wait for its last pulse, and return the remaining records."""

    @abstractmethod
    def set_armed(self, armed: bool) -> None: ...

    @abstractmethod
    def state(self) -> State: ...

    def run(self, rgb: Bytes) -> Records:
        """The records of a whole strip."""
        return Records.joined([self.push(rgb), self.finish()])

    def close(self) -> None:  # noqa: B027 (only boards hold anything)
        """Shut the valves and release the device."""


class TwinLine(Line):
    """Gives the fabric's records bit for bit. It has no clock or valves, so it loses nothing."""

    description = "cpu: the line's twin in numpy, with no valves"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._labeller, self._state = Labeller(settings.width, settings.detection), State()

    def push(self, rgb: Bytes) -> Records:
        flat = self.settings.flat_field
        return self._judge(self._labeller.push(flat.correct(rgb) if flat else rgb))

    def finish(self) -> Records:
        return self._judge(self._labeller.flush())

    def set_armed(self, armed: bool) -> None:
        self._state = replace(self._state, armed=armed, healthy=armed)

    def state(self) -> State:
        return self._state

    def _judge(self, objects: Objects) -> Records:
        settings, state = self.settings, self._state
        sound = objects.flags != int(Flag.CLUMP)
        codes = np.zeros((len(objects), len(settings.model.features)), np.int64)
        codes[sound] = settings.scales.codes(raw_features(objects.sums[sound]))
        results = settings.model.datapath.run(codes)
        results = replace(results, flags=results.flags | objects.flags)
        eject = settings.rules.ejects(results)
        self._state = replace(
            state,
            lines=self._labeller.lines,
            specks=state.specks + objects.specks,
            judged=state.judged + len(objects),
            ejected=state.ejected + int(eject.sum()),
        )
        place = objects.last_line, objects.left, objects.right, objects.height, objects.area
        return Records(results, *place, codes, eject, np.zeros_like(eject))
