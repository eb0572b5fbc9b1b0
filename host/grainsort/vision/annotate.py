"""Drawing what was found over the picture."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import count, cycle
from pathlib import Path

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import Measured
from grainsort.vision.pictures import png_bytes, read_picture
from grainsort.vision.segment import segment

Colour = tuple[int, int, int]

# Okabe and Ito's palette, then Tol's: both stay distinct in the common kinds of colour blindness.
_CLASS_COLOURS = (
    *((86, 180, 233), (230, 159, 0), (0, 158, 115), (240, 228, 66), (0, 114, 178)),
    *((170, 68, 153), (153, 153, 51), (136, 34, 85), (68, 170, 153), (51, 34, 136)),
)
_FIXED_COLOURS = {
    "other": (119, 136, 221),
    "border": (187, 187, 187),
    "clump": (213, 94, 0),
    "unknown": (204, 121, 167),
}
_LONGEST_SAVED_SIDE = 6000
_LEGEND_GREY = 32
_MARK = b"tEXtSoftware\0grainsort annotation"  # a PNG chunk, placed straight after the header
_PNG_HEADER_BYTES = 33
_SAVED_NAME = re.compile(r".+-annotated(-\d+)?(-step\d+-[a-z -]+)?\.png")
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def colours_of(names: Sequence[str]) -> dict[str, Colour]:
    """A colour for each name. Classes take theirs in alphabetical order."""
    classes = sorted(set(names) - set(_FIXED_COLOURS))
    return {**dict(zip(classes, cycle(_CLASS_COLOURS))), **_FIXED_COLOURS}


def annotate(
    rgb: Bytes,
    measured: Measured,
    names: Sequence[str] | None = None,
    *,
    classes: Sequence[str] = (),
    longest_side: int | None = None,
) -> Bytes:
    """A copy with every object outlined by its status, or by `names`, and a legend below it.

    Give a model's `classes` to keep each one's colour the same in pictures that lack some.
    A picture larger than `longest_side` is reduced to it.
    """
    labels = [str(name) for name in (measured.statuses if names is None else names)]
    colours = colours_of([*classes, *labels])
    zoom = min(1.0, (longest_side or np.inf) / max(rgb.shape[:2]))
    size = max(1, round(rgb.shape[1] * zoom)), max(1, round(rgb.shape[0] * zoom))
    counts = Counter(labels)
    entries = [(f"{name} {counts[name]}", colours[name]) for name in colours if counts[name]]
    key = legend(entries or [("nothing found", (0, 0, 0))], size[0])
    canvas: np.ndarray = np.vstack((cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), key))
    width = zoom * float(np.median(measured.width)) if len(measured) else 0.0
    thickness = min(max(1, round(max(size) / 900)), int(width / 12))  # small kernels stay in view
    polygons = [np.rint(outline * zoom).astype(np.int32) for outline in measured.outlines]
    cv2.polylines(canvas, polygons, True, (0, 0, 0), thickness + 2, cv2.LINE_AA)
    for polygon, label in zip(polygons, labels, strict=True):
        cv2.polylines(canvas, [polygon], True, colours[label], thickness + 1, cv2.LINE_AA)
    return canvas


def annotated_names(paths: Sequence[Path], folder: Path) -> list[str]:
    """A file name in `folder` for each picture: all different, and none that of an input."""
    real = folder.resolve()
    taken = {path.name.casefold() for path in map(Path.resolve, paths) if path.parent == real}
    repeats = Counter(path.stem.casefold() for path in paths)
    names = []
    for path in paths:
        stem = path.stem
        if repeats[stem.casefold()] > 1:
            stem = f"{path.absolute().parent.name}-{stem}"
        choices = (f"{stem}-annotated{f'-{n}' if n > 1 else ''}.png" for n in count(1))
        names.append(next(name for name in choices if name.casefold() not in taken))
        taken.add(names[-1].casefold())
    return names


def save_annotated(measured: Measured, path: Path, steps_of: Imaging | None = None) -> None:
    """Read the picture again and save it annotated; with `steps_of`, each step's picture too."""
    rgb = read_picture(measured.source).rgb
    path.write_bytes(marked_png(annotate(rgb, measured, longest_side=_LONGEST_SAVED_SIDE)))
    numbers = count(1)

    def save_step(name: str, pixels: Bytes) -> None:
        path.with_name(f"{path.stem}-step{next(numbers)}-{name}.png").write_bytes(
            marked_png(pixels)
        )

    if steps_of:
        segment(rgb, steps_of.subject, save_step)


def marked_png(pixels: Bytes) -> bytes:
    """A PNG file's content that `is_annotated` knows under any name."""
    png = png_bytes(pixels)
    chunk = (len(_MARK) - 4).to_bytes(4, "big") + _MARK + zlib.crc32(_MARK).to_bytes(4, "big")
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]


def is_annotated(path: Path) -> bool:
    """Whether grainsort drew this file. Without the mark, its name and its legend must say so."""
    if path.suffix.lower() != ".png" or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            if _MARK in file.read(256):
                return True
        if not (name := _SAVED_NAME.fullmatch(path.name)):
            return False
        return bool(name[2] or (read_picture(path).rgb[-1] == _LEGEND_GREY).mean() > 0.9)
    except (OSError, InputError):  # reported when it is measured
        return False


def legend(entries: list[tuple[str, Colour]], width: int) -> Bytes:
    line = max(14, width // 40)
    scale, weight = line / 48, max(1, line // 20)
    places: list[tuple[int, int]] = []
    left, top = line // 3, 0
    for text, _ in entries:
        needed = 2 * line + cv2.getTextSize(text, _FONT, scale, weight)[0][0]
        if places and left + needed - line > width:
            left, top = line // 3, top + line
        places.append((left, top))
        left += needed
    legend = np.full((top + line + line // 4, width, 3), _LEGEND_GREY, np.uint8)
    for (text, colour), (left, top) in zip(entries, places, strict=True):
        base = top + line * 7 // 8
        cv2.rectangle(legend, (left, base - line // 2), (left + line // 2, base), colour, -1)
        origin = left + line * 3 // 4, base
        cv2.putText(legend, text, origin, _FONT, scale, (255, 255, 255), weight, cv2.LINE_AA)
    return legend
