"""Everything that `build` writes for a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from grainsort.backends.c.source import firmware_sources
from grainsort.errors import InputError
from grainsort.files import staged_folder
from grainsort.hdl import vivado
from grainsort.hdl.cores import choose_core
from grainsort.hdl.engine import EngineProcessor
from grainsort.hdl.flow import implement
from grainsort.hdl.project import Hardware, manifest_of, write_sources
from grainsort.hdl.ps7 import ps7_design
from grainsort.hdl.shell import Shell
from grainsort.hdl.unrolled import DEFAULT_TARGET, Target, UnrolledProcessor
from grainsort.runtime import Model
from grainsort.runtime.bitstream import BITSTREAM, MODEL
from grainsort.spec.boards import DEFAULT_BOARD, load_board
from grainsort.spec.registers import Core, Transport


def build(
    model: Model,
    output: Path,
    *,
    core: str | None = None,
    board: str = DEFAULT_BOARD,
    toolchain: str | None = None,
    target: Target = DEFAULT_TARGET,
) -> dict[str, Any]:
    """Write the Verilog and the Vivado project, run `toolchain` if any, and return the manifest.

    "vivado" is run only where it is installed. The result's `made` lists the files for the board.
    """
    if toolchain not in (None, "vivado", "open"):
        raise InputError(f"there is no toolchain {toolchain!r}; choose vivado or open")
    unrolled = choose_core(model.datapath, core) == Core.UNROLLED
    if not unrolled and target != DEFAULT_TARGET:
        raise InputError(
            "--clock and --dsps shape the unrolled core, not the engine; leave them out"
        )
    with staged_folder(output) as folder:
        vivado.write_project(folder, load_board(board))
        hardware = Hardware.of(model.datapath, core, target)
        manifest = {**manifest_of(model, hardware), "board": board.lower()}
        if unrolled:
            manifest["target"] = asdict(target)
        if toolchain == "open":
            processor = UnrolledProcessor(model.datapath, target) if unrolled else EngineProcessor()
            top = ps7_design(Shell(processor, Transport.REGISTERS))
            manifest |= implement(
                top.verilog(), top.top, load_board(board), folder, dsps=not unrolled
            )
        write_sources(folder, hardware, manifest)
        model.save(folder / MODEL)
        for name, source in firmware_sources(
            model.datapath, model.scaling, model.features, model.classes
        ).items():
            (folder / name).write_text(source)
    made = [BITSTREAM] if "bitstream" in manifest else []
    if toolchain == "vivado" and vivado.has_vivado():
        vivado.run_vivado(output)  # in place, so that its logs outlast a failure
        made = [BITSTREAM, "grainsort.hwh"]
    return {**manifest, "made": made}
