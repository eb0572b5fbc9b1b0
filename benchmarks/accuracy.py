"""Cross-validated accuracy, time and memory of training, beside scikit-learn on the same folds.

    python benchmarks/accuracy.py $DATA [CASE...] [--seed N]

Each case runs in a fresh process on one core, so its seconds and megabytes are the whole job's,
from reading the data to the finished model. The peer is scikit-learn's MLPClassifier, with ten
logistic units and L-BFGS, on the same features before any selection. It is float, and searches
for nothing. Needs Linux. Exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from grainsort.models.folds import splits
from grainsort.training import Options, load, train
from grainsort.training.validation import FOLDS

SEEDS = "seeds-uci/seeds_dataset.txt"
DEFAULT_LIMITS = {"gap": 0.005, "seconds": 60, "megabytes": 1024}


@dataclass(frozen=True)
class Case:
    path: str | None  # None for synthetic noise
    options: Options
    least: float
    most: float = 1.0
    groups: str | None = None
    gap: float = 0.01
    seconds: int = 120
    megabytes: int = 2048


CASES = {
    "default-seeds": Case(SEEDS, Options(), 0.93, **DEFAULT_LIMITS),
    "default-rice": Case("rice-varieties", Options(), 0.988, **DEFAULT_LIMITS),
    "default-beans": Case(
        "sorting-tables/Dry_Bean_Dataset.xlsx", Options(), 0.925, **DEFAULT_LIMITS
    ),
    "seeds": Case(SEEDS, Options(recipe="seeds"), 0.93),
    "som": Case(SEEDS, Options(model="som"), 0.90),
    "vitreousness": Case("rice-varieties", Options(recipe="vitreousness"), 0.84),
    "wheat-type": Case("wheat-xray", Options(recipe="wheat-type"), 0.84, groups="groups.tsv"),
    "pear-shape": Case("pear-shapes", Options(recipe="pear-shape"), 0.87),
    "leaf-disease": Case("tomato-leaves", Options(recipe="leaf-disease"), 0.48),
    "leaf": Case("tomato-leaves", Options(features=("leaf",)), 0.90),
    "noise": Case(None, Options(recipe="wheat-type"), 0.40, most=0.60),
}


def noise(seed):
    """Synthetic: 200 rows of 300 random columns, in two classes."""
    table = np.column_stack([np.random.default_rng(seed).normal(size=(200, 300)), [1, 2] * 100])
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "noise.csv"), table, "%g", ",")
        return load(path)


def peer(outcome, seed):
    rows, start = outcome.data.rows, time.process_time()
    features = rows.features[:, outcome.fitted.learnt.candidate.columns]
    mlp = MLPClassifier((10,), "logistic", solver="lbfgs", alpha=0.1, random_state=seed)
    pipeline = make_pipeline(StandardScaler(), mlp)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        right = [
            pipeline.fit(features[a], rows.targets[a]).predict(features[b]) == rows.targets[b]
            for a, b in splits(rows.targets, rows.groups, FOLDS, seed)
        ]
    return np.concatenate(right).mean(), time.process_time() - start


def accuracy(name, data, seed):
    case = CASES[name]
    options = replace(case.options, seed=seed)
    groups = case.groups and data / case.path / case.groups
    samples = load(data / case.path, options, groups=groups) if case.path else noise(seed)
    loaded = time.process_time()
    outcome = train(samples, options)
    seconds = time.process_time()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    found, (peer_accuracy, peer_seconds) = outcome.validation, peer(outcome, seed)
    met = (
        case.least <= found.accuracy <= case.most
        and abs(found.accuracy - found.float_accuracy) <= case.gap
        and seconds < case.seconds
        and megabytes < case.megabytes
    )
    return met, (
        f"{name:14}{100 * found.accuracy:6.1f}{100 * found.float_accuracy:6.1f}"
        f"{100 * peer_accuracy:6.1f}{100 * found.unknown.mean():8.1f}{seconds:7.0f}"
        f"{(seconds - loaded) / peer_seconds:8.0f}{megabytes:6.0f}"
        f"  {outcome.model.training.description}, {outcome.fitted.quantised.bits} bits"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if strange := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {min(strange)!r}")
    os.environ.update(LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print("case, in %     fixed float  peer unknown  CPU s  x peer    MB  model")
    missed = False
    for name in arguments.cases or CASES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            met, line = fresh.submit(accuracy, name, arguments.data, arguments.seed).result()
        print(line + ("" if met else "  MISSED"), flush=True)
        missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
