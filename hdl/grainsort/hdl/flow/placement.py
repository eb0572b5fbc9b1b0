"""Places a packed netlist on the chip, for nextpnr to check, route and time.

nextpnr's best placer takes the chip for a plain rectangle. It puts logic where the processor is and
memories between their columns, and then crowds both into the nearest sites that exist. A line that
it has placed needs half as much wire again, and may not route at all.
"""

import re
from typing import Any

import numpy as np

from grainsort.arrays import Ints
from grainsort.errors import ToolError
from grainsort.hdl.flow.clusters import PackedNetlist
from grainsort.hdl.flow.seating import NO_ROOM, Seating
from grainsort.hdl.flow.spreading import spread


def place(packed: dict[str, Any], grid: dict[str, Any]) -> dict[str, str]:
    """The site of each cell but the loose ones, in Project X-Ray's `grid` of tiles."""
    netlist, logic, memory = PackedNetlist(packed), _tiles(grid, "CLB.*"), _tiles(grid, "BRAM_[LR]")
    clusters, seating = netlist.clusters(), Seating(netlist, logic)
    if sum(cluster.kind == "memory" for cluster in clusters) > len(memory):
        raise ToolError(NO_ROOM)
    for cluster, foot in zip(clusters, spread(netlist, clusters, logic, memory), strict=True):
        seating.seat(cluster, foot)
    return seating.sites


def _tiles(grid: dict[str, Any], kinds: str) -> Ints:
    tiles = [tile for tile in grid.values() if re.fullmatch(kinds, tile["type"])]
    return np.array([(tile["grid_x"], tile["grid_y"]) for tile in tiles])
