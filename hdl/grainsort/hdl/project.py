"""A model's hardware as Verilog, with the manifest that describes it."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Module, Value
from amaranth.back import rtlil

from grainsort.backends.engine.image import image_of
from grainsort.hdl.cores import choose_core
from grainsort.hdl.engine import EngineProcessor
from grainsort.hdl.export import CORE_MODULE, SHELL_MODULE, Design, axi_design, core_design
from grainsort.hdl.shell import Shell
from grainsort.hdl.unrolled import DEFAULT_TARGET, Target, UnrolledCore, UnrolledProcessor
from grainsort.program import Datapath
from grainsort.runtime import Model
from grainsort.runtime.bitstream import MANIFEST
from grainsort.spec.registers import CLOCK_MHZ, Core


@dataclass(frozen=True)
class Hardware:
    """Cycle counts are exact: those of the bare unrolled core, or of the engine in its shell."""

    datapath: Datapath
    core: Core
    verilog: dict[str, str]  # by top module; each file stands alone
    latency_cycles: int
    interval_cycles: int
    writes: tuple[tuple[int, int], ...] = ()  # register writes that load the model

    @classmethod
    def of(
        cls, datapath: Datapath, core: str | None = None, target: Target = DEFAULT_TARGET
    ) -> "Hardware":
        """`target` shapes the unrolled core only."""
        if choose_core(datapath, core) == Core.ENGINE:
            image = image_of(datapath)
            cycles = image.cycles.latency, image.cycles.interval
            return cls(datapath, Core.ENGINE, dict(_engine_verilog()), *cycles, tuple(image.writes))
        bare = UnrolledCore(datapath.program, target)
        designs = core_design(bare), axi_design(Shell(UnrolledProcessor(datapath, target)))
        verilog = {design.top: design.verilog() for design in designs}
        return cls(datapath, Core.UNROLLED, verilog, bare.latency, 1)


@cache
def _engine_verilog() -> dict[str, str]:
    """The same for every model."""
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.engine = engine = EngineProcessor()
    ports = [("clk", sync.clk, None), ("rst", sync.rst, None)]
    for path, _, port in engine.signature.flatten(engine):
        ports.append(("_".join(path), Value.cast(port), None))
    bare = Design(CORE_MODULE, rtlil.convert(m, name=CORE_MODULE, ports=ports, emit_src=False))
    return {design.top: design.verilog() for design in (bare, axi_design(Shell(EngineProcessor())))}


def manifest_of(model: Model, hardware: Hardware) -> dict[str, Any]:
    program = model.datapath.program
    return {
        "generator": f"grainsort {metadata.version('grainsort')}",
        "model_hash": model.identity,
        "model": model.training.description,
        "core": hardware.core.name.lower(),
        "latency_cycles": hardware.latency_cycles,
        "interval_cycles": hardware.interval_cycles,
        "basis": "simulated",  # `verify` holds the RTL to these cycle counts
        "clock_mhz": CLOCK_MHZ,
        "core_module": CORE_MODULE,
        "shell_module": SHELL_MODULE,
        "classes": list(model.classes),
        "features": list(model.features),
        "feature_centre": model.scaling.centre.tolist(),
        "feature_reach": model.scaling.reach.tolist(),
        "input_bits": program.input_bits.tolist(),
        "score_bits": program.bounds[-1].bits,
    }


def write_sources(folder: Path, hardware: Hardware, manifest: dict[str, Any]) -> None:
    for top, verilog in hardware.verilog.items():
        (folder / f"{top}.v").write_text(verilog)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
