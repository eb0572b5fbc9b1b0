"""`train --optimise area`: cross-validated accuracy and the core's cost, beside the peers.

    python benchmarks/small.py $DATA [CASE...] [--seed N] [--work DIR]

Cells are Yosys's counts and clocks are nextpnr's estimates. alkaid compiles the same integers at
its default setting; its core gives only the class, and has no handshake. Exits with 1 if a target
is missed, or if the search's estimate of LUTs is far from Yosys's count.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from logic import Core, Tools, alkaid_pipeline, grainsort_core

from grainsort.program import Dense, Narrow, Program
from grainsort.program.cost import estimate_luts
from grainsort.training import Options, load, train

ESTIMATE_TOLERANCE = 0.2
COLUMNS = ["case", "core", "accuracy", "LUTs", "flip-flops", "carry cells", "inverters"]
COLUMNS += ["cycles", "MHz"]


@dataclass(frozen=True)
class Case:
    path: str
    least_accuracy: float
    most_luts: int
    peer: str  # not run here
    recipe: str | None = None


_PEARS = Case("pear-shapes", 0.87, 3000, "alkaid's 8-bit 100-51-3: 72,923 LUTs")
CASES = {
    "seeds": Case(
        "seeds-uci/seeds_dataset.txt", 0.93, 80, "alkaid's 7-3-3: 799 LUTs, 221 after a search"
    ),
    "beans": Case(
        "sorting-tables/Dry_Bean_Dataset.xlsx",
        0.921,
        250,
        "KANELE, published, under Vivado: 92.1 % in 402 LUTs, 471 flip-flops and 6 cycles",
    ),
    "pear-chords": replace(_PEARS, recipe="pear-shape"),
    "pears": _PEARS,
}


def alkaid_core(program: Program) -> Core | None:
    """alkaid's pipeline for a Program of dense layers and narrowing, checked against numpy."""
    from alkaid.trace import FVArray, HWConfig, trace

    bits = program.input_bits
    settings = {"hwconf": HWConfig(1, 1, -1), "solver_options": {"hard_dc": 5}}
    values = x = FVArray.from_kif(np.ones_like(bits), bits - 1, 0 * bits, **settings)
    for operation, bounds in zip(program.operations, program.bounds[1:], strict=True):
        match operation:
            case Dense(weights, bias):
                values = values @ (weights * 1.0) + bias * 1.0
            case Narrow(shifts, 0, high) if operation is not program.operations[-1]:
                values = (values * 0.5**shifts).quantize(0, high.bit_length(), 0, "SAT", "TRN")
            case Narrow(shifts):
                values = (values * 0.5**shifts).quantize(1, bounds.bits - 1, 0, "WRAP", "TRN")
            case _:
                return None
    graph, limits = trace(x, np.argmax(values)), program.bounds[0]
    inputs = np.random.default_rng(0).integers(
        limits.low, limits.high, (2000, len(bits)), endpoint=True
    )
    if not np.array_equal(graph.predict(inputs * 1.0).ravel(), program.scores(inputs).argmax(1)):
        raise SystemExit("alkaid's function differs from grainsort's")
    return alkaid_pipeline("alkaid, same integers", graph)


def show(name: str, core: Core, accuracy: float, tools: Tools) -> None:
    area = tools.area(core)
    cells = [area.luts, area.flip_flops, area.carry_cells, area.inverters, core.cycles]
    clock = f"{tools.clock(core):.0f}" if core.name == "grainsort" else "not routed"
    row = [name, core.name, f"{100 * accuracy:.1f}", *map(str, cells), clock]
    print(f"| {' | '.join(row)} |", flush=True)


def run(name: str, data: Path, seed: int, tools: Tools) -> tuple[bool, str]:
    case = CASES[name]
    options = Options(recipe=case.recipe, optimise="area", seed=seed)
    outcome = train(load(data / case.path, options), options)
    program, found = outcome.model.datapath.program, outcome.validation
    ours = grainsort_core(program)
    show(name, ours, found.accuracy, tools)
    if peer := alkaid_core(program):
        show(name, peer, found.accuracy, tools)
    luts, estimate = tools.area(ours).luts, estimate_luts(program)
    met = (
        found.accuracy >= case.least_accuracy
        and luts <= case.most_luts
        and tools.clock(ours) >= 100
        and abs(estimate - luts) <= max(ESTIMATE_TOLERANCE * luts, 6)
    )
    return met, (
        f"{name}: {'met' if met else 'MISSED'} {100 * case.least_accuracy:g} % in "
        f"{case.most_luts:,} LUTs. {outcome.model.training.description}; float "
        f"{100 * found.float_accuracy:.1f} %; estimated {estimate} LUTs. Peer: {case.peer}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, help="keep the tools' files here, and reuse them")
    arguments = parser.parse_args()
    if strange := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {min(strange)!r}")
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(arguments.work or Path(scratch))
        print(f"{tools.versions}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        names = arguments.cases or CASES
        results = [run(name, arguments.data, arguments.seed, tools) for name in names]
    print("", *(line for _, line in results), sep="\n")
    sys.exit(not all(met for met, _ in results))


if __name__ == "__main__":
    main()
