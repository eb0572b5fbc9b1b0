"""Pictures and their outlines, in the form that the page's viewer draws."""

import io
import threading
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.ui.workspace import Item, Json, MissingError
from grainsort.vision.annotate import colours_of
from grainsort.vision.measure import Measured
from grainsort.vision.pictures import read_picture

_LONGEST_SIDE = 4096  # which phones can still decode and draw
_OUTLINE_ERROR = 0.006  # of an object's length
_decoding = threading.Lock()  # a large scan takes much of a board's memory


def css_colours(classes: Sequence[str]) -> list[tuple[str, str]]:
    """Each class with the colour that reports give it; then border, clump and unknown."""
    return [(name, "#{:02x}{:02x}{:02x}".format(*c)) for name, c in colours_of(classes).items()]


def scan_of(measured: Measured) -> Json:
    """Each object's `outcome` starts as its status. An outline is x, y, x, y and so on."""
    objects = []
    for row, outline in enumerate(measured.outlines):
        error = max(0.5, _OUTLINE_ERROR * measured.length[row])
        objects.append(
            {
                "item": row + 1,
                "outcome": measured.statuses[row],
                "centre": [round(float(measured.x[row]), 1), round(float(measured.y[row]), 1)],
                "box": measured.boxes[row].tolist(),
                "outline": cv2.approxPolyDP(outline, error, True).ravel().tolist(),
            }
        )
    problem = measured.problem and measured.problem.reason
    return {"name": measured.source, "dpi": measured.dpi, "objects": objects, "problem": problem}


def read_scan(item: Item, index: int | str) -> Json:
    if (scan := item.read(f"scans/{index}")) is None:
        raise MissingError(f"{item.about['name']}: has no such picture; reload the page")
    return scan


def display_jpeg(path: Path, longest: int = _LONGEST_SIDE) -> tuple[bytes, int]:
    """An upright JPEG of any picture, reduced if it is large, and the picture's own width."""
    with _decoding:
        rgb = read_picture(path).rgb
        return jpeg_of(rgb, longest), rgb.shape[1]


def thumbnail(path: Path, side: int) -> bytes:
    """Grey, if the picture cannot be read: the check of the data says why."""
    try:
        return display_jpeg(path, side)[0]
    except InputError:
        return jpeg_of(np.full((side, side, 3), 128, np.uint8))


def jpeg_of(rgb: Bytes, longest: int = _LONGEST_SIDE) -> bytes:
    picture, file = Image.fromarray(rgb), io.BytesIO()
    picture.thumbnail((longest, longest))
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()
