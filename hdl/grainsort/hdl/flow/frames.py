"""From nextpnr's FASM to configuration frames, by Project X-Ray's database.

FASM names features, such as a tile's multiplexer setting or one bit of a LUT. The database gives
the bits that each one sets or clears. Designs with pins need more than this, and are refused.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from grainsort.errors import ToolError
from grainsort.spec.boards import BoardSpec

FRAME_WORDS = 101
Bit = tuple[int, int, int]  # frame address, word, bit

_LINE = re.compile(r"(\w+)\.([\w.]+)(?:\[(?:\d+:)?(\d+)\])?(?: *= *\d+'b([01]+))?")


def features_of(fasm: str) -> Iterator[tuple[str, str, int]]:
    """The tile, name and index of each feature that is on."""
    for line in fasm.splitlines():
        if not (text := line.partition("#")[0].strip()):
            continue
        if not (parts := _LINE.fullmatch(text)):
            raise ToolError(f"nextpnr wrote FASM that cannot be read: {text}")
        tile, name, first, digits = parts.groups()
        for index, digit in enumerate(reversed(digits or "1"), start=int(first or 0)):
            if digit == "1":
                yield tile, name, index


@cache
def segment_bits(database: Path, kind: str) -> dict[tuple[str, int], list[tuple[int, int, bool]]]:
    """The frame offset, bit offset and value that each feature of a kind of tile needs."""
    table: dict[tuple[str, int], list[tuple[int, int, bool]]] = {}
    # The "ppips" are connections that are always there, and set nothing.
    for prefix in ("ppips", "segbits"):
        path = database / f"{prefix}_{kind.lower()}.db"
        for line in path.read_text().splitlines() if path.exists() else []:
            name, _, index = line.split()[0].partition(".")[2].rstrip("]").partition("[")
            bits = re.findall(r" (!?)(\d+)_(\d+)", line)
            table[name, int(index or 0)] = [(int(f), int(b), not off) for off, f, b in bits]
    return table


def tile_grid(database: Path, board: BoardSpec) -> dict[str, Any]:
    return json.loads((database / f"{board.xray_device}/tilegrid.json").read_text())


def assemble(fasm: str, database: Path, board: BoardSpec) -> set[Bit]:
    """The bits that are set."""
    grid = tile_grid(database, board)
    required = (database / board.part / "required_features.fasm").read_text()
    values: dict[Bit, bool] = {}
    for tile, name, index in features_of(f"{required}\n{fasm}"):
        kind = grid[tile]["type"]
        bits = segment_bits(database, kind).get((name, index))
        if bits is None or (bits and kind.startswith(("LIO", "RIO", "BRAM", "DSP"))):
            raise ToolError(f"the open flow cannot set {tile}.{name}; use --toolchain vivado")
        for frame, offset, value in bits:
            place = grid[tile]["bits"]["CLB_IO_CLK"]
            bit = int(place["baseaddr"], 16) + frame, place["offset"] + offset // 32, offset % 32
            if values.setdefault(bit, value) != value:
                raise ToolError(f"{tile}.{name} contradicts another feature of the routed design")
    return {bit for bit, value in values.items() if value}


def frames_text(bits: set[Bit]) -> str:
    """The input of xc7frames2bit, which fills the frames that are left out with zeros."""
    frames = {address: [0] * FRAME_WORDS for address in sorted({bit[0] for bit in bits})}
    for address, word, bit in bits:
        frames[address][word] |= 1 << bit
    return "".join(
        f"0x{address:08X} {','.join(f'0x{word:08X}' for word in words)}\n"
        for address, words in frames.items()
    )
