"""Counts and outlines on the public scans and photos, all with the default settings.

Usage: python benchmarks/segmentation.py $DATA
"""

import csv
import json
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from grainsort.data.folders import find_pictures
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure_files import measure_files

IMAGING = Imaging(("size",))
SINGLES = ("rice-varieties", "wheat-xray", "pear-shapes", "wheat-quality", "tomato-leaves")


def true_counts(folder):
    with (folder / "counts.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {folder / row["file"]: int(row["count"]) for row in rows}


def true_outlines(folder):
    coco = json.loads((folder / "annotations.coco.json").read_text())
    outlines = {image["id"]: [] for image in coco["images"]}
    for seed in coco["annotations"]:
        polygon = np.reshape(seed["segmentation"][0], (-1, 2)) - 0.5  # to pixel centres
        outlines[seed["image_id"]].append(np.rint(polygon).astype(np.int32))
    return {folder / image["file_name"]: outlines[image["id"]] for image in coco["images"]}


def overlap(one, other):
    """Intersection over union of two polygons."""
    left, top, columns, rows = cv2.boundingRect(np.concatenate((one, other)))
    first, second = (
        cv2.fillPoly(np.zeros((rows, columns), np.uint8), [polygon], 1, offset=(-left, -top))
        for polygon in (one, other)
    )
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def matched(truth, measured):
    """How many true outlines have a kernel of their own at IoU 0.7 or more."""
    taken = set()
    for polygon in truth:
        x, y = polygon.mean(axis=0)
        for row in np.argsort(np.hypot(measured.x - x, measured.y - y))[:3]:
            is_free = row not in taken and measured.statuses[row] != "clump"
            if is_free and overlap(polygon, measured.outlines[row]) >= 0.7:
                taken.add(row)
                break
    return len(taken)


def scenes(data):
    counts = true_counts(data / "sorghum-scans") | true_counts(data / "wheat-scenes")
    outlines = true_outlines(data / "sorghum-scans")
    errors, hits = [], 0
    print(f"{'picture':18}{'true':>6}{'found':>7}{'clumps':>8}{'error':>8}{'matched':>9}")
    for path, measured in zip(counts, measure_files(list(counts), IMAGING), strict=True):
        clumps = np.count_nonzero(measured.statuses == "clump")
        found = len(measured) - clumps
        errors.append(abs(found / counts[path] - 1))
        matches = matched(outlines[path], measured) if path in outlines else ""
        hits += matches or 0
        print(f"{path.name:18}{counts[path]:6}{found:7}{clumps:8}{errors[-1]:8.1%}{matches:>9}")
    seeds = sum(map(len, outlines.values()))
    print(f"count error: mean {np.mean(errors):.2%}, worst {max(errors):.2%}")
    print(f"matched one to one at IoU 0.7: {hits} of {seeds}, {hits / seeds:.1%}")


def singles(data):
    for name in SINGLES:
        paths = find_pictures(data / name)
        results = Counter(tuple(each.statuses) for each in measure_files(paths, IMAGING))
        print(f"{name}: exactly one kernel in {results['kernel',]} of {len(paths)} pictures")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    scenes(Path(sys.argv[1]))
    singles(Path(sys.argv[1]))
