"""The gallery of an explored lot: one self-contained page."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np

from grainsort.report.page import render
from grainsort.training.exploration import Exploration, Kernel
from grainsort.vision.pictures import read_picture

_SHOWN = 24  # kernels of each group
_TILE = 68  # pixels
_TILE_SIDES = 1.1  # in lengths of a large kernel
_MM_AN_INCH = 25.4


@dataclass(frozen=True)
class GalleryRow:
    folder: str
    count: int
    length: float
    width: float
    tiles: list[tuple[str, bytes]]  # where each kernel is from, and its JPEG


def exploration_page(found: Exploration) -> str:
    """Each group's kernels run from the most usual to the least, all at one scale."""
    kernels = found.kernels
    units = np.array([_MM_AN_INCH / (k.picture.dpi or 1) if found.dpi else 1 for k in kernels])
    lengths = units * [kernel.picture.length[kernel.row] for kernel in kernels]
    widths = units * [kernel.picture.width[kernel.row] for kernel in kernels]
    members = [np.flatnonzero(found.groups == group) for group in range(len(found.counts))]
    shown = [_spread(rows[found.distances[rows].argsort()]) for rows in members]
    sides = _TILE_SIDES * np.maximum(lengths, np.quantile(lengths, 0.98)) / units
    tiles = _tiles((kernels[row], sides[row]) for row in np.concatenate(shown))
    groups = [
        GalleryRow(
            folder,
            len(rows),
            float(np.median(lengths[rows])),
            float(np.median(widths[rows])),
            [(_origin(kernels[row]), tiles[kernels[row]]) for row in chosen],
        )
        for folder, rows, chosen in zip(found.counts, members, shown, strict=True)
    ]
    return render(
        "exploration.html", found=found, groups=groups, tile=_TILE, version=version("grainsort")
    )


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(_SHOWN, len(rows))).round().astype(np.intp)]


def _origin(kernel: Kernel) -> str:
    name = Path(kernel.picture.source).name
    return name if kernel.is_alone else f"{name}, kernel {kernel.row + 1}"


def _tiles(sides: Iterable[tuple[Kernel, float]]) -> dict[Kernel, bytes]:
    """A square of so many pixels around each kernel. Each picture is read once."""
    by_source, tiles = defaultdict(list), {}
    for kernel, side in sides:
        by_source[kernel.picture.source].append((kernel, round(side)))
    for source, wanted in by_source.items():
        rgb = read_picture(source).rgb
        for kernel, side in wanted:
            cut, box = kernel.cut_from(rgb), kernel.picture.boxes[kernel.row]
            middle = box[:2] + box[2:] / 2 if kernel.is_alone else np.divide(cut.shape[1::-1], 2)
            square = cv2.getRectSubPix(cut, (side, side), middle.tolist())
            tile = cv2.resize(square, (2 * _TILE, 2 * _TILE), interpolation=cv2.INTER_AREA)
            tiles[kernel] = cv2.imencode(".jpg", tile[..., ::-1])[1].tobytes()
    return tiles
