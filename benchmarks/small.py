"""`train --optimise area` on 70/30 splits: each core's accuracy and cost, beside the peers.

    python benchmarks/small.py $DATA [CASE...] [--splits N] [--peer-splits N] [--work DIR]

A core is scored on the rows that its search never saw. Cells are Yosys's counts, and the clock is
nextpnr's estimate for the largest core. alkaid compiles the same integers, and qxgb learns from the
same rows; their cores give only the class. Exits with 1 if a target is missed, or if the search's
estimate of LUTs is far from Yosys's count.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from logic import Core, Tools, alkaid_pipeline, grainsort_core
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from grainsort.program import Dense, Lookup, Narrow, Program
from grainsort.program.cost import estimate_luts
from grainsort.training import Options, load
from grainsort.training.dataset import prepare
from grainsort.training.fitting import fit
from grainsort.training.planning import plan_for

ESTIMATE_TOLERANCE = 0.2
COLUMNS = ["case", "core", "splits", "accuracy, %", "LUTs", "flip-flops", "carry cells"]
COLUMNS += ["inverters", "cycles"]
TREES = [(2, 3), (4, 3), (8, 3)]  # qxgb's rounds and depth
TREE_INPUT_BITS = 6


@dataclass(frozen=True)
class Case:
    path: str | None  # None is scikit-learn's wine
    accuracy: float  # the least mean
    luts: int  # the highest mean
    most_luts: int
    options: Options


AREA, BEANS = Options(optimise="area"), "sorting-tables/Dry_Bean_Dataset.xlsx"
CASES = {
    "beans": Case(BEANS, 92.1, 200, 260, AREA),
    "seeds": Case("seeds-uci/seeds_dataset.txt", 93, 35, 45, AREA),
    "wine": Case(None, 97.5, 50, 65, AREA),
    "wine --luts 50": Case(None, 97.5, 50, 50, Options(luts=50)),
}


def wine_table(folder: Path) -> Path:
    wine, path = load_wine(), folder / "wine.csv"
    rows = (
        f"{','.join(map(str, row))},c{k}" for row, k in zip(wine.data, wine.target, strict=True)
    )
    path.write_text("\n".join([",".join([*wine.feature_names, "class"]), *rows]))
    return path


def trees(train, test, rounds: int, depth: int) -> tuple[Core, float]:
    """qxgb's boosted trees as alkaid compiles them, and the accuracy of that circuit."""
    from alkaid.converter import trace_model
    from alkaid.trace import FVArray, trace
    from qxgb import QXGBClassifier

    low, span, top = train.features.min(0), np.ptp(train.features, 0), 2**TREE_INPUT_BITS - 1
    seen, unseen = (np.round((r.features - low) / span * top).clip(0, top) for r in (train, test))
    model = QXGBClassifier(3, -1, n_estimators=rounds, max_depth=depth, learning_rate=0.8, n_jobs=1)
    model.fit(seen, train.targets)
    inputs = FVArray.new(len(low)).quantize(0, TREE_INPUT_BITS, 0).as_new()
    graph = trace(inputs, np.argmax(trace_model(model.ibooster(), inputs=inputs, mode="mux")[1]))
    accuracy = np.mean(graph.predict(unseen).ravel() == test.targets)
    return alkaid_pipeline(f"qxgb, {rounds} rounds of depth {depth}", graph), accuracy


def _table(value, entries: np.ndarray, first: int):
    return value.apply(lambda x: entries[np.asarray(x, int) - first]).quantize()


def alkaid_core(program: Program) -> Core:
    """alkaid's pipeline for a Program that the search made, checked against numpy."""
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
            case Lookup(tables, first, sources, choices):
                pairs = zip(sources, tables[choices] * 1.0, strict=True)
                values = np.concatenate([_table(values[k : k + 1], t, first) for k, t in pairs])
    graph, limits = trace(x, np.argmax(values)), program.bounds[0]
    inputs = np.random.default_rng(0).integers(
        limits.low, limits.high, (2000, len(bits)), endpoint=True
    )
    if not np.array_equal(graph.predict(inputs * 1.0).ravel(), program.scores(inputs).argmax(1)):
        raise SystemExit("alkaid's function differs from grainsort's")
    return alkaid_pipeline("alkaid, same integers", graph)


