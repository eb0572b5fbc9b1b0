"""FPGA rows that are measured, on a real board."""

from pathlib import Path

from grainsort.arrays import Floats
from grainsort.bench.rows import STREAM, Row, Timings
from grainsort.bench.timing import Method, Stopwatch
from grainsort.errors import DeviceError
from grainsort.runtime import Model
from grainsort.runtime.devices import NumpyDevice
from grainsort.runtime.driver import Accelerator
from grainsort.runtime.pynq_board import PynqBoard
from grainsort.runtime.registers import Register
from grainsort.spec.registers import Transport


def board_timings(
    model: Model, features: Floats, stopwatch: Stopwatch, bitstream: Path | None
) -> Timings:
    board = PynqBoard(bitstream)
    with Accelerator(model, board) as device:
        name, clock = device.core.name.lower(), board.clock_mhz
        found = stopwatch.measure(Method(f"{name} + driver", device.run, features, platform="fpga"))
        if device.transport != Transport.DMA:
            found.notes.append("This bitstream has no DMA: the driver moves each word itself.")
            return found
        for batch in [row.batch for row in found.rows]:
            time = busy_cycles(device, features[:batch]) / clock
            found.rows.append(Row(f"{name} + DMA", "fpga", STREAM, "measured", batch, time))
    found.notes.append(
        f"'+ DMA' is the shell's count of busy cycles at {clock:g} MHz; "
        "'+ driver' is the time of device.run. A core alone cannot be timed on a board."
    )
    return found


def busy_cycles(device: Accelerator, features: Floats) -> int:
    """Runs the kernels, checks their records, and returns the cycles that the shell worked."""
    before = device.shell[Register.BUSY_CYCLES]
    results = device.run(features)
    cycles = (device.shell[Register.BUSY_CYCLES] - before) % 2**32
    if results.differs_from(NumpyDevice(device.model).run(features)).any():
        raise DeviceError(f"{device.description}: its results differ from numpy; run selftest")
    return cycles
