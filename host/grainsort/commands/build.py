"""`build`: a model's Verilog, board project and bitstream."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from grainsort.commands import common
from grainsort.commands.declaration import Option
from grainsort.commands.line_build import LineBuildOptions
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.progress import announce
from grainsort.spec.boards import DEFAULT_BOARD, board_names, load_board
from grainsort.spec.line import bar
from grainsort.spec.line.build import LineBuild
from grainsort.spec.registers import DEFAULT_NAME

if TYPE_CHECKING:
    from grainsort.runtime import Model

_NOTED_DISAGREEMENT, _REFUSED_DISAGREEMENT = 0.05, 0.2


@dataclass(frozen=True, kw_only=True)
class BuildOptions(LineBuildOptions):
    model_file: common.ModelArgument
    output: common.FolderOutput
    core: common.CoreOption = None
    board: Annotated[str, Option(f"One of {', '.join(board_names())}.", "NAME")] = DEFAULT_BOARD
    part: Annotated[
        str | None,
        Option("Build the bare core for this chip, such as xc7a35tcpg236-1.", "CHIP"),
    ] = None
    name: Annotated[str, Option("The modules are NAME_core, NAME_axi and NAME_line.", "NAME")] = (
        DEFAULT_NAME
    )
    toolchain: Annotated[
        Literal["vivado", "open"] | None,
        Option("Also make a bitstream, which takes minutes.", default="only write the files"),
    ] = None
    clock: Annotated[
        int, Option("Unrolled core: the clock that it is pipelined for.", "MHZ", limits=(1, 500))
    ] = 100
    dsps: Annotated[
        int, Option("Unrolled core: how many weights may use a DSP.", "N", limits=(0, 10**9))
    ] = 0
    valve_pins: Annotated[
        tuple[str, ...],
        Option(
            "With --line: a package pin. Once for each valve.",
            "PIN",
            flags="--valve-pin",
            default="the board's usual pins",
        ),
    ] = ()
    allow_disagreement: Annotated[
        bool, Option("Build a model whose fixed point often gives another class than its float.")
    ] = False


def build(options: BuildOptions) -> Result[dict[str, Any]]:
    """Generate a model's Verilog, its manifest and the Vivado project.

    The open toolchain (Yosys and nextpnr) estimates area and clock, and makes a bitstream of the
    unrolled core. No bitstream from either toolchain has been run on a board yet.
    """
    from grainsort.hdl import building
    from grainsort.hdl.unrolled import Target
    from grainsort.runtime import Model
    from grainsort.runtime.bitstream import BITSTREAM, MANIFEST

    model, target = Model.load(options.model_file), Target(options.clock, options.dsps)
    common.check_outputs([options.output / MANIFEST], [options.model_file])
    warnings = _check_agreement(model, options)
    board = load_board(options.board)
    if options.part is None and options.dsps > board.capacity.dsps:
        raise InputError(f"the {board.title} has {board.capacity.dsps} DSPs; give fewer --dsps")
    line = options.line_build(options.valve_pins, len(board.pins.valves))
    shared = {
        name: getattr(options, name) for name in ("core", "board", "part", "name", "toolchain")
    }
    manifest = building.build(model, options.output, target=target, line=line, **shared)
    text = "\n".join(_describe(manifest, options.output, chosen=options.core is None))
    warnings += [
        f"the {board.title} pulls {pin} high after every boot, which opens a valve; use another pin"
        for pin in map(str.upper, options.valve_pins)
        if pin in board.pins.pulled_up_at_boot
    ]
    if manifest["made"]:
        return Result(manifest, text, manifest, warnings)
    old = options.output / BITSTREAM
    warnings += [f"{old} is from an earlier build"] * old.exists()
    return Result(manifest, text, manifest, warnings, [_next_step(options)])


def _check_agreement(model: "Model", options: BuildOptions) -> list[str]:
    """Warnings, if the hardware would give other classes than the model that was trained."""
    from grainsort.runtime.devices import FloatDevice, NumpyDevice

    if not (rows := model.training.examples).size:
        return []
    differ = int((FloatDevice(model).run(rows).best != NumpyDevice(model).run(rows).best).sum())
    cause = (
        f"{options.model_file}: in fixed point it gives another class than its float model to "
        f"{differ} of {len(rows)} training kernels; make it again with more --bits or a smaller "
        "--margin"
    )
    if differ > _REFUSED_DISAGREEMENT * len(rows) and not options.allow_disagreement:
        raise InputError(f"{cause}, or build it as it is with --allow-disagreement")
    return [cause] if differ > _NOTED_DISAGREEMENT * len(rows) else []


def _next_step(options: BuildOptions) -> str:
    from grainsort.hdl.vivado import COMMAND_LINE

    untrusted = "line's pins" if options.line else "engine's DSPs"
    reason = {
        "vivado": "Vivado is not on the PATH. ",
        "open": f"The open tools cannot be trusted with the {untrusted} and block RAM. ",
    }.get(options.toolchain or "", "")
    aim = "place and route the core" if options.part else "make the bitstream"
    return f"{reason}To {aim}, run in {options.output}: {COMMAND_LINE}"


def _describe(result: dict[str, Any], output: Path, chosen: bool) -> Iterator[str]:
    from grainsort.runtime.bitstream import UNTRIED

    pace = "clock" if result["interval_cycles"] == 1 else f"{result['interval_cycles']} cycles"
    why = ", which suits this model," * chosen
    yield (
        f"Wrote the {result['core']} core{why} to {output}: latency {result['latency_cycles']} "
        f"cycles, a kernel every {pace} (simulated)"
    )
    if line := result.get("line"):
        pins = line.get("valves") or [f"{line[port][0]} ({port})" for port in bar.PINS]
        yield f"The project holds the whole line: {LineBuild(**line['build'])}"
        if "filters" in line:
            yield "The model's learned filters are in its logic"
        yield f"The valves' pins are {', '.join(pins)}"
    if "resources" in result:
        yield (
            f"With {'the line' if line else 'its shell'}: "
            + "{luts:,} LUTs, {flip_flops:,} flip-flops, {dsps} DSPs, "
            "{block_rams:g} block RAMs; ".format(**result["resources"])
            + f"{result['fmax_mhz']:g} MHz ({result['fmax_basis']})"
        )
    if "board" not in result:
        done = "Placed and routed" if result["made"] else "The project holds"
        yield f"{done} the bare core for the {result['part']} (not yet run on that chip)"
    elif not result["made"]:
        yield f"The project is for the {load_board(result['board']).title} ({UNTRIED})"
    else:
        clock = result.get("bitstream", result)["clock_mhz"]
        yield f"Bitstream for {clock:g} MHz: {output / result['made'][0]} ({UNTRIED})"
        yield f"Copy {output} to the board, and run there: grainsort selftest --bitstream DIR"


def count_resources(
    model_file: Path, core: str | None, board: str = DEFAULT_BOARD
) -> dict[str, Any]:
    """The manifest, with the cells that the core and its AXI shell use, and that the chip has."""
    from grainsort.hdl.design import Design
    from grainsort.hdl.flow.synthesis import synthesise
    from grainsort.runtime import Model

    model = Model.load(model_file)
    design = Design.of(model.datapath, core, board=board)
    announce("Synthesising")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "top.v").write_text(design.verilog(design.top))
        used = synthesise(Path(scratch), ["top.v"], design.top)
    return {**design.manifest(model), "used": asdict(used), "chip": asdict(design.board.capacity)}