def show(name: str, results: list[tuple[Core, float]], tools: Tools) -> None:
    cores, accuracies = zip(*results, strict=True)
    areas, percent = [tools.area(core) for core in cores], 100 * np.array(accuracies)
    luts = [area.luts for area in areas]
    others = [[area.flip_flops, area.carry_cells, area.inverters] for area in areas]
    row = [
        *(name, cores[0].name, str(len(cores))),
        f"{percent.mean():.1f} ({percent.min():.1f} to {percent.max():.1f})",
        f"{np.mean(luts):.0f} ({min(luts)} to {max(luts)})",
        *(f"{mean:.0f}" for mean in np.mean(others, axis=0)),
        f"{np.mean([core.cycles for core in cores]):.0f}",
    ]
    print(f"| {' | '.join(row)} |", flush=True)


def run(name: str, arguments: argparse.Namespace, tools: Tools) -> tuple[bool, str]:
    case, found, floats, near = CASES[name], {}, [], True
    samples = load(arguments.data / case.path if case.path else wine_table(tools.work), AREA)
    rows, plan = prepare(samples).rows, plan_for(samples, case.options)
    for split in range(arguments.splits):
        seed = arguments.first_seed + split
        parts = train_test_split(
            np.arange(len(rows)), test_size=0.3, stratify=rows.targets, random_state=seed
        )
        train, test = map(rows.take, parts)
        fitted = fit(plan, train)
        learnt, program = fitted.learnt, fitted.datapath.program
        accuracy = np.mean(fitted.datapath.run(learnt.codes(test.features)).best == test.targets)
        floats.append(learnt.estimator.score(learnt.units(test.features), test.targets))
        results = [(grainsort_core(program), accuracy)]
        luts = tools.area(results[0][0]).luts
        near &= abs(estimate_luts(program) - luts) <= max(ESTIMATE_TOLERANCE * luts, 6)
        print(f"{fitted.describe()}: estimated {estimate_luts(program)}, {luts}", file=sys.stderr)
        if split < arguments.peer_splits and not case.options.luts:
            results += [(alkaid_core(program), accuracy), *(trees(train, test, *t) for t in TREES)]
        for core, score in results:
            found.setdefault(core.name, []).append((core, score))
    for results in found.values():
        show(name, results, tools)

    cores, accuracies = zip(*found["grainsort"], strict=True)
    luts = [tools.area(core).luts for core in cores]
    clock = tools.clock(cores[np.argmax(luts)])
    small = np.mean(luts) <= case.luts and max(luts) <= case.most_luts
    met = 100 * np.mean(accuracies) >= case.accuracy and small and near and clock >= 100
    return met, (
        f"{name}: {'met' if met else 'MISSED'} {case.accuracy:g} % in {case.luts} LUTs, none over "
        f"{case.most_luts}. It has {100 * np.mean(accuracies):.2f} %, and the float models "
        f"{100 * np.mean(floats):.2f} %; {clock:.0f} MHz; estimates {'near' if near else 'FAR'}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="of the splits")
    parser.add_argument("--peer-splits", type=int, default=2, help="the first so many")
    parser.add_argument("--work", type=Path, help="keep the tools' files here, and reuse them")
    arguments = parser.parse_args()
    if strange := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {min(strange)!r}")
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(arguments.work or Path(scratch))
        tools.work.mkdir(parents=True, exist_ok=True)
        print(f"{tools.versions}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        results = [run(name, arguments, tools) for name in arguments.cases or CASES]
    print("", *(line for _, line in results), sep="\n")
    sys.exit(not all(met for met, _ in results))


if __name__ == "__main__":
    main()
