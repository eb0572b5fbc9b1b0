"""The standard chute's figures in docs/evidence/line.md. It fails if a target is missed.

python benchmarks/chute.py $DATA                 # every part
python benchmarks/chute.py $DATA rice sorghum    # or some of rice, coffee, durum and sorghum

Every model is trained with `--recipe line` and no other option, and never on what it then sorts.
"""

import argparse
import csv
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grainsort.commands.sort import SortOptions, sort
from grainsort.commands.train import TrainOptions, train
from grainsort.data.load import labelled_pictures
from grainsort.runtime import Model
from grainsort.runtime.line import Job, Run
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.feed import read_feed, synthetic_feed
from grainsort.runtime.line.settings import LineOptions, settings_for
from grainsort.runtime.line.sources import Source
from grainsort.sim.chute.machine import Machine
from grainsort.sim.chute.trial import run_trial
from grainsort.spec.line import chute as standard
from grainsort.vision.synthetic import lay_belt, write_training_folder
from grainsort.vision.synthetic.sprite import tumbled

SPLITS = 3
# The chute's options; then in percent: least removed, most lost before the jets and with them.
CONDITIONS = {
    "steady": ({}, 97, 3, 5.5),
    "light fading by 20 %": ({"light": 0.8}, 95, 4.5, 7),
    "light rising by 15 %": ({"light": 1.15}, 95, 4.5, 7),
    "blurred by 3 pixels": ({"blur": 3}, 95, 5.5, 8),
}
EDGE = 2  # pixels: a seed that is nearer to a scan's edge is cut by it
LONE_GAP = 8  # pixels
LONE_TURNS = 3  # angles at which each lone kernel is tried
COFFEE_STRIDE = 2 * SPLITS  # each model learns from another sixth of the train split


@dataclass(frozen=True)
class Figure:
    """A percentage for each split. Their mean must lie from `least` to `most`."""

    name: str
    values: list[float]
    least: float = -np.inf
    most: float = np.inf

    def misses(self, value):
        return not self.least <= value <= self.most

    @property
    def is_missed(self):
        return self.misses(np.mean(self.values))

    def __str__(self):
        bounds = ("at least", self.least), ("at most", self.most)
        target = ", ".join(f"{word} {bound:g}" for word, bound in bounds if np.isfinite(bound))
        alone = sum(map(self.misses, self.values))
        verdict = "MISSED" if self.is_missed else f"met; {alone} split misses" if alone else "met"
        spread = f"{min(self.values):.1f} to {max(self.values):.1f}"
        return f"| {self.name} | {np.mean(self.values):.1f} | {spread} | {target} | {verdict} |"


def trained(data, folder, name, seed=0):
    """The model's file. One that is already in the folder is used again."""
    if not (path := folder / f"{name}.json").exists():
        train(TrainOptions(data=data, model_file=path, recipe="line", seed=seed))
    return path


def picture_list(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("file", "class", "split"), *rows])
    return path


def listed(pictures, split):
    return [(picture.resolve(), picture.parent.name, split) for picture in pictures]


def rice_split(data, folder, split):
    """A model of two pictures in three, and a feed of the others."""
    pictures = [
        picture
        for variety in ("arborio", "jasmine")
        for picture in sorted((data / "rice-varieties" / variety).iterdir())
    ]
    held_out = pictures[split::SPLITS]
    rows = listed(sorted({*pictures} - {*held_out}), "train") + listed(held_out, "test")
    table = picture_list(folder / f"rice-{split}.csv", rows)
    model = Model.load(trained(table, folder, f"rice-{split}", split))
    return model, read_feed(labelled_pictures(table), model, ["arborio"])


def unseen_trial(model, feed, **options):
    trial = run_trial(model, feed, Job(device="cpu", **options))
    assert trial.trained_on == 0, "the model has seen some of these kernels"
    return trial


def rice(data, folder, splits=range(SPLITS)):
    prepared = {split: rice_split(data, folder, split) for split in splits}
    for name, (options, removed, lost_before, lost) in CONDITIONS.items():
        rows = []
        for split, (model, feed) in prepared.items():
            trial = unseen_trial(model, feed, seed=split, **options)
            before, after = trial.outcome.before_jets, trial.outcome.with_jets
            rows.append(
                (before.removed, after.removed, before.good_lost, after.good_lost, trial.singly)
            )
        columns = (100 * np.array(rows)).T.tolist()
        yield Figure(f"rice, {name}: removed before the jets", columns[0], least=removed)
        yield Figure(f"rice, {name}: removed with 64 valves", columns[1], least=removed)
        yield Figure(f"rice, {name}: good lost before the jets", columns[2], most=lost_before)
        yield Figure(f"rice, {name}: good lost with 64 valves", columns[3], most=lost)
        if not options:
            yield Figure("rice judged singly", columns[4], least=97)


