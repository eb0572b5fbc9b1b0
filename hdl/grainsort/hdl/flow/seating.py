"""Gives each cluster the free sites that are nearest to where it should lie."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from grainsort.arrays import Floats, Ints
from grainsort.errors import ToolError
from grainsort.hdl.flow.clusters import LETTERS, Cluster, Member, PackedNetlist

NO_ROOM = "the open tools find no room for the design; make it smaller, or use --toolchain vivado"
_DELAYS = np.array([1, 2])  # across a column of tiles, and a row
Slice = tuple[int, int, int]  # its tile's column and row, and its number there


class Seating:
    """`sites` has nextpnr's name for the site of each cell that has been seated."""

    def __init__(self, netlist: PackedNetlist, logic_tiles: Ints) -> None:
        self.sites: dict[str, str] = {}
        self._netlist, self._tiles = netlist, logic_tiles.tolist()
        self._tree = KDTree(logic_tiles * _DELAYS)
        self._taken: dict[Slice, set[str]] = {
            (x, y, half): set() for (x, y), half in product(self._tiles, (0, 1))
        }
        self._controls: dict[Slice, tuple[int, ...]] = {}

    def seat(self, cluster: Cluster, place: Floats) -> None:
        if cluster.kind == "memory":
            x, y = np.rint(place).astype(int)
            self.sites |= {each.cell: f"X{x}Y{y}/{each.site}" for each in cluster.members}
        elif cluster.kind != "loose":
            take = self._take_chain if cluster.kind == "chain" else self._take_quarter
            if not any(take(cluster.members, each) for each in self._slices_near(place)):
                raise ToolError(NO_ROOM)

    def _slices_near(self, place: Floats) -> Iterator[Slice]:
        start, end = 0, 8
        while start < len(self._tiles):
            for index in self._tree.query(place * _DELAYS, end)[1][start:].tolist():
                x, y = self._tiles[index]
                yield from ((x, y, 1), (x, y, 0))
            start, end = end, min(4 * end, len(self._tiles))

    def _take_chain(self, members: list[Member], foot: Slice) -> bool:
        x, y, half = foot
        slices = {member.rise: (x, y - member.rise, half) for member in members}
        if any(self._taken.get(each) != set() for each in slices.values()):
            return False
        for each in slices.values():
            self._taken[each].update(letter + site for letter in LETTERS for site in ("6LUT", "FF"))
        for member in members:
            self._put(member.cell, slices[member.rise], member.site)
        return True

    def _take_quarter(self, members: list[Member], where: Slice) -> bool:
        controls = self._netlist.controls(members[-1].cell)
        if controls and self._controls.get(where, controls) != controls:
            return False
        for letter in LETTERS:
            if self._taken[where].isdisjoint(letter + member.site for member in members):
                for member in members:
                    self._put(member.cell, where, letter + member.site)
                if controls:
                    self._controls[where] = controls
                return True
        return False

    def _put(self, cell: str, where: Slice, site: str) -> None:
        self._taken[where].add(site)
        self.sites[cell] = "X{}Y{}/SLICE_X{}Y0.{}".format(*where, site)
