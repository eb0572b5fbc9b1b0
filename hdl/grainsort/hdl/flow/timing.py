"""A rough timing model, which tells the placer the connections that it must shorten."""

import numpy as np

from grainsort.arrays import Floats
from grainsort.hdl.flow.clusters import PackedNetlist

# Nanoseconds, fitted to nextpnr's estimates for the xc7z020-1.
_THROUGH = {"SLICE_LUTX": 0.13, "SELMUX2_1": 0.2, "CARRY4": 0.2}
_FROM_REGISTER, _FROM_MEMORY, _INTO_MEMORY = 0.35, 2.45, 0.5
_ANY_WIRE, _ACROSS_A_TILE = 0.35, np.array([0.016, 0.032])  # a column, and a row
_MOST_LEVELS = 24  # whole carry cells can form loops that their bits do not


class Connections:
    """Each goes from a driver to one of its readers. `ends` has their two nodes."""

    def __init__(self, netlist: PackedNetlist, nodes: dict[str, int]) -> None:
        numbers, kinds = {cell: k for k, cell in enumerate(netlist.kinds)}, netlist.kinds.values()
        pairs = {(cell, to) for net, cell in netlist.drivers.items() for to in netlist.readers[net]}
        cells = np.array(sorted((numbers[source], numbers[sink]) for source, sink in pairs)).T
        self._sources, self._sinks = cells
        self.ends = np.array([nodes[cell] for cell in netlist.kinds])[cells]
        self._through = np.array([_THROUGH.get(kind, 0.0) for kind in kinds])[self._sinks]
        self._memories = np.array([kind.startswith("RAMB") for kind in kinds])

    def path_delays(self, tiles: Floats) -> Floats:
        """For each connection, of the slowest path through it, with the nodes at `tiles`."""
        lengths = np.abs(tiles[self.ends[0]] - tiles[self.ends[1]]) @ _ACROSS_A_TILE
        is_routed = lengths > 1.01 * _ACROSS_A_TILE[1]  # or it stays in a slice or a carry chain
        delays = lengths + _ANY_WIRE * is_routed + self._through
        delays += _INTO_MEMORY * self._memories[self._sinks]
        # To and from each cell's output.
        before = np.where(self._memories, _FROM_MEMORY, _FROM_REGISTER)
        after, goes_on = np.zeros_like(before), self._through > 0
        for _ in range(_MOST_LEVELS):
            np.maximum.at(before, self._sinks, goes_on * (before[self._sources] + delays))
            np.maximum.at(after, self._sources, delays + goes_on * after[self._sinks])
        return before[self._sources] + delays + goes_on * after[self._sinks]
