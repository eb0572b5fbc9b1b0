"""Everything that `build` writes for a model."""

import json
from pathlib import Path
from typing import Any

from grainsort.backends.c.source import firmware_sources
from grainsort.errors import InputError
from grainsort.files import staged_folder
from grainsort.hdl import vivado
from grainsort.hdl.design import Design
from grainsort.hdl.flow import implement
from grainsort.hdl.packaging import packaged
from grainsort.hdl.ps7 import TOP_MODULE
from grainsort.runtime import Model
from grainsort.runtime.bitstream import BITSTREAM, MANIFEST, MODEL
from grainsort.runtime.line import check_model
from grainsort.spec.registers import Core, register_table


def build(
    model: Model, output: Path, *, toolchain: str | None = None, **choices: Any
) -> dict[str, Any]:
    """Write the Verilog and the Vivado project, run `toolchain` if any, and return the manifest.

    `choices` are those of `Design.of`: core, board, part, target, line and name. "vivado" is run
    only where it is installed. The result's `made` lists the files for the board.
    """
    if toolchain not in (None, "vivado", "open"):
        raise InputError(f"there is no toolchain {toolchain!r}; choose vivado or open")
    if line := choices.get("line"):
        check_model(model)
        choices["line"] = line.holding(model.filters)
    design = Design.of(model.datapath, **choices)
    if design.part is not None and toolchain == "open":
        raise InputError("the open tools build only for a board; use --part with Vivado")
    manifest = design.manifest(model)
    files = firmware_sources(model.datapath, model.scaling, model.features, model.score_names)
    files["registers.md"] = f"# Registers of {design.top}\n\n{register_table(design.registers)}\n"
    files |= packaged(design, model, manifest["latency_cycles"])
    with staged_folder(output) as folder:
        if design.part is None:
            vivado.write_project(folder, design.board, top=design.top, pins=design.pins)
        else:
            core = manifest["core_module"]
            vivado.write_part_project(folder, design.part, core, design.target.clock_mhz)
        if toolchain == "open":  # it cannot place pins, so a line is only estimated
            top, dsps = design.top if design.line else TOP_MODULE, design.core == Core.ENGINE
            manifest |= implement(design.verilog(top), top, design.board, folder, dsps=dsps)
        model.save(folder / MODEL)
        for name, text in {**files, MANIFEST: json.dumps(manifest, indent=2) + "\n"}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
    made = [BITSTREAM] if "bitstream" in manifest else []
    if toolchain == "vivado" and vivado.has_vivado():
        vivado.run_vivado(output)  # in place, so that its logs outlast a failure
        made = [f"{manifest['core_module']}.dcp"] if design.part else [BITSTREAM, "grainsort.hwh"]
    return {**manifest, "made": made}
