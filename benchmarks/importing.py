"""How often an imported network answers as its source does, on the virtual board.

    python benchmarks/importing.py DATA

Each is imported with few rows and with many, and judged on other rows.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import quantization
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from grainsort import training
from grainsort.arrays import Floats, Ints
from grainsort.commands.import_ import ImportOptions, import_network
from grainsort.runtime import open_device
from grainsort.training.importing.onnx_file import OnnxFile

SEEDS, SIZES, JUDGED, TARGET = range(3), (200, 2000), 4000, 0.995
NAMES = tuple(f"f{k}" for k in range(16))
Case = tuple[str, Path, Floats, Callable[[Floats], Ints]]


class Rows(quantization.CalibrationDataReader):
    def __init__(self, rows: Floats) -> None:
        self._batches = iter([{"X": rows.astype(np.float32)}])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._batches, None)


def by_onnxruntime(path: Path) -> Callable[[Floats], Ints]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return lambda rows: session.run(None, {"X": rows.astype(np.float32)})[0]


def cases(data: Path, folder: Path, seed: int) -> Iterator[Case]:
    random = np.random.default_rng(seed)
    for path in sorted((data / "field-cases" / "onnx").glob("*.onnx")):
        rows = random.normal(size=(max(SIZES) + JUDGED, 16))
        yield path.stem, path, rows, OnnxFile(path).source(NAMES, rows).answers
    beans = training.load(data / "sorting-tables" / "Dry_Bean_decimal_commas.csv")
    order = random.permutation(len(beans))
    raw, targets = beans.features[order], np.unique(beans.labels, return_inverse=True)[1][order]
    scaled, learnt = (raw - raw.mean(axis=0)) / raw.std(axis=0), slice(-2000, None)
    slow = {"learning_rate_init": 3e-4, "n_iter_no_change": 100, "batch_size": 64}
    for name, rows, network in (
        ("unscaled logistic regression", raw, LogisticRegression()),
        ("unscaled MLP", raw, MLPClassifier((32,), max_iter=100, random_state=seed, **slow)),
        ("8-bit QDQ", scaled, MLPClassifier((32, 16), max_iter=60, random_state=seed)),
    ):
        network.fit(rows[learnt], targets[learnt])
        graph = to_onnx(network, rows[:1].astype(np.float32), options={"zipmap": False})
        (path := folder / "beans.onnx").write_bytes(graph.SerializeToString())
        if "QDQ" in name:
            kinds = ["MatMul", "Add", "Relu"]
            quantization.quantize_static(path, path, Rows(rows[learnt]), op_types_to_quantize=kinds)
        yield f"dry beans, {name}", path, rows, by_onnxruntime(path)


def agreements(case: Case, folder: Path) -> Iterator[float]:
    """The source's own answers are the labels, since only agreement is measured."""
    _, path, rows, answers = case
    others = rows[max(SIZES) :][:JUDGED]
    for size in SIZES:
        labels, table = answers(rows[:size]), folder / "rows.csv"
        lines = np.column_stack([rows[:size], labels])[labels >= 0]
        np.savetxt(table, lines, "%.17g", ",", header=",".join([*NAMES, "class"]), comments="")
        options = ImportOptions(network=path, data=table, model_file=folder / "model.json")
        with open_device(import_network(options).value.model, "sim", "engine") as board:
            yield float(np.mean(board.run(others).best == answers(others)))


def main(data: Path) -> None:
    warnings.simplefilter("ignore")
    found: dict[str, list[list[float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in SEEDS:
            for case in cases(data, Path(scratch), seed):
                found.setdefault(case[0], []).append(list(agreements(case, Path(scratch))))
    print("| network |", " | ".join(f"imported with {size:,} rows" for size in SIZES), "|")
    print("|---" * (1 + len(SIZES)) + "|")
    for name, runs in found.items():
        spans = (f"{100 * min(x):.2f} to {100 * max(x):.2f} %" for x in zip(*runs, strict=True))
        print(f"| {name} |", " | ".join(spans), "|")
    if np.min(list(found.values())) < TARGET:
        raise SystemExit(f"missed {TARGET:.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
