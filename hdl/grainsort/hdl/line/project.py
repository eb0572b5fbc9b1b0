"""Everything that `build --line` writes."""

from pathlib import Path
from typing import Any

from grainsort.errors import InputError
from grainsort.files import staged_folder
from grainsort.hdl import vivado
from grainsort.hdl.flow import implement
from grainsort.hdl.line.export import LINE_MODULE, line_design
from grainsort.hdl.project import Hardware, manifest_of, write_sources
from grainsort.runtime import Model
from grainsort.runtime.bitstream import BITSTREAM, MODEL
from grainsort.runtime.line import check_model
from grainsort.spec.boards import DEFAULT_BOARD, load_board
from grainsort.spec.line.registers import MAX_VALVES
from grainsort.spec.registers import Core


def build_line(
    model: Model,
    output: Path,
    *,
    core: str | None = None,
    board: str = DEFAULT_BOARD,
    toolchain: str | None = None,
    valve_pins: tuple[str, ...] = (),
) -> dict[str, Any]:
    """As `building.build`, with a valve on each of `valve_pins`. The open tools only estimate."""
    check_model(model)
    if len(valve_pins) > MAX_VALVES:
        raise InputError(f"a line has up to {MAX_VALVES} valves; give fewer --valve-pin")
    with staged_folder(output) as folder:
        pins = vivado.line_pins(load_board(board), valve_pins)
        vivado.write_project(folder, load_board(board), top=LINE_MODULE, pins=pins)
        hardware = Hardware.of(model.datapath, core)
        manifest = {**manifest_of(model, hardware), "board": board.lower()}
        verilog = line_design(model.datapath, manifest["core"], len(pins[0].places)).verilog()
        (folder / f"{LINE_MODULE}.v").write_text(verilog)
        manifest["line"] = {"module": LINE_MODULE, **{pin.port: pin.places for pin in pins}}
        if toolchain == "open":
            manifest |= implement(
                verilog, LINE_MODULE, load_board(board), folder, dsps=hardware.core == Core.ENGINE
            )
        write_sources(folder, hardware, manifest)
        model.save(folder / MODEL)
    if toolchain == "vivado" and vivado.has_vivado():
        vivado.run_vivado(output)
        return {**manifest, "made": [BITSTREAM, "grainsort.hwh"]}
    return {**manifest, "made": []}
