# amaranth: UnusedElaboratable=no
"""One description of the hardware, from which everything that is built or simulated follows."""

import re
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from importlib import metadata
from typing import TYPE_CHECKING, Any

import cattrs
from amaranth.lib import wiring

from grainsort.backends.engine.image import Cycles, check_capacity, image_of
from grainsort.errors import InputError
from grainsort.hdl import export, vivado
from grainsort.hdl.cores import choose_core
from grainsort.hdl.engine import EngineProcessor
from grainsort.hdl.export import Netlist
from grainsort.hdl.line.shell import LineShell
from grainsort.hdl.ps7 import TOP_MODULE, ps7_design
from grainsort.hdl.shell import Shell
from grainsort.hdl.unrolled import DEFAULT_TARGET, Target, UnrolledCore, UnrolledProcessor
from grainsort.program import Datapath
from grainsort.program.serial import converter
from grainsort.runtime.registers import Register
from grainsort.spec.boards import DEFAULT_BOARD, BoardSpec, load_board
from grainsort.spec.engine import layout
from grainsort.spec.engine.registers import EngineRegister, capacity_of
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.camera import CAPTURE_PORT, CameraRegister
from grainsort.spec.line.filters import Filters
from grainsort.spec.line.registers import LINE_VERSION, LineRegister
from grainsort.spec.registers import CLOCK_MHZ, DEFAULT_NAME, Core, RegisterMap, Transport

if TYPE_CHECKING:
    from grainsort.runtime import Model

# Among the line's logic the core's wires are longer than alone, and it has cycles to spare.
_LINE_TARGET = Target(clock_mhz=150)
_NAME = re.compile(r"(?=.{1,40}$)[A-Za-z](_?[A-Za-z0-9])*")


