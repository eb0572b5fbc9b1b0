"""The Vivado project: a board's script, and the settings and constraints of one design."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from grainsort.errors import InputError, ToolError
from grainsort.hdl.axi import AxiStream
from grainsort.hdl.export import SHELL_MODULE
from grainsort.runtime.registers import ADDRESS_BITS, CLOCK_MHZ, DMA_BASE, SHELL_BASE
from grainsort.tools import run_tool

DEFAULT_BOARD = "pynq-z2"
_SCRIPT = "build.tcl"
_COMMAND = ("vivado", "-mode", "batch", "-source", _SCRIPT)
COMMAND_LINE = shlex.join(_COMMAND)


@dataclass(frozen=True)
class Pins:
    """A port of the top module that leaves the chip, at 3.3 V and pulled low."""

    port: str
    direction: str  # "I" or "O"
    places: tuple[str, ...]  # package pins, bit 0 first

    def constraints(self) -> list[str]:
        many = len(self.places) > 1
        return [
            f"set_property -dict {{PACKAGE_PIN {place} IOSTANDARD LVCMOS33 PULLDOWN true}} "
            f"[get_ports {{{self.port}{f'[{bit}]' * many}}}]"
            for bit, place in enumerate(self.places)
        ]


def write_project(
    folder: Path,
    board: str = DEFAULT_BOARD,
    *,
    top: str = SHELL_MODULE,
    pins: Sequence[Pins] = (),
    constraints: Sequence[str] = (),
) -> None:
    """`top`.v must join these files. It has the shell's AXI ports, and any of `pins`.

    The driver loads only a design whose top module has "grainsort" in its name.
    """
    (folder / _SCRIPT).write_text(_script_of(board))
    ports = " ".join(f"{pin.port} {pin.direction} {len(pin.places)}" for pin in pins)
    settings = {
        "top": top,
        "clock_mhz": CLOCK_MHZ,
        "stream_bits": AxiStream.members["tdata"].shape,
        "shell_base": f"0x{SHELL_BASE:08X}",
        "dma_base": f"0x{DMA_BASE:08X}",
        "span": f"0x{1 << ADDRESS_BITS:08X}",
        "pins": f"{{{ports}}}",
    }
    (folder / "settings.tcl").write_text("".join(f"set {k} {v}\n" for k, v in settings.items()))
    lines = [
        "# The PS7 constrains FCLK0, the only clock. Pins that are not named here are pulled low.",
        "set_property BITSTREAM.CONFIG.UNUSEDPIN Pulldown [current_design]",
        *(line for pin in pins for line in pin.constraints()),
        *constraints,
    ]
    (folder / "constraints.xdc").write_text("\n".join(lines) + "\n")


def _script_of(board: str) -> str:
    folders = resources.files("grainsort.boards").iterdir()
    scripts = {folder.name: folder / "vivado" / _SCRIPT for folder in folders}
    known = sorted(name for name, script in scripts.items() if script.is_file())
    if board.lower() not in known:
        raise InputError(f"there is no board {board!r}; choose {' or '.join(known)}")
    return scripts[board.lower()].read_text()


def has_vivado() -> bool:
    return shutil.which(_COMMAND[0]) is not None


def run_vivado(folder: Path) -> None:
    """Make the .bit and .hwh in a folder that `write_project` filled."""
    try:
        run_tool([shutil.which(_COMMAND[0]) or _COMMAND[0], *_COMMAND[1:]], folder, name="Vivado")
    except ToolError as error:
        raise ToolError(f"{error}\nNo bitstream was made; see {folder / 'vivado.log'}") from error
