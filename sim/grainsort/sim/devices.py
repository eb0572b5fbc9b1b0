"""The virtual board of a design."""

from typing import Any

from grainsort.hdl.design import Design
from grainsort.program import Datapath
from grainsort.runtime.simulation import DEFAULT_SIMULATOR
from grainsort.sim.board import VirtualBoard
from grainsort.sim.camera_board import CameraBoard
from grainsort.sim.compiled import compile_design
from grainsort.sim.line_board import LineBoard


def virtual_board(design: Design, simulator: str = DEFAULT_SIMULATOR) -> VirtualBoard:
    library, addresses = compile_design(design, simulator), design.board.addresses
    if design.line and design.line.camera:
        return CameraBoard(library, addresses, design.line)
    if design.line:
        return LineBoard(library, addresses, design.line)
    return VirtualBoard(library, addresses)


def open_board(
    datapath: Datapath, core: str | None, simulator: str = DEFAULT_SIMULATOR, **choices: Any
) -> VirtualBoard:
    """What `--device sim` opens. `choices` are those of `Design.of`."""
    return virtual_board(Design.of(datapath, core, **choices), simulator)
