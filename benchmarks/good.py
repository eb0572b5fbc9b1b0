"""The figures for good product alone, in docs/evidence/good.md. It fails if a target is missed.

python benchmarks/good.py $DATA                  # every part
python benchmarks/good.py $DATA rice --split 0   # or some of rice, strays, filters and coffee

The rice's spots and breaks are synthetic. The coffee's defects are real.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from chute import SPLITS, Figure
from grainsort.commands.evaluate import EvaluateOptions, evaluate
from grainsort.commands.train import TrainOptions, train
from grainsort.data.load import labelled_pictures
from grainsort.runtime import Model
from grainsort.runtime.line import Job
from grainsort.runtime.line.feed import read_feed
from grainsort.sim.chute.trial import run_trial
from grainsort.vision.pictures import read_picture
from grainsort.vision.synthetic.cutting import cut_kernels
from grainsort.vision.synthetic.spoiling import SPOILT, spoilt

LEAST_REMOVED = {"black spot": 95, "grey spot": 95, "broken": 90}
COFFEE_LOSS = 0.06
STRAYS = 2  # of each kind, among 200 good kernels


def linked(folder, pictures):
    folder.mkdir(parents=True, exist_ok=True)
    for picture in pictures:
        (folder / f"{picture.parent.name}-{picture.name}").symlink_to(picture.resolve())
    return folder


def trained(folder, split, **options):
    path = folder / "model.json"
    sample = folder / "sample"
    train(TrainOptions(data=sample, model_file=path, good_only=True, seed=split, **options))
    return path


def rice(data, folder, split, with_strays=False, **options):
    """A model of two jasmine pictures in three. The others are the feed, as they are and spoilt."""
    pictures = sorted((data / "rice-varieties" / "jasmine").iterdir())
    held_out, rng = pictures[split::SPLITS], np.random.default_rng(split)
    sample = linked(folder / "sample", learnt := sorted({*pictures} - {*held_out}))
    for k, kind in enumerate(SPOILT * STRAYS * with_strays):
        canvas = np.zeros_like((picture := read_picture(learnt[k])).rgb)
        spoilt(cut_kernels(picture, "").sprites[0], kind, rng).paint(canvas, 8, 8)
        Image.fromarray(canvas).save(sample / f"stray-{k}.png")
    model = Model.load(trained(folder, split, **options))
    feed = read_feed(labelled_pictures(linked(folder / "lot/good", held_out).parent), model, [])
    defects = [spoilt(sprite, kind, rng) for kind in SPOILT for sprite in feed.good]
    trial = run_trial(model, replace(feed, defects=defects), Job(device="cpu", seed=split))
    assert trial.trained_on == 0, "the model has seen some of these kernels"
    machine = trial.machine
    ejected = machine.pairing.ejected(machine.records.eject, machine.bad)
    labels = np.array([kernel.label for kernel in machine.kernels])
    for name, least in LEAST_REMOVED.items():
        yield Figure(f"{name} removed before the jets", [ejected[labels == name].mean()], least)
    yield Figure("good lost before the jets", [trial.outcome.before_jets.good_lost], most=4)
    yield Figure("good lost with 64 valves", [trial.outcome.with_jets.good_lost])
    yield Figure("judged singly", [trial.singly], least=97)


def strays(data, folder, split):
    return rice(data, folder, split, with_strays=True)


def filters(data, folder, split):
    """A large sample would get learned filters without asking."""
    return rice(data, folder, split, features=("stream", "learned"))


def coffee(data, folder, split):
    """Each model learns from the train split's sound beans, with another seed."""
    beans = sorted((data / "coffee-usk" / "train").glob("*/*"))
    linked(folder / "sample", [p for p in beans if p.parent.name != "defect"])
    path = trained(folder, split, good_loss=COFFEE_LOSS)
    found = evaluate(EvaluateOptions(model_file=path, data=data / "coffee-usk" / "val")).value
    # What the line does not find as one whole kernel counts as an error.
    beans = {name: len([*(data / "coffee-usk/val" / name).iterdir()]) for name in found.kernels}
    unknown = {name: sum(counts.values()) for name, counts in found.reasons.items()}
    removed = unknown.pop("defect") / beans.pop("defect")
    lost = sum(unknown[name] + max(0, beans[name] - found.kernels[name]) for name in beans)
    yield Figure("defects of val caught", [removed], least=70)
    yield Figure("sound beans of val lost", [lost / sum(beans.values())], most=6)


def main():
    parts = {part.__name__: part for part in (rice, strays, filters, coffee)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--split", type=int, action="append", choices=range(SPLITS))
    args, missed = parser.parse_args(), []
    if unknown := {*args.parts} - {*parts}:
        parser.error(f"there is no part {unknown.pop()}")
    print("| figure, % | mean | range | target | |\n|---|---|---|---|---|")
    for name in args.parts or parts:
        figures = defaultdict(list)
        for split in args.split or range(SPLITS):
            with tempfile.TemporaryDirectory() as scratch:
                for figure in parts[name](args.data, Path(scratch), split):
                    figures[figure.name].append(figure)
        for title, found in figures.items():
            values = [100 * each.values[0] for each in found]
            print(figure := replace(found[0], name=f"{name}: {title}", values=values), flush=True)
            missed += [figure.name] * figure.is_missed
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
