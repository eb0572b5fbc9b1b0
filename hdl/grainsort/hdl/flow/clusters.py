"""The cells of a packed netlist, in the clusters that must lie together."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

_LUT, _FLIP_FLOP, _CARRY = "SLICE_LUTX", "SLICE_FFX", "CARRY4"
_ROWS_BETWEEN_CLOCK_TILES = 25
LETTERS = "ABCD"  # of a slice's quarters


class Member(NamedTuple):
    """Its `site` is named within a tile, a slice or a quarter, as its cluster's kind says."""

    cell: str
    site: str
    rise: int = 0  # in rows of tiles, from the foot of a carry chain


@dataclass(frozen=True)
class Cluster:
    """A `quarter` is a LUT, a flip-flop or both. nextpnr places what is `loose`."""

    kind: Literal["memory", "chain", "quarter", "loose"]
    members: list[Member]


class PackedNetlist:
    """What nextpnr writes with `--pack-only`, without the cells that drive clocks and constants."""

    def __init__(self, packed: dict[str, Any]) -> None:
        (module,) = packed["modules"].values()
        self._cells = module["cells"]
        self.kinds = {
            name: cell["type"]
            for name, cell in self._cells.items()
            if not re.match("PSEUDO|BUFG|PS7", cell["type"])
        }
        self.drivers: dict[int, str] = {}
        self.readers: dict[int, list[str]] = defaultdict(list)
        for name in self.kinds:
            for port, nets in self._cells[name]["connections"].items():
                for net in nets:
                    if self._cells[name]["port_directions"][port] == "output":
                        self.drivers[net] = name
                    else:
                        self.readers[net].append(name)

    def _net(self, cell: str, port: str) -> int:
        return next(iter(self._cells[cell]["connections"].get(port, ())), -1)

    def _driver(self, cell: str, port: str) -> str:
        return self.drivers.get(self._net(cell, port), "")

    def _of_kind(self, pattern: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if re.match(pattern, kind)]

    def controls(self, cell: str) -> tuple[int, ...] | None:
        """What all flip-flops of a slice must share."""
        if self.kinds[cell] != _FLIP_FLOP:
            return None
        return tuple(self._net(cell, port) for port in ("CK", "CE", "SR"))

    def clusters(self) -> list[Cluster]:
        """Every cell is in one. Those that are hardest to place come first."""
        loose = {self._driver(mux, port) for mux in self._of_kind("SELMUX") for port in "01"}
        loose |= {lut for lut in self._of_kind(_LUT) if self._net(lut, "CLK") >= 0}
        flip_flops = self._of_kind(_FLIP_FLOP)
        loose |= {ff for ff in flip_flops if self._driver(ff, "D") in loose}
        stores = {self._net(ff, "D"): ff for ff in flip_flops if self._net(ff, "D") >= 0}
        found = [*self._memories(), *self._chains(stores)]
        taken = loose | {member.cell for cluster in found for member in cluster.members}
        for lut in self._of_kind(_LUT):
            if lut not in taken:
                ff = stores.get(self._net(lut, "O6"))
                members = [Member(lut, "6LUT"), *([Member(ff, "FF")] if ff else [])]
                found.append(Cluster("quarter", members))
                taken.update(member.cell for member in members)
        found += [Cluster("quarter", [Member(ff, "FF")]) for ff in flip_flops if ff not in taken]
        placed = {member.cell for cluster in found for member in cluster.members}
        return found + [Cluster("loose", [Member(c, "")]) for c in self.kinds if c not in placed]

    def _memories(self) -> list[Cluster]:
        """Each fills a tile. Neighbouring halves of one memory share their address wires."""
        tiles = [[Member(name, "RAMB36_X0Y0.RAMB36E1")] for name in self._of_kind("RAMB36")]
        names = sorted(self._of_kind("RAMB18"), key=lambda name: (len(name), name))
        halves = [Member(name, f"RAMB18_X0Y{k % 2}.RAMB18E1") for k, name in enumerate(names)]
        tiles += [halves[k : k + 2] for k in range(0, len(halves), 2)]
        return [Cluster("memory", members) for members in tiles]

    def _chains(self, stores: dict[int, str]) -> list[Cluster]:
        above = {self._driver(carry, "CIN"): carry for carry in self._of_kind(_CARRY)}
        chains = []
        for foot in self._of_kind(_CARRY):
            if not self._driver(foot, "CIN"):
                carries = [foot]
                while carries[-1] in above:
                    carries.append(above[carries[-1]])
                members = [
                    Member(cell, site, k + k // _ROWS_BETWEEN_CLOCK_TILES)
                    for k, carry in enumerate(carries)
                    for cell, site in self._slice(carry, stores).items()
                ]
                chains.append(Cluster("chain", members))
        return sorted(chains, key=lambda chain: -chain.members[-1].rise)

    def _slice(self, carry: str, stores: dict[int, str]) -> dict[str, str]:
        """A carry cell, its LUTs, and those of its flip-flops that have the first's controls."""
        sites, controls = {carry: "CARRY4"}, None
        for k, letter in enumerate(LETTERS):
            for port, site in (f"S{k}", "6LUT"), (f"DI{k}", "5LUT"):
                if lut := self._driver(carry, port):
                    sites[lut] = letter + site
            if ff := stores.get(self._net(carry, f"O{k}")):
                controls = controls or self.controls(ff)
                if self.controls(ff) == controls:
                    sites[ff] = f"{letter}FF"
        return sites
