"""From a netlist to a .bit file, with a check for each known way in which that goes wrong."""

import hashlib
import json
import math
import re
import shutil
from pathlib import Path
from typing import Any

from grainsort.errors import ToolError
from grainsort.hdl.flow.frames import Bit, assemble, frames_text
from grainsort.hdl.flow.routing import LOG, Nextpnr, xc7_tools
from grainsort.runtime.bitstream import BITSTREAM, UNTRIED
from grainsort.spec.boards import BoardSpec
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.tools import run_tool

# nextpnr's delays are not the chip maker's, and it does not time paths to and from the PS7.
CLOCK_MARGIN = 0.25
_LARGEST_DIVISOR = 63
_SEEDS = (1, 2, 3)
_FASM, _ROUTED = "design.fasm", "routed.json"


def miswritten_luts(routed: dict[str, Any]) -> list[str]:
    """The LUTs of a routed netlist whose contents nextpnr writes wrongly (its issue 1757).

    It lists the logical inputs on each physical pin, and can garble the list when two share a pin.
    Neither reading the bitstream back nor simulating the netlist shows that.
    """
    return [
        name
        for module in routed["modules"].values()
        for name, cell in module["cells"].items()
        if any(
            key.startswith("X_ORIG_PORT_A") and not re.fullmatch(r"I\d( I\d)*", inputs)
            for key, inputs in cell["attributes"].items()
        )
    ]


def route_soundly(nextpnr: Nextpnr, folder: Path) -> float:
    """Route for `write_bitstream`, with another seed while the result is faulty. Returns MHz."""
    for seed in _SEEDS:
        fmax = nextpnr.run(folder, "-o", f"fasm={_FASM}", "--write", _ROUTED, seed=seed)
        if wrong := miswritten_luts(json.loads((folder / _ROUTED).read_text())):
            fault = f"would write wrong contents into the LUT {wrong[0]} (its issue 1757)"
        elif "Hold/min time violation" in (folder / LOG).read_text():
            fault = "misses a hold time, which no slower clock cures"
        else:
            return fmax
    raise ToolError(f"after {len(_SEEDS)} seeds, nextpnr still {fault}; use --toolchain vivado")


def safe_clock(fmax: float, board: BoardSpec) -> float:
    """The fastest clock that the board can make, up to the usual one, that leaves the margin."""
    source = board.processor.pll_mhz
    divisor = math.ceil(max(source / CLOCK_MHZ, source * (1 + CLOCK_MARGIN) / fmax))
    if divisor > _LARGEST_DIVISOR:
        raise ToolError(f"the design reaches only about {fmax:.0f} MHz; use --toolchain vivado")
    return round(source / divisor, 2)


def write_bitstream(
    folder: Path, board: BoardSpec, clock_mhz: float, output: Path
) -> dict[str, Any]:
    """Returns the manifest's entry."""
    bits = assemble((folder / _FASM).read_text(), xc7_tools() / "db", board)
    frames = frames_text(bits)
    (folder / "grainsort").write_text(frames)  # the header takes the design's name from this file
    files = ["--frm_file", "grainsort", "--output_file", BITSTREAM]
    run_tool([*_xray("xc7frames2bit", board), "--part_name", board.part, *files], folder)
    if (found := read_back(folder / BITSTREAM, board)) != bits:
        raise ToolError(
            f"{len(found ^ bits)} bits of the bitstream differ from the routed design; "
            "use --toolchain vivado"
        )
    shutil.copy(folder / BITSTREAM, output)
    return {
        "file": BITSTREAM,
        "status": UNTRIED,
        "transport": "registers",
        "clock_mhz": clock_mhz,
        "sha256": hashlib.sha256((folder / BITSTREAM).read_bytes()).hexdigest(),
        # The header holds the time of the build, so this is what two builds have in common.
        "frames_sha256": hashlib.sha256(frames.encode()).hexdigest(),
        "bits_read_back": len(bits),
    }


def read_back(bitstream: Path, board: BoardSpec) -> set[Bit]:
    """The bits that Project X-Ray's reader finds set, without the frames' checksums."""
    listing = run_tool([*_xray("bitread", board), "-z", "-y", bitstream.name], bitstream.parent)
    found = re.findall(r"bit_([0-9a-f]+)_(\d+)_(\d+)", listing)
    return {(int(frame, 16), int(word), int(bit)) for frame, word, bit in found}


def _xray(program: str, board: BoardSpec) -> list[str]:
    tools = xc7_tools()
    return [
        str(tools / "bin" / program),
        "--part_file",
        str(tools / "db" / board.part / "part.yaml"),
    ]
