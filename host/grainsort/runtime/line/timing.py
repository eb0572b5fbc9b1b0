"""Line period, delay and pulse: from what people measure to what the fabric counts."""

import math
from dataclasses import dataclass

from grainsort.errors import InputError
from grainsort.spec.line import bar
from grainsort.spec.line.registers import MIN_TICK, TIMELINE_TICKS, LineRegister
from grainsort.spec.registers import CLOCK_MHZ

CYCLES_PER_MS = CLOCK_MHZ * 1000
MAX_DELAY_MS = 10_000
MAX_OPEN_MS = ((1 << LineRegister.MAX_OPEN.bits) - 1) // CYCLES_PER_MS
MAX_PERIOD = (1 << LineRegister.LINE_PERIOD.bits) - 1
# From a line's start to its stamp, against from a tick to the valve's pin.
_PIN_CYCLES = 9
_LATCH_CYCLES = 33  # the same to a bar's latch, besides one frame
_OVERSPEED = 1.5  # of its usual speed, up to which the timeline keeps up with a belt


@dataclass(frozen=True)
class Timing:
    """All in clock cycles. With `trigger`, a line's time is that of its edge on the trigger pin.

    `bar_valves` is 0 where each valve has a pin. With an encoder, `count` is the time of one count
    at the belt's usual speed, and the delay and the pulse stretch as the belt slows.
    """

    period: int
    delay: int
    pulse: int
    max_open: int
    trigger: bool = False
    bar_valves: int = 0
    count: float = 0.0

    @property
    def step(self) -> int:
        """The unit of TICK and MAX_OPEN: a cycle, or a bar's frame."""
        return bar.frame_cycles(self.bar_valves) if self.bar_valves else 1

    @property
    def tick(self) -> int:
        """The finest that holds the delay and the pulse. A pulse starts within one of its time."""
        ticks = TIMELINE_TICKS >> bar.chip_bits(max(1, self.bar_valves))
        least = max(MIN_TICK, max(self.delay, self.pulse) / (ticks - 8))
        if self.count:
            return math.ceil(max(least, self.count, _OVERSPEED * max(self.step, MIN_TICK)))
        return math.ceil(least / self.step) * self.step

    @property
    def tick_steps(self) -> int:
        """The encoder gives one step for each tick."""
        return 1 if self.count else self.tick // self.step

    @property
    def delay_ticks(self) -> int:
        """A stamp is rounded down, so on average half a tick early."""
        latency = self.step + _LATCH_CYCLES if self.bar_valves else _PIN_CYCLES
        return max(0, round((self.delay - latency) / self.tick + 0.5))

    @property
    def pulse_ticks(self) -> int:
        return max(1, round(self.pulse / self.tick))

    @property
    def last_shut(self) -> int:
        """By so many cycles after a kernel's last line, its pulse is over."""
        slowness = 2 if self.count else 1
        return slowness * (self.delay + self.pulse + 4 * self.tick)


def flight_ms(distance_mm: float, speed: float, acceleration: float = 0.0) -> float:
    """The time over `distance_mm`, from `speed` in m/s at the camera, gaining m/s² on the way."""
    if not (0 < distance_mm < math.inf and 0 < speed < math.inf and 0 <= acceleration < math.inf):
        raise InputError("give a distance and a speed above 0, and an acceleration of 0 or more")
    return 2 * distance_mm / (speed + math.sqrt(speed**2 + 2 * acceleration * distance_mm / 1000))


def delay_ms(flight: float, pulse: float, lag: float) -> float:
    """The delay that centres a pulse on the kernel, for a valve that answers `lag` ms late."""
    if (delay := flight - lag - pulse / 2) <= 0:
        raise InputError(
            f"the kernel arrives after {flight:.2f} ms, too soon for this lag and pulse; "
            "move the nozzles further from the camera"
        )
    return delay
