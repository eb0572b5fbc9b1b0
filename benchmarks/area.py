"""The unrolled core beside alkaid, on the same integers. All clocks are nextpnr's estimates.

alkaid is synthesised at each setting, then routed from the fewest cycles up until it meets 100 MHz.
The LUT ratio is against its smallest setting, whether or not that one meets the clock.
Exits with 1 if that ratio misses its target, or if the core misses 100 MHz.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from logic import Core, Tools, alkaid_core, grainsort_core
from networks import NETWORKS

# (latency cutoff, ternary adders). The first is its default; higher cutoffs are far from 100 MHz.
SETTINGS = [(5, True), (5, False), (4, False), (3, False), (2, False)]
MOST_RATIO = 0.72
COLUMNS = ["network", "core", "LUTs", "flip-flops", "carry cells", "inverters", "cycles", "MHz"]


def show(network: str, core: Core, tools: Tools, clock: float | None) -> None:
    area = tools.area(core)
    cells = [area.luts, area.flip_flops, area.carry_cells, area.inverters, core.cycles]
    row = [network, core.name, *map(str, cells), f"{clock:.0f}" if clock else "not routed"]
    print(f"| {' | '.join(row)} |", flush=True)


def compare(name: str, tools: Tools) -> tuple[bool, str]:
    ours = grainsort_core(NETWORKS[name].program())
    show(name, ours, tools, tools.clock(ours))
    peers = [alkaid_core(NETWORKS[name], cutoff, fused) for cutoff, fused in SETTINGS]
    fastest = None
    for peer in sorted(peers, key=lambda peer: peer.cycles):
        clock = tools.clock(peer) if not fastest or peer.cycles == fastest.cycles else None
        show(name, peer, tools, clock)
        if clock and clock >= 100 and (not fastest or clock > tools.clock(fastest)):
            fastest = peer
    luts = tools.area(ours).luts / min(tools.area(peer).luts for peer in peers)
    met = luts <= MOST_RATIO and tools.clock(ours) >= 100
    size = f"{name}: {'met' if met else 'MISSED'}, {luts:.3f} of alkaid's LUTs"
    if not fastest:
        return met, f"{size}; none of its settings meets 100 MHz"
    at_own_clocks = ours.cycles / tools.clock(ours) / (fastest.cycles / tools.clock(fastest))
    return met, (
        f"{size}; {ours.cycles / fastest.cycles:.2f} of its latency at 100 MHz, "
        f"{at_own_clocks:.2f} with each at its own clock"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=["7-3-3", "21-4-1", "15-10-2"])
    parser.add_argument("--work", type=Path, help="keep the tools' files here, and reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(arguments.work or Path(scratch))
        print(f"{tools.versions}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        ratios = [compare(name, tools) for name in arguments.networks]
    print("", *(line for _, line in ratios), sep="\n")
    sys.exit(not all(met for met, _ in ratios))


if __name__ == "__main__":
    main()
