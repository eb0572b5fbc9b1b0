"""Opens the line on a device."""

from pathlib import Path

from grainsort.errors import InputError
from grainsort.runtime.line.devices import Line, TwinLine
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.pynq_board import PynqBoard, on_board
from grainsort.runtime.simulation import simulation
from grainsort.spec.line.build import LineBuild


def line_device(device: str | None) -> str:
    """The device named; by default pynq on a board and cpu elsewhere."""
    return device or ("pynq" if on_board() else "cpu")


def open_line(
    settings: Settings,
    device: str | None = None,
    core: str | None = None,
    *,
    bitstream: Path | str | None = None,
) -> Line:
    """`core` is what the virtual board holds; `bitstream` is what a real one loads."""
    match line_device(device):
        case "cpu":
            return TwinLine(settings)
        case "sim":
            return FabricLine(
                settings,
                simulation("board")(
                    settings.model.datapath, core, line=LineBuild(valves=len(settings.rules.spans))
                ),
            )
        case "pynq":
            return FabricLine(settings, PynqBoard(bitstream))
    raise InputError(f"the line cannot run on {device!r}; choose cpu, sim or pynq")
