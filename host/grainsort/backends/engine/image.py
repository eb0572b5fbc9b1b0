"""A model as the register writes that load it into the engine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from grainsort.backends.engine.schedule import Schedule
from grainsort.errors import InputError
from grainsort.program import Datapath, Gate
from grainsort.program.ellipsoids import MAX_AXES
from grainsort.program.program import MAX_SCORE_BITS
from grainsort.program.scaling import CODE_BITS
from grainsort.spec.ellipsoids import CHECK_CYCLES, centre_rows, weight_rows
from grainsort.spec.engine import layout
from grainsort.spec.engine.registers import CAPACITY, EngineRegister, capacity_of
from grainsort.spec.records import kernel_words, paired_limits

Write = tuple[int, int]  # a register's offset and its value

_HANDOVER_CYCLES = 7  # between the shell, the schedule and the writer
_TURNAROUND_CYCLES = 8  # of the gate and the writer, between two kernels


@dataclass(frozen=True)
class Cycles:
    """Exact, at the shell's stream ports, when neither of them stalls."""

    latency: int  # from a kernel's first word in to its record's last word out
    interval: int  # from one record to the next


@dataclass(frozen=True, eq=False)
class Image:
    needs: dict[EngineRegister, int]  # by capacity register
    settings: list[Write]
    pages: dict[int, list[Write]]
    cycles: Cycles

    @cached_property
    def writes(self) -> list[Write]:
        """Loads the model; the last write arms it. Repeating a write changes nothing."""
        writes = [(EngineRegister.ARM.value, 0), *self.settings]
        for page, words in self.pages.items():
            writes += [(EngineRegister.PAGE.value, page), *words]
        return [*writes, (EngineRegister.ARM.value, 1)]


def check_capacity(needs: Mapping[EngineRegister, int], has: Mapping[EngineRegister, int]) -> None:
    lacks = [
        f"{need} {CAPACITY[register][1]} where it has {has[register]}"
        for register, need in needs.items()
        if need > has[register]
    ]
    if lacks:
        raise InputError(
            f"the model does not fit the engine: it needs {', and '.join(lacks)}; "
            "train a smaller one (--features, --hidden, --bits), or use --device cpu"
        )


def fits(datapath: Datapath) -> bool:
    try:
        image_of(datapath)
    except InputError:
        return False
    return True


@lru_cache(maxsize=8)
def image_of(datapath: Datapath) -> Image:
    """Raises an InputError that says what the model needs, if it does not fit."""
    program, schedule = datapath.program, Schedule.tightest(datapath.program)
    words = kernel_words(program.n_inputs)
    needs = {
        EngineRegister.MAX_FEATURES: program.n_inputs,
        EngineRegister.MAX_STEPS: schedule.round,
        EngineRegister.MAX_LIMITS: len(schedule.limits),
        EngineRegister.MAX_ENTRIES: len(schedule.entries),
        EngineRegister.MAX_BOXES: program.n_classes * words,
        EngineRegister.MAX_BITS: schedule.operand_bits,
    }
    check_capacity(needs, capacity_of(layout.FULL))
    settings = {
        EngineRegister.NEW_HASH_LOW: datapath.digest % 2**32,
        EngineRegister.NEW_HASH_HIGH: datapath.digest >> 32,
        EngineRegister.NEW_FEATURES: program.n_inputs,
        EngineRegister.NEW_CLASSES: program.n_classes,
        EngineRegister.NEW_STEPS: schedule.round,
        EngineRegister.NEW_LAST_STEPS: schedule.length - schedule.round,
        EngineRegister.NEW_TOLERANCE: datapath.gate.tolerance,
    }
    window = EngineRegister.WINDOW.value
    pages = {
        page: [(window + 4 * row, bank.word(value, page)) for row, value in rows.items()]
        for bank, rows in _contents(schedule, datapath.gate).items()
        for page in bank.pages
        if rows
    }
    judging = max(words + CHECK_CYCLES, program.n_classes)  # the gate works beside the scores
    cycles = Cycles(
        latency=schedule.length + judging + _HANDOVER_CYCLES,
        interval=max(schedule.round, judging + _TURNAROUND_CYCLES),
    )
    return Image(needs, [(r.value, int(value)) for r, value in settings.items()], pages, cycles)


def _contents(schedule: Schedule, gate: Gate) -> dict[layout.Bank, dict[int, int]]:
    """The rows in use of each bank."""
    contents = {
        bank: {
            row: weights[lane] for row, weights in schedule.weights.items() if lane < len(weights)
        }
        for lane, bank in enumerate(layout.WEIGHTS)
    }
    boxes = np.stack(paired_limits(gate), axis=2).reshape(-1, 4).tolist()
    centres = axes = [0] * len(boxes)
    if gate.ellipsoids:
        centres, axes = centre_rows(gate.ellipsoids), weight_rows(gate.ellipsoids, MAX_AXES)
    return contents | {
        layout.BIASES: dict(enumerate(schedule.biases)),
        layout.LIMITS: {
            row: _packed(pair, MAX_SCORE_BITS) for pair, row in schedule.limits.items()
        },
        layout.TABLES: dict(enumerate(schedule.entries)),
        layout.BOXES: {row: _packed(box, CODE_BITS) for row, box in enumerate(boxes)},
        layout.CENTRES: dict(enumerate(centres)),
        layout.AXES: dict(enumerate(axes)),
        layout.STEPS: {
            k: layout.STEP_WORD.pack(**schedule.steps[k]) for k in range(schedule.round)
        },
    }


def _packed(values: Iterable[int], bits: int) -> int:
    """In two's complement, the first in the lowest bits."""
    return sum(value % (1 << bits) << k * bits for k, value in enumerate(values))
