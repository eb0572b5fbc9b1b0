"""The cocotb regression for one model's hardware."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from grainsort.arrays import Ints
from grainsort.files import staged_folder
from grainsort.hdl.export import CORE_MODULE, SHELL_MODULE
from grainsort.hdl.project import Hardware
from grainsort.sim.benches.job import Job, wrong_vectors
from grainsort.sim.cocotb_run import LOG, failures, require_simulator, run_cocotb
from grainsort.spec.registers import Core

JUNIT = "results.xml"
_REGRESSIONS = {
    CORE_MODULE: "grainsort.sim.benches.core_regression",
    SHELL_MODULE: "grainsort.sim.benches.shell_regression",
}


@dataclass(frozen=True)
class Verdict:
    vectors: int
    mismatches: int  # vectors whose output was wrong or missing in any test
    tests: int
    failures: list[str]
    junit: Path
    waveforms: list[Path]


def verify(
    hardware: Hardware, codes: Ints, output: Path, *, simulator: str = "icarus", seed: int = 0
) -> Verdict:
    """Run every vector through the bare core, if unrolled, and through the shell.

    `output` gets the JUnit file and the logs, and a waveform of each design that failed.
    """
    require_simulator(simulator)
    job = Job(hardware.datapath, hardware.core, codes, hardware.latency_cycles, hardware.writes)
    tops = [CORE_MODULE] * (hardware.core == Core.UNROLLED) + [SHELL_MODULE]
    suites, wrong = ElementTree.Element("testsuites", name="grainsort"), set()
    with staged_folder(output) as kept:
        for top in tops:
            results, vectors = _run(job, top, hardware.verilog[top], kept, simulator, seed)
            suites.extend(results)
            wrong |= vectors
        ElementTree.ElementTree(suites).write(kept / JUNIT, encoding="utf-8", xml_declaration=True)
        waveforms = [output / path.name for path in sorted(kept.glob("*.wave.*"))]
    for stale in {path for top in _REGRESSIONS for path in output.glob(f"{top}.wave.*")}:
        if stale not in waveforms:
            stale.unlink()
    tests = len(suites.findall(".//testcase"))
    return Verdict(len(codes), len(wrong), tests, failures(suites), output / JUNIT, waveforms)


def _run(
    job: Job, top: str, verilog: str, kept: Path, simulator: str, seed: int
) -> tuple[ElementTree.Element, set[int]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = folder / f"{top}.v"
        source.write_text(verilog)
        job.save(folder)
        for waves in (False, True):  # recording is slow, so only a failed run is repeated with it
            results = run_cocotb(
                [source],
                top,
                _REGRESSIONS[top],
                folder,
                simulator=simulator,
                seed=seed,
                waves=waves,
            )
            if not failures(results):
                break
        shutil.copy(folder / LOG, kept / f"{top}.log")
        for waveform in [*folder.glob("*.fst"), *folder.glob("*.vcd")]:
            shutil.copy(waveform, kept / f"{top}.wave{waveform.suffix}")
        return results, wrong_vectors(folder)
