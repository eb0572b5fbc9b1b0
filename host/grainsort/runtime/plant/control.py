"""What a plant's controller may see of the line, and do to it."""

import time
from collections.abc import Callable, Sequence

from grainsort.errors import GrainsortError
from grainsort.runtime.good_product import LEAST_LOSS, MOST_LOSS
from grainsort.runtime.line.run import Run
from grainsort.runtime.plant.registers import Holding, HostFault, PlantStatus, StateBit

_CONFIDENCES = range(500, 1000)
_GOOD_LOSSES = range(round(1000 * LEAST_LOSS), round(1000 * MOST_LOSS) + 1)


class RefusedValueError(GrainsortError):
    """A register cannot take this value."""


class NotReadyError(GrainsortError):
    """The watchdog has not been written in time, or no line runs that could obey."""


class PlantControl:
    """It outlives the runs that are attached to it. Without a `watchdog` time it is read-only.

    Controllers write their registers again in every cycle, so only a change has an effect. A
    standing 1 in `ARM` therefore never clears a fault, or arms the next run.
    """

    def __init__(self, watchdog: float | None = None, products: int = 0) -> None:
        self.watchdog, self._products = watchdog, products
        self.change_product: Callable[[int], None] = lambda number: None  # must not wait
        self.holding = [0] * len(Holding)
        self._run: Run | None = None
        self._product = 0
        self._deadline: float | None = None
        self._has_lapsed = False

    def attach(self, run: Run, product: int = 0) -> None:
        self._run, self._product = run, product

    def status(self) -> PlantStatus:
        run, faults = self._run, HostFault(HostFault.WATCHDOG * self._has_lapsed)
        state = StateBit(StateBit.WRITABLE * (self.watchdog is not None))
        if run is None:
            return PlantStatus(state, faults, 0, 0, None)
        now = run.snapshot()
        bits = {
            StateBit.RUNNING: now.running,
            StateBit.ARMED: now.state.armed,
            StateBit.HEALTHY: now.state.healthy,
            StateBit.CAN_ARM: now.running and not run.arming_error,
        }
        state |= sum(bit for bit, is_set in bits.items() if is_set)
        faults |= HostFault[now.camera_fault.upper()] if now.camera_fault else 0
        return PlantStatus(state, faults, self._product, round(1000 * run.sensitivity), now)

    def write(self, address: int, values: Sequence[int]) -> None:
        """All or nothing, except that disarming is never refused."""
        self.check_watchdog()
        written = {Holding(place): value for place, value in enumerate(values, address)}
        if written.get(Holding.ARM) == 0:
            self.holding[Holding.ARM] = 0
            if self._run:
                self._run.disarm()
        changed = {key: value for key, value in written.items() if value != self.holding[key]}
        arm, sensitivity, product = (changed.get(key) for key in list(Holding)[1:])
        if (arm or 0) > 1 or (product or 0) > self._products:
            raise RefusedValueError
        is_good_only = self._run and self._run.line.settings.model.good
        if sensitivity and sensitivity not in (_GOOD_LOSSES if is_good_only else _CONFIDENCES):
            raise RefusedValueError
        product = None if product == self._product else product
        if arm and product:
            raise RefusedValueError  # it would arm the product that is about to end
        if arm or sensitivity or product:
            state, is_watched = self.status().state, self._deadline or Holding.WATCHDOG in changed
            if not (is_watched and state & (StateBit.CAN_ARM if arm else StateBit.RUNNING)):
                raise NotReadyError
        self.holding[address : address + len(values)] = values
        if Holding.WATCHDOG in changed:
            self._deadline = time.monotonic() + (self.watchdog or 0)
        if self._run and sensitivity:
            self._run.set_sensitivity(sensitivity / 1000)
        if self._run and arm:
            self._has_lapsed = False
            self._run.arm()
        if product:
            self.change_product(product)

    def check_watchdog(self) -> None:
        """Call it often. It watches from the controller's first write to `WATCHDOG`."""
        if self._deadline and time.monotonic() > self._deadline:
            self._deadline, self._has_lapsed = None, True
            if self._run:
                self._run.disarm()
