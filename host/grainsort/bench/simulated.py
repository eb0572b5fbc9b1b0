"""FPGA rows without a board: simulated cycles, and estimates of what the board's CPU adds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grainsort.arrays import Floats
from grainsort.backends.engine.image import Cycles
from grainsort.bench import arm
from grainsort.bench.board import busy_cycles
from grainsort.bench.rows import CLASSIFIER, STREAM, WHOLE, Row, Timings
from grainsort.errors import InputError, ToolError
from grainsort.hdl.design import Design
from grainsort.program import Datapath
from grainsort.progress import track
from grainsort.runtime import Model
from grainsort.runtime.driver import Accelerator
from grainsort.runtime.links import BUFFER_WORDS
from grainsort.runtime.simulation import DEFAULT_SIMULATOR
from grainsort.runtime.words import record_words
from grainsort.sim.board import VirtualBoard
from grainsort.sim.compiled import compile_design
from grainsort.spec.records import kernel_words
from grainsort.spec.registers import CLOCK_MHZ, Core

SAMPLE = 32  # kernels after which the streams are in their steady state
_TRANSFER_CYCLES = 1_000_000  # ample for one kernel
_METHOD = (
    f"No board was used. FPGA cycles are simulated at {CLOCK_MHZ} MHz, with a memory that never "
    "stalls. '+ driver' and 'C on the ARM' are estimated from instructions counted under qemu, at "
    f"one a cycle and {arm.MHZ} MHz; Linux's work on the cache is assumed. To measure them, run "
    "bench on the board."
)


class _CountingBoard(VirtualBoard):
    """Counts accesses. A transfer ends before the first poll, so that waiting counts only once."""

    accesses = 0

    def read(self, address: int) -> int:
        self.accesses += 1
        return super().read(address)

    def write(self, address: int, value: int) -> None:
        self.accesses += 1
        super().write(address, value)
        self.pause(_TRANSFER_CYCLES)


@dataclass(frozen=True)
class Transfers:
    """How a batch goes through the driver, as the virtual board showed."""

    first_cycles: int  # of a transfer with one kernel
    interval: float  # cycles for each further one
    accesses: int  # for each transfer
    words: int  # of a kernel or of a record, whichever is longer

    @classmethod
    def observe(cls, model: Model, features: Floats, library: Path) -> "Transfers":
        board = _CountingBoard(library)
        with Accelerator(model, board) as device:
            one, some, more = (busy_cycles(device, features[:n]) for n in (1, SAMPLE, 2 * SAMPLE))
            board.accesses = 0
            device.run(features[:1])
            accesses = board.accesses
        words = max(kernel_words(len(model.features)), record_words(len(model.score_names)))
        return cls(one, (more - some) / SAMPLE, accesses, words)

    @property
    def capacity(self) -> int:
        """Kernels in the largest transfer."""
        return BUFFER_WORDS[-1] // self.words

    def count(self, batch: int) -> int:
        return -(-batch // self.capacity)

    def cycles(self, batch: int) -> float:
        return self.count(batch) * self.first_cycles + (batch - self.count(batch)) * self.interval

    def microseconds(self, datapath: Datapath, batch: int) -> float:
        """Of `device.run`. Each transfer but the first is packed while the fabric works."""
        first = min(batch, self.capacity)
        work = arm.driver_work(datapath, batch) | {"calls": self.count(batch)}
        cache = arm.cache_microseconds(min(n for n in BUFFER_WORDS if n >= first * self.words))
        host = arm.instructions(arm.DRIVER, work) / arm.MHZ + self.count(batch) * cache
        packing = arm.DRIVER["features"] * work["features"] / arm.MHZ
        fabric = self.cycles(batch) / CLOCK_MHZ
        return host + fabric - min(packing, fabric) * (batch - first) / batch


def simulated_timings(
    model: Model,
    features: Floats,
    batches: Sequence[int],
    core: str | None,
    simulator: str = DEFAULT_SIMULATOR,
) -> Timings:
    """Rows for the core named, or for each one that can hold the model."""
    found, designs = Timings(notes=[_METHOD]), []
    for name in [core] if core else [each.name.lower() for each in Core]:
        try:
            designs.append(Design.of(model.datapath, name))
        except InputError as error:
            if core:
                raise
            found.notes.append(f"No {name} rows: {str(error).partition(';')[0]}.")
    found.add(arm.arm_timings(model.datapath, batches))
    for design in track(designs, "Simulating the FPGA", len(designs)):
        found.add(_alone(design.cycles(model.datapath), design.core, batches))
        try:
            transfers = Transfers.observe(model, features, compile_design(design, simulator))
            found.add(_through_driver(model, design.core, transfers, batches))
        except ToolError as error:
            found.notes.append(
                f"No virtual board for the {design.core.name.lower()} core: {error}."
            )
    return found


def _alone(cycles: Cycles, core: Core, batches: Sequence[int]) -> Timings:
    latency, interval = cycles.latency, cycles.interval
    name = f"{core.name.lower()} alone"
    rows = [_exact(name, CLASSIFIER, n, latency + (n - 1) * interval) for n in batches]
    return Timings(rows, [f"{name}: {latency} cycles a kernel, and a new one every {interval}."])


def _through_driver(
    model: Model, core: Core, transfers: Transfers, batches: Sequence[int]
) -> Timings:
    name, time = core.name.lower(), partial(transfers.microseconds, model.datapath)
    rows = [_exact(f"{name} + DMA", STREAM, n, transfers.cycles(n)) for n in batches]
    rows += [Row(f"{name} + driver", "fpga", WHOLE, "estimated", n, time(n)) for n in batches]
    note = (
        f"{name} + DMA: {transfers.first_cycles} cycles for the first kernel and "
        f"{transfers.interval:g} for each further one; the driver makes {transfers.accesses} "
        f"register accesses for a transfer of up to {transfers.capacity:,} kernels."
    )
    return Timings(rows, [note], [arm.race(f"{name} + driver", model.datapath, time)])


def _exact(name: str, span: str, batch: int, cycles: float) -> Row:
    """Simulated cycles do not vary, so the 99th percentile is the median."""
    return Row(name, "fpga", span, "simulated", batch, cycles / CLOCK_MHZ, cycles / CLOCK_MHZ)
