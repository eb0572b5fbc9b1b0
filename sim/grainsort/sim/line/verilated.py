"""Compiles a design for the virtual board with Verilator, in place of CXXRTL."""

import hashlib
import platform
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from grainsort.hdl.export import Design
from grainsort.tools import cache_folder, find_compiler, run_tool

_HARNESS = Path(__file__).parents[1] / "harness"
_VERILATOR = ("--cc", "-O3", "--prefix", "Vtop", "--Mdir", ".", "-Wno-fatal", "-Wno-lint")
_FLAGS = ("-std=c++17", "-O1", "-shared", "-fPIC", "-pthread", "-w")
_RUNTIME = ("verilated.cpp", "verilated_threads.cpp")


def verilate(design: Design, harness: str, defines: Sequence[str]) -> Path:
    """The library for `design` inside the file `harness`, as `compile_design` gives it."""
    boards = cache_folder("boards")
    sources = [path.read_text() for path in sorted(_HARNESS.iterdir())]
    recipe = [design.rtlil, harness, *defines, *sources, *_VERILATOR, *_FLAGS, platform.machine()]
    library = boards / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]}.so"
    if library.exists():
        return library
    compiler = find_compiler("CXX", "g++", "clang++", "c++")
    with tempfile.TemporaryDirectory(dir=boards) as scratch:
        folder = Path(scratch)
        (folder / "design.v").write_text(design.verilog())
        run_tool(["verilator", *_VERILATOR, "design.v"], folder)
        ports = re.findall(r"VL_(?:IN|OUT)\d*\(&(\w+),", (folder / "Vtop.h").read_text())
        members = " ".join(f"PORT(p_{port.replace('_', '__')}, {port})" for port in ports)
        parts = [*(path.name for path in sorted(folder.glob("Vtop*.cpp"))), *_RUNTIME]
        lines = [f"#define PORTS {members}", *(f'#include "{part}"' for part in parts)]
        (folder / "design.cpp").write_text("\n".join([*lines, '#include "line_verilated.h"\n']))
        options = [*_FLAGS, *(f"-D{define}" for define in defines), "-I.", f"-I{_HARNESS}"]
        (root,) = re.findall(r"^VERILATOR_ROOT = (.*)", (folder / "Vtop.mk").read_text(), re.M)
        options += [f"-I{root}/include", f"-I{root}/include/vltstd"]
        run_tool([*compiler, *options, str(_HARNESS / harness), "-o", "board.so"], folder)
        (folder / "board.so").replace(library)
    return library
