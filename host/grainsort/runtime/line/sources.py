"""Where the line's pixels come from: a camera, a video, a picture or the synthetic belt."""

import itertools
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.runtime.line.frames import StripZoom, strip_of
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.pixels import MAX_WIDTH
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import check_dpi, read_picture
from grainsort.vision.stream.lit import check_backing, lit_part
from grainsort.vision.stream.pixels import zoomed
from grainsort.vision.suffixes import is_picture
from grainsort.vision.synthetic import BELT_DPI, BeltChunk, render_belt

SYNTHETIC = "synthetic"
_CAMERA = re.compile(r"camera|(camera:?|/dev/video|)\d{1,3}", re.IGNORECASE)
_CHUNK_PIXELS = 1 << 17
_BELT_MM = 50
_BELT_COVERAGE = 0.06
_POOL = 500
_AS_TAKEN = Imaging()


@dataclass(frozen=True)
class Source:
    """One pass over a strip. Only a simulated one's chunks say where their kernels are.

    `columns` are the first and last that are lit, where the first lines show that.
    """

    name: str
    width: int
    chunks: Iterator[BeltChunk]
    columns: tuple[int, int] | None = None
    warnings: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class StripOptions:
    """Pictures are taken to be at `dpi`. From `kernels` on, they are for the synthetic belt."""

    dpi: float | None = None
    advance: int | None = None
    kernels: int | None = None  # by default the belt is endless
    width: int | None = None
    coverage: float | None = None
    seed: int = 0


@dataclass(frozen=True)
class SourceKind:
    """`open` gets the name, the options and the model's imaging, which gives the scale."""

    description: str
    matches: Callable[[str], bool]
    open: Callable[[str, StripOptions, Imaging], Source]
    frames: Callable[[str], Generator[Bytes, None, None]] | None = None


def open_source(name: str, imaging: Imaging = _AS_TAKEN, **options: Any) -> Source:
    """`name` is of one of SOURCE_KINDS, and `options` are those of `StripOptions`."""
    strip = StripOptions(**options)
    check_dpi(strip.dpi)
    return _kind_of(name).open(name, strip, imaging)


def frames_of(name: str) -> Generator[Bytes, None, None]:
    """One frame or more, as the camera took them."""
    if (frames := _kind_of(name).frames) is None:
        raise InputError(f"{name}: has no frames; give a camera, a video or a picture")
    return frames(name)


def _kind_of(name: str) -> SourceKind:
    for kind in SOURCE_KINDS:
        if kind.matches(name):
            return kind
    raise InputError(f"{name}: is no file; give {' or '.join(k.description for k in SOURCE_KINDS)}")


def _open_belt(name: str, options: StripOptions, imaging: Imaging) -> Source:
    scale = imaging.working_dpi or options.dpi or BELT_DPI
    width = options.width or min(LineBuild.width, round(_BELT_MM * scale / 25.4))
    belt = render_belt(
        options.kernels or None,
        seed=options.seed,
        width=width,
        dpi=scale,
        coverage=options.coverage or _BELT_COVERAGE,
        lines=min(256, _CHUNK_PIXELS // width),
        pool=_POOL,
    )
    return Source("the synthetic belt", width, belt)


def _open_picture(name: str, options: StripOptions, imaging: Imaging) -> Source:
    picture = read_picture(name, options.dpi)
    rgb = zoomed(picture.rgb, imaging.zoom(picture.dpi))
    if len(rgb) <= MAX_WIDTH < rgb.shape[1] and imaging.aspect == 1:
        rgb = rgb.transpose(1, 0, 2)  # it fits sideways, and no feature can tell
    rows, columns = _lit(rgb, imaging, name)
    rgb, lines = rgb[rows], max(1, _CHUNK_PIXELS // rgb.shape[1])
    parts = (rgb[top : top + lines] for top in range(0, len(rgb), lines))
    return Source(name, rgb.shape[1], _numbered(parts), columns)


def _open_frames(name: str, options: StripOptions, imaging: Imaging) -> Source:
    strip = strip_of(frames_of(name), options.advance, name)
    parts = map(StripZoom(imaging.zoom(options.dpi)), strip)
    first = next(parts)
    columns = _lit(first, imaging, name)[1]
    return Source(name, first.shape[1], _numbered(itertools.chain([first], parts)), columns)


def _lit(rgb: Bytes, imaging: Imaging, name: str) -> tuple[slice, tuple[int, int] | None]:
    """The lit rows and columns of the first lines, if the line can take them at all."""
    if (width := rgb.shape[1]) > MAX_WIDTH:
        raise InputError(
            f"{name}: is {width:,} pixels wide, and the line takes {MAX_WIDTH:,}; "
            "crop it, or use a lower resolution for both training and sorting"
        )
    if not imaging.detection:
        return slice(None), None
    check_backing(rgb, imaging.detection.colours, name)
    return lit_part(rgb, imaging.detection.colours)


def _numbered(parts: Iterable[Bytes]) -> Iterator[BeltChunk]:
    line = 0
    for rgb in parts:
        yield BeltChunk(line, np.ascontiguousarray(rgb), ())
        line += len(rgb)


def is_camera(name: str) -> bool:
    return bool(_CAMERA.fullmatch(name)) and not Path(name).is_file()


def is_synthetic(name: str) -> bool:
    return name.lower() == SYNTHETIC


def _picture_frames(name: str) -> Generator[Bytes, None, None]:
    yield read_picture(name).rgb


def _camera_frames(name: str) -> Generator[Bytes, None, None]:
    return _captured(cv2.VideoCapture(int(re.sub(r"\D", "", name) or 0)), name, "camera")


def _video_frames(name: str) -> Generator[Bytes, None, None]:
    return _captured(cv2.VideoCapture(str(Path(name).resolve())), name, "picture or video")


def _captured(capture: cv2.VideoCapture, name: str, kind: str) -> Generator[Bytes, None, None]:
    try:
        if not (read := capture.read())[0]:
            raise InputError(f"{name}: is no {kind} that gives frames; check it, or give another")
        while read[0]:
            yield np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), np.uint8)
            read = capture.read()
    finally:
        capture.release()


# The first that matches a name opens it.
SOURCE_KINDS = (
    SourceKind(SYNTHETIC, is_synthetic, _open_belt),
    SourceKind("a picture", is_picture, _open_picture, _picture_frames),
    SourceKind("camera:N", is_camera, _open_frames, _camera_frames),
    SourceKind("a video", lambda name: Path(name).is_file(), _open_frames, _video_frames),
)
