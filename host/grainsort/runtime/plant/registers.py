"""The Modbus map. The server and the manual's page both follow from these rows."""

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from grainsort.runtime.line.snapshot import Snapshot
from grainsort.spec.line.registers import MAX_CLASSES, Fault

MAP_VERSION = 1
WHOLE = 10_000  # a share of 100 %


class StateBit(enum.IntFlag):
    RUNNING = 1
    ARMED = 2
    HEALTHY = 4
    CAN_ARM = 8
    WRITABLE = 16


class HostFault(enum.IntFlag):
    CAMERA_LOST = 1
    CAMERA_STALLED = 2
    CAMERA_MOTION = 4
    WATCHDOG = 8


@dataclass(frozen=True)
class PlantStatus:
    """`now` is None until a line has been started."""

    state: StateBit
    host_faults: HostFault
    product: int
    sensitivity: int
    now: Snapshot | None


@dataclass(frozen=True)
class InputRegister:
    """`count` values of `words` registers each, with the high word first."""

    address: int
    name: str
    meaning: str
    read: Callable[[PlantStatus], float | list[float]]
    words: int = 1
    count: int = 1

    @property
    def end(self) -> int:
        return self.address + self.words * self.count


class Holding(enum.IntEnum):
    WATCHDOG = 0
    ARM = 1
    SENSITIVITY = 2
    PRODUCT = 3


HOLDING_MEANINGS = {
    Holding.WATCHDOG: "write a different value each time, more often than `--modbus-watchdog`",
    Holding.ARM: "0 disarms; a change from 0 to 1 arms, and clears the faults",
    Holding.SENSITIVITY: "in thousandths: `--confidence`, 500 to 999, or for a model of good "
    "product `--good-loss`, 1 to 300; higher ejects more",
    Holding.PRODUCT: "the product to sort; the line starts again, disarmed",
}


def _bits(flags: type[enum.IntFlag]) -> str:
    return ", ".join(f"{bit.value} `{str(bit.name).lower()}`" for bit in flags)


def _of_run(
    read: Callable[[Snapshot], float | list[float]],
) -> Callable[[PlantStatus], float | list[float]]:
    return lambda status: read(status.now) if status.now else 0


def _counter(address: int, name: str, meaning: str, attribute: str) -> InputRegister:
    return InputRegister(address, name, meaning, _of_run(attrgetter(attribute)), words=2)


def _share(
    address: int, name: str, meaning: str, count: Callable[[Snapshot], int]
) -> InputRegister:
    return InputRegister(address, name, meaning, _of_run(lambda now: _part(count(now), now.total)))


def _part(count: int, total: int) -> float:
    return WHOLE * count / max(total, 1)


def _class_counts(now: Snapshot) -> list[float]:
    return now.counts[: len(now.model.classes)].tolist()


INPUTS = (
    InputRegister(0, "map_version", f"{MAP_VERSION}", lambda status: MAP_VERSION),
    InputRegister(1, "state", _bits(StateBit), attrgetter("state")),
    InputRegister(2, "faults", _bits(Fault), _of_run(attrgetter("state.faults"))),
    InputRegister(3, "host_faults", _bits(HostFault), attrgetter("host_faults")),
    InputRegister(
        4,
        "clock",
        "the run's time in tenths of a second; it stands if the line hangs",
        _of_run(lambda now: 10 * now.seconds),
    ),
    InputRegister(
        5, "product", "the number of the product; 0 if it has none", attrgetter("product")
    ),
    InputRegister(6, "sensitivity", "the one in use", attrgetter("sensitivity")),
    InputRegister(7, "classes", "of the model", _of_run(lambda now: len(now.model.classes))),
    _counter(8, "kernels_per_s", "over the last 3 seconds", "kernels_per_s"),
    _counter(10, "pixels_per_s", "over the last 3 seconds", "pixels_per_s"),
    InputRegister(
        12,
        "light_gain",
        "corrects for the lamp; 1,000 is none",
        _of_run(lambda now: 1000 * now.state.gain),
    ),
    InputRegister(
        13,
        "ejected_share",
        "of all objects, with those at the border",
        _of_run(lambda now: _part(now.ejected, int(now.counts.sum()))),
    ),
    _share(14, "unknown_share", "of `total`", lambda now: now.counts[-3]),
    _share(15, "clump_share", "of `total`", lambda now: now.counts[-2]),
    _counter(16, "total", "objects, without those at the border", "total"),
    _counter(18, "ejected", "objects given a pulse, or that would be if armed", "ejected"),
    _counter(20, "late", "verdicts too late for their pulse", "late"),
    _counter(22, "dropped", "objects that passed unjudged", "state.dropped"),
    _counter(24, "unreported", "objects sorted but not counted", "state.unreported"),
    _counter(26, "specks", "objects too small to judge", "state.specks"),
    _counter(28, "lines", "lines of the strip", "state.lines"),
    _counter(30, "dropped_frames", "frames that never came", "losses.dropped_frames"),
    _counter(32, "lost_lines", "lines that no frame showed", "losses.lost_lines"),
    InputRegister(34, "unknown", "objects", _of_run(lambda now: now.counts[-3]), words=2),
    InputRegister(36, "clump", "objects", _of_run(lambda now: now.counts[-2]), words=2),
    InputRegister(38, "border", "objects", _of_run(lambda now: now.counts[-1]), words=2),
    InputRegister(
        64,
        "class_shares",
        "of `total`, for each class in the model's order",
        _of_run(lambda now: [_part(int(count), now.total) for count in _class_counts(now)]),
        count=MAX_CLASSES,
    ),
    InputRegister(96, "class_counts", "in the same order", _of_run(_class_counts), 2, MAX_CLASSES),
)
INPUT_WORDS = INPUTS[-1].end


def input_words(status: PlantStatus) -> list[int]:
    """Counters and the clock wrap, as a controller expects. Unused registers read 0."""
    words = [0] * INPUT_WORDS
    for register in INPUTS:
        values = register.read(status)
        own = [
            round(float(value)) >> 16 * word & 0xFFFF
            for value in (values if isinstance(values, list) else [values])
            for word in reversed(range(register.words))
        ]
        words[register.address : register.address + len(own)] = own
    return words


def map_page() -> Iterator[str]:
    """The lines of docs/reference/modbus.md."""
    yield "# The Modbus map\n"
    yield "[The plant](../guides/plant.md) explains its use. Addresses count from 0, and any unit"
    yield "number is answered. All values are unsigned. One of 32 bits has its high word first."
    yield f"Counters start at 0 with each run, and wrap. A share of {WHOLE:,} is 100 %, over the"
    yield "whole run. Unused addresses read 0.\n"
    yield "`python -m grainsort.runtime.plant.registers` prints this page.\n"
    yield "## Input registers (function 4)"
    yield "| address | name | bits | meaning |\n|---|---|---|---|"
    for each in INPUTS:
        bits = f"{each.count} x " * (each.count > 1) + str(16 * each.words)
        yield f"| {each.address} | `{each.name}` | {bits} | {each.meaning} |"
    yield "\n## Holding registers (functions 3, 6 and 16)"
    yield "They read as they were last written. In the last two, 0 changes nothing.\n"
    yield "| address | name | meaning |\n|---|---|---|"
    for holding, meaning in HOLDING_MEANINGS.items():
        yield f"| {holding.value} | `{holding.name.lower()}` | {meaning} |"


if __name__ == "__main__":
    print(*map_page(), sep="\n")
