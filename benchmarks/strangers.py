"""The figures of the gate and of `explore` in docs/evidence/accuracy.md. It fails on a miss.

python benchmarks/strangers.py $DATA                # every part
python benchmarks/strangers.py $DATA gate explore   # or some of gate, line and explore
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from chute import SPLITS, Figure, listed, picture_list
from grainsort.data.folders import samples_of
from grainsort.models.grouping import group_rows
from grainsort.training import Options, load
from grainsort.training.dataset import prepare
from grainsort.training.fitting import fit
from grainsort.training.planning import plan_for
from grainsort.vision.measure_files import measure_files

SEEDS = 10
TIGHT = 0.04


def unknown_percent(samples, options, *fresh):
    """For each array of features. The fit is that of `train`, without its folds."""
    fitted = fit(plan_for(samples, options), prepare(samples).rows)
    return [100 * fitted.datapath.run(fitted.learnt.codes(rows)).unknown.mean() for rows in fresh]


def gate_figures(title, variety, rows):
    known, strangers = np.transpose(rows).tolist()
    yield Figure(f"{title}, without {variety}: unknown of {variety}", strangers, least=85)
    yield Figure(f"{title}, without {variety}: unknown of the others", known, most=2)


def gate(rice, splits):
    """Each model learns from two pictures in three of four varieties."""
    samples = load(rice)
    for variety in sorted(set(samples.labels)):
        is_known, rows = samples.labels != variety, []
        for split in range(splits):
            is_fresh = np.arange(len(samples)) % SPLITS == split
            fresh = samples.features[is_known & is_fresh], samples.features[~is_known]
            learnt = samples.take(is_known & ~is_fresh)
            rows.append(unknown_percent(learnt, Options(seed=split), *fresh))
        yield from gate_figures("no options", variety, rows)


def line(rice, splits):
    """The same. The line also learns to find kernels, so each model measures for itself."""
    for folder in sorted(rice.iterdir()):
        known, rows, tight = sorted(p for p in rice.glob("*/*") if p.parent != folder), [], []
        for split in range(splits):
            options, held_out = Options(recipe="line", seed=split), known[split::SPLITS]
            with tempfile.TemporaryDirectory() as scratch:
                learnt = listed(sorted({*known} - {*held_out}), "train")
                samples = load(picture_list(Path(scratch, "rice.csv"), learnt), options)
            fresh = (
                samples_of(measure_files(paths, samples.imaging), samples.imaging)
                for paths in (held_out, sorted(folder.iterdir()))
            )
            kernels = [found.features[found.statuses == "kernel"] for found in fresh]
            rows.append(unknown_percent(samples, options, *kernels))
            tight.append(unknown_percent(samples, replace(options, gate_loss=TIGHT), *kernels))
        yield from gate_figures("`--recipe line`", folder.name, rows)
        yield from gate_figures(f"`--recipe line --gate-loss {TIGHT}`", folder.name, tight)


def explore(rice, _):
    """With the command's own features and number of groups."""
    samples = load(rice, Options(features=("size", "colour")))
    varieties = np.unique(samples.labels, return_inverse=True)[1]
    for name, step in (("all pictures", 1), ("a third of them", 3)):
        right = []
        for seed in range(SEEDS):
            chosen = slice(seed % step, None, step)
            groups, _ = group_rows(samples.features[chosen], 16, seed)
            votes = np.zeros((16, 5))
            np.add.at(votes, (groups, varieties[chosen]), 1)
            right.append(100 * votes.max(axis=1).sum() / votes.sum())
        yield Figure(f"`explore`, {name}: in a group of their own variety", right, least=96)


def main():
    parts = {part.__name__: part for part in (gate, line, explore)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--splits", type=int, default=SPLITS, choices=range(1, SPLITS + 1))
    args, missed = parser.parse_args(), []
    if unknown := {*args.parts} - {*parts}:
        parser.error(f"there is no part {unknown.pop()}")
    print("| figure, % | mean | range | target | |\n|---|---|---|---|---|")
    for name in args.parts or parts:
        for figure in parts[name](args.data / "rice-varieties", args.splits):
            print(figure, flush=True)
            missed += [figure.name] * figure.is_missed
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
