"""Where the line's pixels come from: cameras, videos, pictures or the synthetic belt."""

import itertools
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.errors import InputError
from grainsort.runtime.line.blocks import PREFIX, BlockFolder, is_blocks
from grainsort.runtime.line.cameras.camera import Camera, Controls, Opener, Survey, locked, survey
from grainsort.runtime.line.cameras.genicam import GenicamCamera, is_genicam
from grainsort.runtime.line.cameras.opencv import OpenCvCamera
from grainsort.runtime.line.cameras.strip import CameraStrip
from grainsort.runtime.line.frames import Losses, StripZoom, check_advance, strip_of
from grainsort.runtime.line.port import capture
from grainsort.runtime.line.port.driver import PortDriver
from grainsort.runtime.line.port.options import PORT, PortOptions, is_port
from grainsort.runtime.line.references import References
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.pixels import MAX_WIDTH
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import check_dpi, read_picture
from grainsort.vision.stream.balance import balanced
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
    unscaled_width: int | None = None
    losses: Callable[[], Losses] = Losses
    camera: CameraStrip | None = None
    port: PortDriver | None = None  # its chunks have gaps between them


@dataclass(frozen=True, kw_only=True)
class StripOptions(PortOptions):
    """Pictures are taken to be at `dpi`. From `kernels` on, they are for the synthetic belt."""

    dpi: float | None = None
    advance: int | None = None
    references: Path | None = None
    survey: Survey | None = None  # of a camera that is in use, and so cannot be looked at now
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
    camera: Callable[[str], Camera] | None = None


def open_source(name: str, imaging: Imaging = _AS_TAKEN, **options: Any) -> Source:
    """`name` is of one of SOURCE_KINDS, and `options` are those of `StripOptions`."""
    strip = StripOptions(**options)
    check_dpi(strip.dpi)
    return _kind_of(name).open(name, strip, imaging)


def frames_of(
    name: str, controls: Controls | None = None, port: PortOptions | None = None
) -> Generator[Bytes, None, None]:
    """One frame or more, as they were taken. A camera is locked at the `controls`."""
    if is_port(name):
        return capture.port_frames(port or PortOptions())
    if is_camera(name):
        return _camera_frames(_opener(name), controls)
    if (frames := _kind_of(name).frames) is None:
        raise InputError(f"{name}: has no frames; give a camera, a video or a picture")
    return frames(name)


