"""Synthesis for the 7 series, and what it costs."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from grainsort.hdl.yosys import run_yosys

NETLIST = "netlist.json"
# Options of synth_xilinx that keep kinds of cells out.
# nextpnr does not time a DSP's paths, and may put two shift registers with different enables in
# one slice, which it then cannot route (its pull request 1782).
WITH_DSPS = "-nosrl"
ROUTABLE = f"-nodsp {WITH_DSPS}"
NO_BLOCKS = "-nodsp -nobram"  # so that a core's whole cost shows in its LUTs
LOGIC_ONLY = "-nodsp -nobram -nolutram -nosrl"  # leaves the cells that Project X-Ray knows best


@dataclass(frozen=True)
class Resources:
    """Cells before packing. `luts` includes those that hold shift registers or RAM."""

    luts: int
    flip_flops: int
    inverters: int
    carry_cells: int
    dsps: int
    block_rams: float  # of 36 Kbit

    @classmethod
    def of(cls, cells: dict[str, int]) -> "Resources":
        def count(pattern: str) -> int:
            return sum(number for kind, number in cells.items() if re.fullmatch(pattern, kind))

        in_memories = (
            count(r"SRL.*|RAM(32|64)X1S")
            + 2 * count("RAM(32|64)X1D|RAM128X1S")
            + 4 * count("RAM(32|64)M|RAM128X1D|RAM256X1S")
        )
        return cls(
            luts=count(r"LUT\d.*") + in_memories,
            flip_flops=count("FD.*"),
            inverters=count("INV"),
            carry_cells=count("CARRY4"),
            dsps=count("DSP48E1"),
            block_rams=count("RAMB36E1") + count("RAMB18E1") / 2,
        )


def synthesise(folder: Path, sources: list[str], top: str, cells: str = "") -> Resources:
    """Synthesise Verilog files in `folder` to NETLIST there, without pads or clock buffers."""
    run_yosys(
        f"read_verilog {' '.join(sources)}; "
        f"synth_xilinx -family xc7 -flatten -abc9 -noiopad -noclkbuf -top {top} {cells}; "
        f"tee -q -o cells.json stat -json; write_json {NETLIST}",
        folder,
    )
    statistics = json.loads((folder / "cells.json").read_text())
    return Resources.of(statistics["design"]["num_cells_by_type"])
