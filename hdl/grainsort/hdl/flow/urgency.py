"""How much each net's length matters: most on the paths that have the most logic."""

import numpy as np

from grainsort.hdl.flow.clusters import PackedNetlist

# Nanoseconds through a cell and its shortest wire, or from its clock.
_LOGIC_NS = {"SLICE_LUTX": 0.6, "SELMUX2_1": 0.2, "CARRY4": 0.2}
_REGISTER_NS, _MEMORY_NS = 0.4, 2.5
_MOST_LEVELS = 24  # whole carry cells can form loops that their bits do not
_DOUBLES_AT_NS = 3.0


def net_weights(netlist: PackedNetlist) -> dict[int, float]:
    numbers = {cell: k for k, cell in enumerate(netlist.kinds)}
    kinds, drivers = netlist.kinds.values(), netlist.drivers
    wires = [(numbers[drivers[net]], numbers[c]) for net in drivers for c in netlist.readers[net]]
    sources, sinks = np.array(wires).T
    through = np.array([_LOGIC_NS.get(kind, 0.0) for kind in kinds])
    starts = np.array([_MEMORY_NS if kind.startswith("RAMB") else _REGISTER_NS for kind in kinds])
    before, after = starts.copy(), np.zeros(len(kinds))  # from and to each cell's output
    for _ in range(_MOST_LEVELS):
        passes = through[sinks] > 0
        np.maximum.at(before, sinks, passes * (before[sources] + through[sinks]))
        np.maximum.at(after, sources, passes * (after[sinks] + through[sinks]))
    weights = 1 + np.square((before + after) / _DOUBLES_AT_NS)
    return {net: weights[numbers[cell]] for net, cell in drivers.items()}