@dataclass(frozen=True)
class Design:
    """`datapath` is the model that an unrolled core has in logic, pipelined for `target`.

    Without one, the core is the engine, which is the same for every model. With `line`, the core
    is inside a sorting line. `Design.of` chooses and checks all this for a model.
    """

    datapath: Datapath | None = None
    board: BoardSpec = field(default_factory=load_board)
    target: Target = DEFAULT_TARGET
    transport: Transport = Transport.DMA
    line: LineBuild | None = None
    part: str | None = None  # a chip on none of the boards, whose project holds the bare core
    name: str = DEFAULT_NAME  # begins the name of each module

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InputError(
                f"{self.name!r} cannot name a module; use up to 40 letters and digits, the first "
                "a letter, with single underscores between them"
            )

    @classmethod
    def of(
        cls,
        datapath: Datapath,
        core: str | None = None,
        *,
        board: str = DEFAULT_BOARD,
        target: Target = DEFAULT_TARGET,
        transport: Transport = Transport.DMA,
        line: LineBuild | None = None,
        part: str | None = None,
        name: str = DEFAULT_NAME,
    ) -> "Design":
        if part is not None and (line or board != DEFAULT_BOARD):
            raise InputError("--part builds the bare core; leave out --board and --line")
        if line and target != DEFAULT_TARGET:
            raise InputError("the line runs at 100 MHz with no DSPs; leave out --clock and --dsps")
        spec = load_board(board)
        if line and line.filters:
            if core == "engine":
                raise InputError(
                    "the engine cannot load learned filters, which are built into the logic; use "
                    "--core unrolled, or train without them: --features stream"
                )
            core = core or "unrolled"
        if choose_core(datapath, core, spec, any_chip=part is not None) == Core.UNROLLED:
            return cls(
                datapath, spec, _LINE_TARGET if line else target, transport, line, part, name
            )
        if target != DEFAULT_TARGET:
            raise InputError(
                "--clock and --dsps are for the unrolled core, not the engine; leave them out"
            )
        design = cls(None, spec, target, transport, line, part, name)
        check_capacity(image_of(datapath).needs, capacity_of(design.engine_size))
        return design

    @classmethod
    def from_manifest(
        cls, manifest: dict[str, Any], datapath: Datapath, filters: Filters | None = None
    ) -> "Design":
        """The design that `manifest` describes, for the model that it was made from."""
        line = manifest.get("line")
        if line and (version := line.get("version", 1)) != LINE_VERSION:
            raise InputError(
                f"this line was built with register map {version}, and today's is "
                f"{LINE_VERSION}; run `grainsort build --line` again"
            )
        return cls(
            datapath if Core[manifest["core"].upper()] == Core.UNROLLED else None,
            load_board(manifest.get("board", DEFAULT_BOARD)),
            cattrs.structure(manifest.get("target", {}), Target),
            line=line and converter.structure(line["build"], LineBuild).holding(filters),
            name=manifest.get("core_module", DEFAULT_NAME).removesuffix("_core"),
        )

    @property
    def core(self) -> Core:
        return Core.UNROLLED if self.datapath else Core.ENGINE

    @property
    def engine_size(self) -> layout.Size:
        return layout.ON_THE_LINE if self.line else layout.FULL

    @property
    def core_module(self) -> str:
        return f"{self.name}_core"

    @property
    def shell_module(self) -> str:
        return f"{self.name}_axi"

    @property
    def line_module(self) -> str:
        return f"{self.name}_line"

    @property
    def top(self) -> str:
        """The module that the board project and the virtual board hold."""
        return self.line_module if self.line else self.shell_module

    @property
    def modules(self) -> list[str]:
        return [self.core_module, self.shell_module] + [self.line_module] * bool(self.line)

    @property
    def interfaces(self) -> list[str]:
        """The AXI ports of the top module."""
        streams = ["s_axis", "m_axis"] * (self.transport == Transport.DMA)
        return ["s_axi", *streams, *[CAPTURE_PORT] * bool(self.line and self.line.camera)]

    @property
    def key(self) -> str:
        """Equal for designs with the same netlist, in any process."""
        held = self.datapath and self.datapath.digest
        return repr((held, self.target, self.transport, self.line, self.name))

    @property
    def pins(self) -> list[vivado.Pins]:
        return vivado.line_pins(self.board, self.line) if self.line else []

    @property
    def registers(self) -> list[RegisterMap]:
        """Those of the top module, in the order of their offsets."""
        last = Register.SCRATCH if self.line else Register.BUSY_CYCLES
        by_dma = self.transport == Transport.DMA
        registers: list[RegisterMap] = [r for r in Register if r <= last or not by_dma]
        return [
            *registers,
            *(LineRegister if self.line else ()),
            *(CameraRegister if self.line and self.line.camera else ()),
            *(() if self.datapath else EngineRegister),
        ]

    def processor(self) -> wiring.Component:
        if self.datapath:
            return UnrolledProcessor(self.datapath, self.target)
        return EngineProcessor(self.engine_size)

    def netlist(self, module: str) -> Netlist:
        """One of `modules`; or TOP_MODULE, the shell on the chip's processor with no vendor IP."""
        if module == self.core_module and self.datapath:
            return export.core_design(UnrolledCore(self.datapath.program, self.target), module)
        if module == self.core_module:
            return export.engine_design(self.processor(), module)
        if module == self.line_module and self.line:
            return export.axi_design(LineShell(self.processor(), self.line), module)
        if module == TOP_MODULE:
            return ps7_design(
                Shell(self.processor(), Transport.REGISTERS), self.board.addresses.shell
            )
        return export.axi_design(Shell(self.processor(), self.transport), module)

    def verilog(self, module: str) -> str:
        """Each module's file stands alone."""
        return _verilog(self, module)

    def cycles(self, datapath: Datapath) -> Cycles:
        """Exact: those of the bare unrolled core, or of the engine in its shell."""
        if self.core == Core.ENGINE:
            return image_of(datapath).cycles
        return Cycles(UnrolledCore(datapath.program, self.target).latency, 1)

    def manifest(self, model: "Model") -> dict[str, Any]:
        program, cycles = model.datapath.program, self.cycles(model.datapath)
        manifest: dict[str, Any] = {
            "generator": f"grainsort {metadata.version('grainsort')}",
            "model_hash": model.identity,
            "model": model.training.description,
            "core": self.core.name.lower(),
            "latency_cycles": cycles.latency,
            "interval_cycles": cycles.interval,
            "basis": "simulated",  # `verify` holds the RTL to these cycle counts
            "clock_mhz": CLOCK_MHZ,
            "core_module": self.core_module,
            "shell_module": self.shell_module,
            "classes": list(model.score_names),
            "features": list(model.features),
            "feature_centre": model.scaling.centre.tolist(),
            "feature_reach": model.scaling.reach.tolist(),
            "input_bits": program.input_bits.tolist(),
            "score_bits": program.bounds[-1].bits,
            **({"part": self.part} if self.part else {"board": self.board.name}),
        }
        if differences := model.scaling.differences:
            manifest["feature_differences"] = list(map(asdict, differences))
        if self.datapath:
            manifest["target"] = asdict(self.target)
        if self.line:
            pins = {pin.port: pin.places for pin in self.pins}
            manifest["line"] = {"module": self.line_module, "version": LINE_VERSION, **pins}
            build = asdict(self.line.holding(None))
            manifest["line"]["build"] = {key: build[key] for key in build if key != "filters"}
            if filters := self.line.filters:
                manifest["line"]["filters"] = f"{filters.digest:08x}"
        return manifest


@lru_cache(maxsize=6)
def _verilog(design: Design, module: str) -> str:
    return design.netlist(module).verilog()