def controls_of(name: str) -> Controls | None:
    """Those that a camera chooses for what it sees now, if it can be locked at them."""
    seen = survey(_opener(name), None) if is_camera(name) else None
    return seen.controls if seen and seen.is_locked else None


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
    if not options.references:  # or the flat field would correct the light a second time
        rgb = balanced(rgb, imaging.backing)
    if len(rgb) <= MAX_WIDTH < rgb.shape[1] and imaging.aspect == 1:
        rgb = rgb.transpose(1, 0, 2)  # it fits sideways, and no feature can tell
    rows, columns = _lit(rgb, imaging, name)
    rgb, lines = rgb[rows], max(1, _CHUNK_PIXELS // rgb.shape[1])
    parts = (rgb[top : top + lines] for top in range(0, len(rgb), lines))
    return Source(name, rgb.shape[1], _numbered(parts), columns, (), picture.rgb.shape[1])


def _open_frames(name: str, options: StripOptions, imaging: Imaging) -> Source:
    strip = strip_of(frames_of(name), options.advance, name, may_turn=not options.references)
    return _scaled(name, strip, options, imaging)


def _open_blocks(name: str, options: StripOptions, imaging: Imaging) -> Source:
    folder = BlockFolder(name)
    source = _scaled(name, folder.rows(), options, imaging)
    return replace(source, warnings=folder.warnings, losses=folder.losses)


def _scaled(name: str, strip: Iterator[Bytes], options: StripOptions, imaging: Imaging) -> Source:
    zoom, unscaled = StripZoom(imaging.zoom(options.dpi)), next(strip)
    first = zoom(unscaled)
    chunks = _numbered(filter(len, itertools.chain([first], map(zoom, strip))))
    columns = _lit(first, imaging, name)[1]
    return Source(name, first.shape[1], chunks, columns, (), unscaled.shape[1])


def _open_camera(name: str, options: StripOptions, imaging: Imaging) -> Source:
    controls = References.load(options.references).controls if options.references else None
    seen, zoom = options.survey or survey(_opener(name), controls), imaging.zoom(options.dpi)
    check_advance(options.advance, len(seen.rgb))
    view, warnings = zoomed(seen.rgb, zoom), []
    if not seen.is_locked:
        warnings.append(f"{name}: its exposure and white balance cannot be locked from here")
    elif not controls:
        warnings.append(
            f"{name}: its exposure is locked at what it chose just now, which may differ from "
            "training's; keep one with `grainsort line references`, and give --references"
        )
    if seen.age is None:
        warnings.append(f"{name}: gives no capture times, so dropped frames may go unnoticed")
    camera = CameraStrip(name, _opener(name), seen, options.advance, zoom)
    columns, chunks = _lit(view, imaging, name)[1], camera.chunks()
    return Source(
        name, view.shape[1], chunks, columns, warnings, seen.rgb.shape[1], camera.losses, camera
    )


def _open_port(name: str, options: StripOptions, imaging: Imaging) -> Source:
    return port_source("the camera port", capture.open_port(options), imaging)


def port_source(name: str, port: PortDriver, imaging: Imaging) -> Source:
    try:
        columns = _lit(capture.first_lines(port), imaging, name)[1]
    except BaseException:
        port.close()
        raise
    is_stretched = bool(port.options.encoder) and not port.options.line_rate
    stretched = f"{name}: without --line-rate, kernels look longer as the belt slows"
    blocks = capture.port_blocks(port)
    return Source(name, port.width, blocks, columns, [stretched] * is_stretched, port=port)


def _opener(name: str) -> Opener:
    camera = _kind_of(name).camera
    assert camera
    return partial(camera, name)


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
    return any(kind.camera and kind.matches(name) for kind in SOURCE_KINDS)


def _is_opencv_camera(name: str) -> bool:
    return bool(_CAMERA.fullmatch(name)) and not Path(name).is_file()


def is_synthetic(name: str) -> bool:
    return name.lower() == SYNTHETIC


def _picture_frames(name: str) -> Generator[Bytes, None, None]:
    yield read_picture(name).rgb


def _block_frames(name: str) -> Generator[Bytes, None, None]:
    yield from BlockFolder(name).rows()


def _camera_frames(opener: Opener, controls: Controls | None) -> Generator[Bytes, None, None]:
    with locked(opener, controls) as camera:
        while True:
            yield camera.read().rgb


def _video_frames(name: str) -> Generator[Bytes, None, None]:
    capture = cv2.VideoCapture(str(Path(name).resolve()))
    try:
        if not (read := capture.read())[0]:
            raise InputError(
                f"{name}: is no picture or video that gives frames; check it, or give another"
            )
        while read[0]:
            yield np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), np.uint8)
            read = capture.read()
    finally:
        capture.release()


# The first that matches a name opens it.
SOURCE_KINDS = (
    SourceKind(SYNTHETIC, is_synthetic, _open_belt),
    SourceKind(PORT, is_port, _open_port),
    SourceKind(f"{PREFIX}FOLDER", is_blocks, _open_blocks, _block_frames),
    SourceKind("genicam:ID", is_genicam, _open_camera, camera=GenicamCamera),
    SourceKind("a picture", is_picture, _open_picture, _picture_frames),
    SourceKind("camera:N", _is_opencv_camera, _open_camera, camera=OpenCvCamera),
    SourceKind("a video", lambda name: Path(name).is_file(), _open_frames, _video_frames),
)
