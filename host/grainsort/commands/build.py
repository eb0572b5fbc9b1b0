"""`build`: a model's Verilog, board project and bitstream."""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option
from grainsort.errors import InputError
from grainsort.progress import announce


@dataclass(frozen=True, kw_only=True)
class BuildOptions(CommandOptions):
    model_file: common.ModelArgument
    output: common.FolderOutput
    core: common.CoreOption = None
    board: Annotated[str, Option("The board.", "NAME")] = "pynq-z2"
    toolchain: Annotated[
        Literal["vivado", "open"] | None,
        Option("Also make a bitstream, which takes minutes.", default="only write the files"),
    ] = None
    clock: Annotated[
        int, Option("Unrolled core: the clock that it is pipelined for.", "MHZ", limits=(1, 500))
    ] = 100
    dsps: Annotated[
        int, Option("Unrolled core: how many weights may use a DSP.", "N", limits=(0, 220))
    ] = 0
    line: Annotated[bool, Option("Build the whole sorting line around the core.")] = False
    valve_pins: Annotated[
        tuple[str, ...],
        Option(
            "With --line: a package pin. Once for each valve.",
            "PIN",
            flags="--valve-pin",
            default="four pins of Pmod B",
        ),
    ] = ()


def build(options: BuildOptions) -> dict[str, Any]:
    """Generate a model's Verilog, its manifest and the Vivado project.

    The open toolchain (Yosys and nextpnr) estimates area and clock, and makes a bitstream of the
    unrolled core. No bitstream from either toolchain has been run on a board yet.
    \f
    Returns the manifest.
    """
    from grainsort.hdl import building
    from grainsort.hdl.line.project import build_line
    from grainsort.hdl.unrolled import Target
    from grainsort.runtime import Model
    from grainsort.runtime.bitstream import MANIFEST

    model, target = Model.load(options.model_file), Target(options.clock, options.dsps)
    common.check_outputs([options.output / MANIFEST], [options.model_file])
    if options.valve_pins and not options.line:
        raise InputError("--valve-pin needs --line")
    if options.line and target != Target():
        raise InputError("the line runs at 100 MHz with no DSPs; leave out --clock and --dsps")
    shared = {name: getattr(options, name) for name in ("core", "board", "toolchain")}
    if options.line:
        return build_line(model, options.output, valve_pins=options.valve_pins, **shared)
    return building.build(model, options.output, target=target, **shared)


def count_resources(model_file: Path, core: str | None) -> dict[str, Any]:
    """The manifest, with the cells that the core and its AXI shell use, and that the chip has."""
    from grainsort.hdl.flow.synthesis import synthesise
    from grainsort.hdl.project import Hardware, manifest_of, write_sources
    from grainsort.runtime import Model
    from grainsort.spec.boards import load_board

    model = Model.load(model_file)
    hardware = Hardware.of(model.datapath, core)
    manifest = manifest_of(model, hardware)
    announce("Synthesising")
    with tempfile.TemporaryDirectory() as scratch:
        write_sources(Path(scratch), hardware, manifest)
        top = manifest["shell_module"]
        used = synthesise(Path(scratch), [f"{top}.v"], top)
    chip = asdict(load_board().capacity)
    return {**manifest, "used": asdict(used), "chip": chip}
