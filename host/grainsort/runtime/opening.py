"""Chooses and opens a device by name."""

from pathlib import Path

from grainsort.errors import InputError
from grainsort.runtime.board import Board
from grainsort.runtime.cpu import CpuDevice
from grainsort.runtime.devices import Device, FloatDevice
from grainsort.runtime.model import Model
from grainsort.runtime.pynq_board import PynqBoard, on_board
from grainsort.runtime.simulation import DEFAULT_SIMULATOR, simulation


def open_device(
    model: Model,
    device: str | None = None,
    core: str | None = None,
    *,
    bitstream: Path | str | None = None,
    simulator: str = DEFAULT_SIMULATOR,
) -> Device:
    """Open "float", "cpu", "sim" or "pynq"; by default pynq on a board and cpu elsewhere.

    `core` and `simulator` make the virtual board; `bitstream` is what a real one loads.
    """
    match device or ("pynq" if on_board() else "cpu"):
        case "float":
            return FloatDevice(model)
        case "cpu":
            return CpuDevice(model)
        case "sim":
            return _accelerator(model, simulation("board")(model.datapath, core, simulator))
        case "pynq":
            return _accelerator(model, PynqBoard(bitstream))
    raise InputError(f"there is no device {device!r}; choose float, cpu, sim or pynq")


def _accelerator(model: Model, board: Board) -> Device:
    from grainsort.runtime.driver import Accelerator  # slow to load, and the CPU does without it

    return Accelerator(model, board)
