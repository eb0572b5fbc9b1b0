"""Runs a module of cocotb tests against Verilog."""

import contextlib
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner

from grainsort.errors import ToolError

LOG = "simulation.log"
_OLDEST_VERILATOR = 5.036
_PROGRAMS = {
    "icarus": ("iverilog", "install Icarus Verilog (Debian and Ubuntu: apt install iverilog)"),
    "verilator": (
        "verilator",
        f"install Verilator {_OLDEST_VERILATOR} or later (conda-forge has it)",
    ),
}
# Verilator's model runs briefly, so its C++ is compiled for a short build, not for speed.
_BUILD_ARGUMENTS = {
    "icarus": [],
    "verilator": ["-Wno-fatal", "-Wno-lint", "-Wno-style", "-CFLAGS", "-O0"],
}


def require_simulator(simulator: str) -> None:
    program, cure = _PROGRAMS[simulator]
    if shutil.which(program) is None:
        raise ToolError(f"{program} is not on the PATH; {cure}")
    if simulator == "verilator":
        said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
        if (found := re.search(r"\d+\.\d+", said)) and float(found[0]) < _OLDEST_VERILATOR:
            raise ToolError(f"Verilator {found[0]} is too old for cocotb; {cure}")


def run_cocotb(
    sources: list[Path],
    top: str,
    module: str,
    folder: Path,
    *,
    simulator: str = "icarus",
    seed: int = 0,
    waves: bool = False,
    options: Sequence[str] = (),
) -> ElementTree.Element:
    """Run the tests in `module`, with `folder` as their working folder; return the JUnit tree.

    The folder also gets the log and, with `waves`, an .fst or .vcd file. `options` go to the
    simulator's compiler.
    """
    require_simulator(simulator)
    runner, results, log = get_runner(simulator), folder / "results.xml", folder / LOG
    runner.log.setLevel(logging.CRITICAL)
    results.unlink(missing_ok=True)
    stopped = (SystemExit, RuntimeError, subprocess.CalledProcessError)
    # The runner copies the environment, and renames its results when it sees pytest in it.
    with mock.patch.dict(os.environ), contextlib.suppress(*stopped):
        os.environ.pop("PYTEST_CURRENT_TEST", None)
        # By default cocotb rewrites the assertions of every module, numpy's too, which is slow.
        tests = (f"{name.rpartition('.')[2]}.py" for name in module.split(","))
        os.environ["COCOTB_REWRITE_ASSERTION_FILES"] = " ".join(["*/sim/benches/*.py", *tests])
        runner.build(
            sources=sources,
            hdl_toplevel=top,
            build_dir=folder,
            build_args=[*_BUILD_ARGUMENTS[simulator], *options],
            timescale=("1ns", "1ps"),
            always=True,
            waves=waves,
            log_file=log,
        )
        runner.test(module, top, seed=seed, waves=waves, log_file=log)
    if not results.exists():
        ending = (
            "\n".join(log.read_text(errors="replace").splitlines()[-8:]) if log.exists() else ""
        )
        raise ToolError(
            f"{simulator} could not run {sources[0].name}; {_PROGRAMS[simulator][1]} "
            f"if its log points there:\n{ending}"
        )
    return ElementTree.parse(results).getroot()


def failures(results: ElementTree.Element) -> list[str]:
    """A line for each test that failed."""
    return [
        f"{case.get('name')}: {(problem.get('message') or 'failed').splitlines()[0]}"
        for case in results.iter("testcase")
        for problem in case
        if problem.tag in ("failure", "error")
    ]
