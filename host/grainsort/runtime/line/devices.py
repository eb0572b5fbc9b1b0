"""What every line offers, and the twin that does its work on the CPU."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from grainsort.arrays import Bools, Bytes
from grainsort.program import Flag
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import Settings
from grainsort.spec.line import light
from grainsort.spec.line.registers import RATE_OBJECTS, Fault
from grainsort.vision.stream.features import raw_features
from grainsort.vision.stream.finder import Finder
from grainsort.vision.stream.light import LightTracker
from grainsort.vision.stream.objects import Objects


@dataclass(frozen=True)
class State:
    """Counts since the line was opened; the registers of the same names explain them."""

    lines: int = 0
    specks: int = 0
    dropped: int = 0
    judged: int = 0
    ejected: int = 0
    late: int = 0
    unreported: int = 0
    short_lines: int = 0
    capped: int = 0
    overruns: int = 0
    lost_clocks: int = 0
    armed: bool = False
    healthy: bool = False
    faults: Fault = Fault(0)  # noqa: RUF009 (flags are immutable)
    gain: float = 1.0  # that makes up for the lamp


class Line(ABC):
    """Takes one strip, a chunk of lines at a time. It opens disarmed. Close it when done."""

    description: str

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def push(self, rgb: Bytes) -> Records:
        """Take (lines, width, 3) pixels, and return the records that have come since last time."""

    def push_at(self, rgb: Bytes, due: float) -> Records:
        """`push`, with the first line starting at `due` seconds on the device's clock.

        If that time has passed, these lines fire nothing, and count what they would eject as late.
        """
        return self.push(rgb)

    @abstractmethod
    def finish(self) -> Records:
        """End the strip, wait for its last pulse, and return the remaining records."""

    @abstractmethod
    def set_armed(self, armed: bool) -> None: ...

    def set_margin(self, margin: int) -> None:
        """From now on, a kernel whose best score leads by less is doubtful."""
        self.settings = replace(self.settings, rules=replace(self.settings.rules, margin=margin))

    @abstractmethod
    def state(self) -> State: ...

    def set_least_score(self, score: int) -> None:
        """Of a model of good product: from now on, a kernel that scores less is unknown."""
        self.settings = replace(
            self.settings, rules=replace(self.settings.rules, least_score=score)
        )

    def run(self, rgb: Bytes) -> Records:
        """The records of a whole strip."""
        return Records.joined([self.push(rgb), self.finish()])

    def check_fits(self, settings: Settings) -> None:  # noqa: B027 (the twin takes any)
        """Refuse settings that this line's bitstream cannot run. It changes nothing."""

    def close(self) -> None:  # noqa: B027 (only boards hold anything)
        """Shut the valves and release the device."""


class TwinLine(Line):
    """Gives the fabric's records bit for bit. It has no clock or valves, so it loses nothing."""

    description = "cpu: the line's twin in numpy, with no valves"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        detection = replace(settings.detection, smallest=settings.least_judged)
        self._finder = Finder(settings.width, detection, settings.columns, settings.model.filters)
        self._light, self._state = LightTracker(), State()
        self._unrated = np.zeros(0, bool)

    def push(self, rgb: Bytes) -> Records:
        flat, parts = self.settings.flat_field, [Records.none(self.settings.model)]
        self._state = replace(self._state, lines=self._state.lines + len(rgb))
        while len(rgb):  # the gain of later lines depends on these verdicts
            part, rgb = np.split(rgb, [self._light.lines_left])
            part = self._light.corrected(flat.correct(part) if flat else part)
            parts.append(self._judge(self._finder.push(part)))
        return Records.joined(parts)

    def finish(self) -> Records:
        return self._judge(self._finder.flush())

    def set_armed(self, armed: bool) -> None:
        faults = Fault(0) if armed else self._state.faults
        self._state = replace(self._state, armed=armed, healthy=armed, faults=faults)

    def state(self) -> State:
        return self._state

    def _judge(self, objects: Objects) -> Records:
        settings, state = self.settings, self._state
        sound, chip = objects.flags != int(Flag.CLUMP), objects.area < settings.detection.smallest
        codes = np.zeros((len(objects), len(settings.model.features)), np.int64)
        codes[sound] = settings.scales.codes(raw_features(objects.sums[sound], settings.aspect))
        results = settings.model.datapath.run(codes)
        results = replace(results, flags=results.flags | objects.flags)
        results, eject = settings.rules.judged(results, chip, objects.spots)
        if target := settings.light:
            known = (objects.flags == 0) & ~results.unknown
            too_dark = codes[:, target.input] < target.codes[results.best.astype(np.intp)]
            self._light.vote(objects.last_line[known], too_dark[known])
        faults = state.faults | self._faults(eject)
        self._state = replace(
            state,
            specks=state.specks + objects.specks,
            judged=state.judged + len(objects),
            ejected=state.ejected + int(eject.sum()),
            healthy=state.healthy and not faults,
            faults=faults,
            gain=self._light.gain / light.ONE,
        )
        place = objects.last_line, objects.left, objects.right, objects.height, objects.area
        return Records(results, *place, codes, eject, np.zeros_like(eject), objects.spots)

    def _faults(self, eject: Bools) -> Fault:
        eject, (least, most) = np.concatenate([self._unrated, eject]), self.settings.rules.band
        rated, self._unrated = np.split(eject, [len(eject) - len(eject) % RATE_OBJECTS])
        counts = np.count_nonzero(rated.reshape(-1, RATE_OBJECTS), axis=1)
        blocked, self._finder.labeller.blocked = self._finder.labeller.blocked, False
        return Fault(
            Fault.REJECT_RATE * bool(((counts < least) | (counts > most)).any())
            | Fault.LIGHT * self._light.at_limit
            | Fault.BLOCKED * blocked
        )
