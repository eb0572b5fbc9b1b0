"""Opens the line on a device."""

from pathlib import Path

from grainsort.errors import InputError
from grainsort.runtime.line.devices import Line, TwinLine
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.pynq_board import PynqBoard, on_board
from grainsort.runtime.simulation import DEFAULT_SIMULATOR, simulation


def line_device(device: str | None) -> str:
    """The device named; by default pynq on a board and cpu elsewhere."""
    return device or ("pynq" if on_board() else "cpu")


def open_line(
    settings: Settings,
    device: str | None = None,
    core: str | None = None,
    *,
    bitstream: Path | str | None = None,
    simulator: str = DEFAULT_SIMULATOR,
) -> Line:
    """`core` and `simulator` make the virtual board; `bitstream` is what a real one loads."""
    match line_device(device):
        case "cpu":
            return TwinLine(settings)
        case "sim":
            return FabricLine(
                settings,
                simulation("board")(settings.model.datapath, core, simulator, line=settings.build),
            )
        case "pynq":
            return FabricLine(settings, PynqBoard(bitstream))
    raise InputError(f"the line cannot run on {device!r}; choose cpu, sim or pynq")
