"""Counts and outlines on the public scans and photos, all with the default settings.

Usage: python benchmarks/segmentation.py $DATA [scenes] [field] [altered] [singles]
Each figure that misses its target is marked MISS, and the exit status is then 1.
"""

import csv
import json
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from grainsort.data.picture_files import find_pictures
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import measure_picture
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import Picture, read_picture

IMAGING = Imaging(("size",))
# The fewest pictures of each set that must give exactly one kernel.
SINGLES = {
    "field-cases/one-bean": 19,
    "coffee-usk": 6368,
    "rice-varieties": 1500,
    "wheat-xray": 192,
    "pear-shapes": 240,
    "wheat-quality": 1197,
    "tomato-leaves": 1175,
}
# The true count, and the error that is allowed beside one kernel.
FIELD_CASES = {
    "low-contrast/img1.jpg": (12, 0.05),
    "low-contrast/img2.jpg": (5, 0.05),
    "small-kernels/rice.png": (30, 0.05),
    "textured-backing/demo3.jpg": (46, 0.05),
    "rulers/Test1_100mm_ruler.jpg": (100, 0.05),
    "rulers/beans_img.jpg": (10, 0.05),
    "eyepiece/Example1.jpg": (9, 0.05),
    "maize-heaps/a10_90_3.jpg": (90, 0.08),
    "maize-heaps/a7_60_4.jpg": (60, 0.08),
    "made/colour-12-bit.tif": (20, 0.05),
    "made/grey-10-bit.tif": (20, 0.05),
    "made/dark-bands.png": (20, 0.05),
    "made/faint-on-off-white.png": (20, 0.05),
}
ALTERATIONS = {
    "smaller": lambda rgb: cv2.resize(rgb, None, fx=0.65, fy=0.65, interpolation=cv2.INTER_AREA),
    "larger": lambda rgb: cv2.resize(rgb, None, fx=1.3, fy=1.3, interpolation=cv2.INTER_CUBIC),
    "turned": lambda rgb: cv2.rotate(rgb, cv2.ROTATE_90_CLOCKWISE),
    "cropped": lambda rgb: rgb[: -len(rgb) // 40, rgb.shape[1] // 25 :].copy(),
    "JPEG 50": lambda rgb: cv2.imdecode(cv2.imencode(".jpg", rgb, (1, 50))[1], cv2.IMREAD_COLOR),
    "dimmer": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.6),
    "tinted": lambda rgb: cv2.transform(rgb, np.diag((1, 0.9, 0.75))),
}


def report(line, is_met):
    print(line if is_met else f"{line}  MISS", flush=True)
    return is_met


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
    counted = f"count error: mean {np.mean(errors):.2%}, worst {max(errors):.2%}"
    outlined = f"matched one to one at IoU 0.7: {hits} of {seeds}, {hits / seeds:.1%}"
    return [report(counted, max(errors) < 0.011), report(outlined, hits >= 857)]


def judged(name, rgb):
    """The count as text, and whether it is right. Low contrast may be refused."""
    measured = measure_picture(Picture(rgb), IMAGING)
    if measured.problem and measured.problem.is_refusal:
        return "refused", name.startswith("low-contrast")
    true, error = FIELD_CASES[name]
    found = np.count_nonzero(measured.statuses == "kernel")
    return str(found), abs(found - true) <= max(1, error * true)


def field(data):
    for name, (true, _) in FIELD_CASES.items():
        found, is_right = judged(name, read_picture(data / "field-cases" / name).rgb)
        yield report(f"{name:30}{true:6}{found:>9}", is_right)


def altered(data):
    print(" " * 30 + "".join(f"{name:>9}" for name in ALTERATIONS))
    for name in FIELD_CASES:
        rgb = read_picture(data / "field-cases" / name).rgb
        found, are_right = zip(
            *(judged(name, alter(rgb)) for alter in ALTERATIONS.values()), strict=True
        )
        yield report(f"{name:30}" + "".join(f"{count:>9}" for count in found), all(are_right))


def singles(data):
    for name, fewest in SINGLES.items():
        paths = find_pictures(data / name)
        ones = Counter(tuple(each.statuses) for each in measure_files(paths, IMAGING))["kernel",]
        yield report(f"{name}: exactly one kernel in {ones} of {len(paths)}", ones >= fewest)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scenes, field, altered, singles)}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    results = [met for name in sys.argv[2:] or parts for met in parts[name](Path(sys.argv[1]))]
    sys.exit(0 if all(results) else 1)