def split_percent(model, feed, seed):
    """Of kernels that touch no other: those that are not found as one, nearly whole, object."""
    sprites = tumbled([*feed.good, *feed.defects] * LONE_TURNS, np.random.default_rng(seed))
    belt = lay_belt(sprites, standard.WIDTH, seed, coverage=0.2, gap=LONE_GAP, colour=feed.backing)
    line = TwinLine(settings_for(model, standard.WIDTH, LineOptions()))
    machine = Machine(line)
    Run(line, Source("lone kernels", standard.WIDTH, belt), watchers=[machine]).start().wait()
    return 100 * np.mean(~machine.pairing.singly | (machine.pairing.pieces > 1))


def coffee(data, folder):
    singly, split_lone = [], []
    for split in range(SPLITS):
        learnt = sorted((data / "coffee-usk" / "train").glob("*/*"))[split::COFFEE_STRIDE]
        tried = sorted((data / "coffee-usk" / "val").glob("*/*"))[split::SPLITS]
        rows = listed(learnt, "train") + listed(tried, "val")
        table = picture_list(folder / f"coffee-{split}.csv", rows)
        model = Model.load(trained(table, folder, f"coffee-{split}", split))
        feed = read_feed(labelled_pictures(table), model, ["defect"])
        singly.append(100 * unseen_trial(model, feed, seed=split).singly)
        split_lone.append(split_percent(model, feed, split))
    yield Figure("coffee beans judged singly", singly, least=93)
    yield Figure("lone coffee beans split", split_lone, most=1)


def durum(data, folder):
    split_lone = []
    for seed in range(SPLITS):
        write_training_folder(scans := folder / f"durum-{seed}", seed, scans=3)
        model = Model.load(trained(scans, folder, f"durum-{seed}", seed))
        split_lone.append(split_percent(model, synthetic_feed(model, ["starchy"], seed), seed))
    yield Figure("lone synthetic durum kernels split", split_lone, most=1)


def whole_seeds(scans):
    """For each scan, its annotated seeds that the border does not cut, as `sort` counts them."""
    coco = json.loads((scans / "annotations.coco.json").read_text())
    counts = {}
    for scan in coco["images"]:
        boxes = np.array([a["bbox"] for a in coco["annotations"] if a["image_id"] == scan["id"]])
        beyond = (scan["width"], scan["height"]) - boxes[:, :2] - boxes[:, 2:]
        is_whole = np.minimum(boxes[:, :2], beyond).min(axis=1) >= EDGE
        counts[(scans / scan["file_name"]).resolve()] = int(is_whole.sum())
    return counts


def sorghum(data, folder):
    """Each scan is counted by a model of the other four. Their classes mean nothing."""
    counts = whole_seeds(data / "sorghum-scans")
    for scan, count in counts.items():
        others = [
            (other, "ab"[k % 2], "train") for k, other in enumerate(sorted({*counts} - {scan}))
        ]
        table = picture_list(folder / f"sorghum-{scan.stem}.csv", others)
        path = trained(table, folder, f"sorghum-{scan.stem}")
        last = sort(SortOptions(model_file=path, source=str(scan), record=None)).value
        total, clumps = last.total, last.named_counts["clump"]
        found = f"{total} objects ({clumps} clumps), and {last.counts[-1]} at the border"
        name = f"sorghum {scan.name}, {count} whole seeds: {found}"
        yield Figure(name, [100 * (total / count - 1)], least=-3, most=3)


def main():
    parts = {part.__name__: part for part in (rice, coffee, durum, sorghum)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--models", type=Path, help="keep the models here, and use them again")
    args, missed = parser.parse_args(), []
    if unknown := {*args.parts} - {*parts}:
        parser.error(f"there is no part {unknown.pop()}")
    print("| figure, % | mean | range | target | |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.models or Path(scratch)).mkdir(exist_ok=True)
        for name in args.parts or parts:
            for figure in parts[name](args.data, folder):
                print(figure, flush=True)
                missed += [figure.name] * figure.is_missed
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
