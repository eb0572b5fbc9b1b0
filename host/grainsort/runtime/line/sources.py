"""Where the line's pixels come from: a camera, a video, a picture or the synthetic belt."""

import itertools
import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.runtime.line.frames import strip_of
from grainsort.vision.pictures import check_dpi, read_picture
from grainsort.vision.stream.detection import MAX_WIDTH
from grainsort.vision.stream.pixels import at_scale
from grainsort.vision.suffixes import is_picture
from grainsort.vision.synthetic import BELT_DPI, BeltChunk, render_belt

SYNTHETIC = "synthetic"
_CAMERA = re.compile(r"camera|(camera:?|/dev/video|)\d{1,3}", re.IGNORECASE)
_CHUNK_PIXELS = 1 << 17
_BELT_MM = 50
_BELT_COVERAGE = 0.06
_POOL = 500


@dataclass(frozen=True)
class Source:
    """One pass over a strip. Only the synthetic belt's chunks say where their kernels are."""

    name: str
    width: int
    chunks: Iterator[BeltChunk]


def open_source(
    name: str,
    *,
    model_dpi: float | None = None,
    dpi: float | None = None,
    advance: int | None = None,
    kernels: int | None = None,
    width: int | None = None,
    coverage: float | None = None,
    seed: int = 0,
) -> Source:
    """`name` is "synthetic", "camera" or "camera:N", or the path of a picture or video.

    Pictures are brought from `dpi` to `model_dpi`, where both are known. The options from
    `kernels` on are for the synthetic belt, which is endless by default.
    """
    check_dpi(dpi)
    if name.lower() == SYNTHETIC:
        scale = model_dpi or dpi or BELT_DPI
        width = width or min(MAX_WIDTH, round(_BELT_MM * scale / 25.4))
        belt = render_belt(
            kernels,
            seed=seed,
            width=width,
            dpi=scale,
            coverage=coverage or _BELT_COVERAGE,
            lines=min(256, _CHUNK_PIXELS // width),
            pool=_POOL,
        )
        return Source("the synthetic belt", width, belt)
    if not is_picture(name):
        frames = (at_scale(rgb, dpi, model_dpi) for rgb in frames_of(name))
        return _source(name, strip_of(frames, advance, name))
    picture = read_picture(name, dpi)
    rgb = at_scale(picture.rgb, picture.dpi, model_dpi)
    if len(rgb) <= MAX_WIDTH < rgb.shape[1]:  # it fits sideways, and no feature can tell
        rgb = rgb.transpose(1, 0, 2)
    lines = max(1, _CHUNK_PIXELS // rgb.shape[1])
    return _source(name, (rgb[top : top + lines] for top in range(0, len(rgb), lines)))


def _source(name: str, parts: Iterator[Bytes]) -> Source:
    first = next(parts)
    if (width := first.shape[1]) > MAX_WIDTH:
        raise InputError(
            f"{name}: is {width:,} pixels wide, and the line takes {MAX_WIDTH:,}; "
            "crop it, or use a lower resolution for both training and sorting"
        )
    return Source(name, width, _numbered(itertools.chain([first], parts)))


def _numbered(parts: Iterable[Bytes]) -> Iterator[BeltChunk]:
    line = 0
    for rgb in parts:
        yield BeltChunk(line, np.ascontiguousarray(rgb), ())
        line += len(rgb)


def is_camera(name: str) -> bool:
    return bool(_CAMERA.fullmatch(name)) and not Path(name).is_file()


def frames_of(name: str) -> Generator[Bytes, None, None]:
    """One frame or more, of a camera, a video or a picture."""
    if is_picture(name):
        yield read_picture(name).rgb
        return
    if is_camera(name):
        capture = cv2.VideoCapture(int(re.sub(r"\D", "", name) or 0))
    elif Path(name).is_file():
        capture = cv2.VideoCapture(str(Path(name).resolve()))
    else:
        raise InputError(f"{name}: is no file; give a picture, a video, camera:N or {SYNTHETIC}")
    try:
        if not (read := capture.read())[0]:
            kind = "camera" if is_camera(name) else "picture or video"
            raise InputError(f"{name}: is no {kind} that gives frames; check it, or give another")
        while read[0]:
            yield np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), np.uint8)
            read = capture.read()
    finally:
        capture.release()
