"""The virtual board that `--device sim` opens."""

from grainsort.program import Datapath
from grainsort.sim.board import VirtualBoard, board_for
from grainsort.sim.line.board import LineBoard, line_library
from grainsort.spec.line.build import LineBuild


def open_board(datapath: Datapath, core: str | None, line: LineBuild | None = None) -> VirtualBoard:
    if line:
        return LineBoard(line_library(datapath, core, line.valves))
    return board_for(datapath, core)
