"""The cocotb regression for one model's hardware."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from grainsort.arrays import Ints
from grainsort.backends.engine.image import image_of
from grainsort.files import staged_folder
from grainsort.hdl.design import Design
from grainsort.runtime import Model
from grainsort.runtime.bitstream import MODEL
from grainsort.sim.benches.events import EVENTS
from grainsort.sim.benches.regression import Regression, wrong_vectors
from grainsort.sim.cocotb_run import LOG, failures, require_simulator, run_cocotb
from grainsort.sim.coverage.code import COUNTS, VERILATOR_OPTIONS, PointCount, code_coverage
from grainsort.spec.registers import Core

JUNIT = "results.xml"
_REGRESSIONS = {  # by the end of the module's name
    "core": "grainsort.sim.benches.core_regression",
    "axi": "grainsort.sim.benches.shell_regression",
    "line": "grainsort.sim.benches.line_regression",
}
_CAMERA_REGRESSION = "grainsort.sim.benches.camera_regression"


@dataclass(frozen=True)
class RegressionResult:
    vectors: int
    mismatches: (
        int  # vectors, and objects on the line, whose output was wrong or missing in any test
    )
    tests: int
    failures: list[str]
    junit: Path
    waveforms: list[Path]
    events: dict[str, bool]  # whether each stall and reset happened
    code: dict[str, dict[str, PointCount]]  # by module; only under Verilator


@dataclass(frozen=True)
class _ModuleResult:
    suites: ElementTree.Element
    wrong: set[int]
    events: dict[str, bool]


def modules_tested(design: Design) -> list[str]:
    """The bare engine is tested inside its shell."""
    return design.modules[design.core == Core.ENGINE :]


def verify(
    design: Design,
    model: Model,
    codes: Ints,
    output: Path,
    *,
    verilog: Mapping[str, str] | None = None,
    latency: int | None = None,
    simulator: str = "icarus",
    seed: int = 0,
) -> RegressionResult:
    """Run every vector through the core and its shell, and a strip of pixels through any line.

    `verilog`, by module, and `latency` replace the design's own. `output` gets the JUnit file and
    the logs, and a waveform of each module that failed.
    """
    require_simulator(simulator)
    datapath, tops = model.datapath, modules_tested(design)
    writes = tuple(image_of(datapath).writes) if design.core == Core.ENGINE else ()
    latency = latency or design.cycles(datapath).latency
    line = design.line and design.line.holding(None)
    job = Regression(datapath, design.core, codes, latency, writes, line)
    sources = {
        top: verilog[top] if verilog and top in verilog else design.verilog(top) for top in tops
    }
    suites, wrong = ElementTree.Element("testsuites", name="grainsort"), set()
    events, code = dict[str, bool](), {}
    with staged_folder(output) as kept:
        for top in tops:
            result = _run(job, model, top, sources[top], kept, simulator, seed)
            suites.extend(result.suites)
            wrong |= result.wrong
            events |= {f"{top}: {name}": seen for name, seen in result.events.items()}
            if (counts := kept / f"{top}.{COUNTS}").exists():
                code[top] = code_coverage(counts.read_text(), sources[top])
        ElementTree.ElementTree(suites).write(kept / JUNIT, encoding="utf-8", xml_declaration=True)
        waveforms = [output / path.name for path in sorted(kept.glob("*.wave.*"))]
    for stale in {
        path for end in _REGRESSIONS for path in output.glob(f"{design.name}_{end}.wave.*")
    }:
        if stale not in waveforms:
            stale.unlink()
    tests = len(suites.findall(".//testcase"))
    return RegressionResult(
        len(codes), len(wrong), tests, failures(suites), output / JUNIT, waveforms, events, code
    )


def _run(
    job: Regression, model: Model, top: str, verilog: str, kept: Path, simulator: str, seed: int
) -> _ModuleResult:
    kind = top.rpartition("_")[2]
    has_camera = kind == "line" and job.line and job.line.camera
    modules = ",".join([_REGRESSIONS[kind], *[_CAMERA_REGRESSION] * bool(has_camera)])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = folder / f"{top}.v"
        source.write_text(verilog)
        job.save(folder)
        model.save(folder / MODEL)
        for waves in (False, True):  # recording is slow, so only a failed run is repeated with it
            results = run_cocotb(
                [source],
                top,
                modules,
                folder,
                simulator=simulator,
                seed=seed,
                waves=waves,
                options=VERILATOR_OPTIONS * (simulator == "verilator"),
            )
            if not failures(results):
                break
        shutil.copy(folder / LOG, kept / f"{top}.log")
        for waveform in [*folder.glob("*.fst"), *folder.glob("*.vcd")]:
            shutil.copy(waveform, kept / f"{top}.wave{waveform.suffix}")
        if (folder / COUNTS).exists():
            counts = (folder / COUNTS).read_text().replace(str(source), source.name)
            (kept / f"{top}.{COUNTS}").write_text(counts)
        events = json.loads((folder / EVENTS).read_text()) if (folder / EVENTS).exists() else {}
        return _ModuleResult(results, wrong_vectors(folder), events)
