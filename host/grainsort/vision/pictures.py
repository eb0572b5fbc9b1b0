"""Picture files to upright 8-bit RGB, with their scale where it can be trusted."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin  # noqa: F401

from grainsort.arrays import Bytes
from grainsort.errors import InputError

MAX_PIXELS = 180_000_000  # a scanner's whole A4 or Letter bed at 1200 dpi is 143 million
MAX_SIDE = 65_535
MAX_FILE_BYTES = 1_500_000_000  # the same scan as an uncompressed 48-bit TIFF is 860 MB
DPI_RANGE = (10.0, 100_000.0)

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes the place of Pillow's lower limit

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_BAND_PIXELS = 1 << 18
LOWEST_SCAN_DPI = 150  # programs stamp 72, 96, 120 or 144 on anything
_MAKE, _MODEL, _ORIENTATION, _EXIF = 0x10F, 0x110, 0x112, 0x8769
_EXPOSURE_TAGS = {0x829A, 0x829D, 0x920A}
_SCANNER = re.compile(
    r"scan|epson|lide|\bhp\b|hewlett|brother|fujitsu|plustek|microtek|mustek|avision|xerox|umax",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Picture:
    """`rgb` is (rows, columns, 3). `dpi` is None where the scale is not known."""

    rgb: Bytes
    dpi: float | None = None
    source: str = ""


@dataclass(frozen=True)
class Header:
    """What a file tells without being decoded."""

    pixels: int
    dpi: float | None


def check_dpi(dpi: float | None) -> None:
    low, high = DPI_RANGE
    if dpi is not None and not low <= dpi <= high:
        raise InputError(f"{dpi:g} dpi is not a usable scale; give {low:g} to {high:,.0f}")


def read_header(path: Path | str) -> Header:
    """Raises at once for a file that is no picture or is over the limits."""
    with _opened(Path(path)) as image:
        return Header(image.width * image.height, _scanner_dpi(image))


def read_picture(path: Path | str, dpi: float | None = None) -> Picture:
    """The picture as a viewer shows it. `dpi` overrides the file's own tag."""
    check_dpi(dpi)
    with _opened(Path(path)) as image:
        dpi = dpi or _scanner_dpi(image)
        orientation = image.format != "TIFF" and image.getexif().get(_ORIENTATION)
        rgb = _plain_jpeg(Path(path)) if (image.format, image.mode) == ("JPEG", "RGB") else None
        if rgb is None:
            image.load()  # which turns a TIFF upright by itself
            rgb = _deep_colour(Path(path), image, _rgb(image))
    return Picture(_upright(rgb, orientation), dpi, str(path))


def png_bytes(pixels: Bytes) -> bytes:
    """A grey or RGB array as a PNG file's content."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", ordered)[1].tobytes()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(
                f"{path}: {size / 1e9:.1f} GB is over the limit of {MAX_FILE_BYTES / 1e9:g} GB "
                "for a picture; save it compressed, or scan at a lower resolution"
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's remarks on odd metadata
            image = Image.open(path, formats=_FORMATS)
            try:
                _check_shape(path, image)
                yield image
            finally:
                image.close()
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(
            f"{path}: is not a JPEG, PNG, TIFF, BMP or WebP picture, or is damaged; "
            "save it again in one of these formats, or remove it"
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(
            f"{path}: the picture is cut off or damaged ({error}); copy it again, or remove it"
        ) from error


def _check_shape(path: Path, image: Image.Image) -> None:
    width, height = image.size
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(
            f"{path}: {width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} million "
            f"pixels and {MAX_SIDE} a side; scan at a lower resolution, or in parts"
        )
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        image.seek(1)
        is_preview = image.width * image.height * 4 < width * height
        image.seek(0)
        if not is_preview:
            raise InputError(f"{path}: holds several pages; save each scan as a file of its own")


def _scanner_dpi(image: Image.Image) -> float | None:
    """The resolution tag, unless it is a program's default or a camera's, which mean nothing."""
    across, down = map(float, image.info.get("dpi", (0, 0)))
    if not (LOWEST_SCAN_DPI - 0.5 <= across <= DPI_RANGE[1] and math.isclose(across, down)):
        return None
    exif = Image.Image.getexif(image)  # the PNG reader's own method decodes the whole picture
    device = f"{exif.get(_MAKE, '')} {exif.get(_MODEL, '')}".strip()
    if _EXPOSURE_TAGS & {*exif, *exif.get_ifd(_EXIF)} or (device and not _SCANNER.search(device)):
        return None
    return round(across, 1)  # PNG and BMP store whole pixels a metre


def _plain_jpeg(path: Path) -> Bytes | None:
    """Pillow's pixels in half its time and memory. None leaves the file to Pillow."""
    try:
        import simplejpeg

        return simplejpeg.decode_jpeg(path.read_bytes(), strict=True)
    except ImportError:  # it has no build for the board
        return None
    except ValueError as error:
        if "premature end" in str(error).lower():  # Pillow would fill the gap with grey
            raise
        return None


def _rgb(image: Image.Image) -> Bytes:
    """Converted a band at a time, so that a large scan is never held more than twice."""
    width, height = image.size
    rgb = np.empty((height, width, 3), np.uint8)
    deep = image.mode.startswith(("I", "F"))
    transparent = not deep and (image.mode.endswith(("A", "a")) or "transparency" in image.info)
    transparent &= image.mode != "LAB"
    backing = _backing(image) if transparent else None
    rows = max(1, _BAND_PIXELS // width)
    tops = range(0, height, rows)

    def band_at(top: int) -> Image.Image:
        return image.crop((0, top, width, min(top + rows, height)))

    white = _white_level(max(np.asarray(band_at(top)).max() for top in tops)) if deep else 255
    for top in tops:
        band = band_at(top)
        if deep:
            levels = np.nan_to_num(np.asarray(band, np.float32)) * (255 / white) + 0.5
            band = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
        elif backing:
            band = Image.alpha_composite(
                Image.new("RGBA", band.size, backing), band.convert("RGBA")
            )
        band = band if band.mode == "RGB" else band.convert("RGB")
        rgb[top : top + rows] = np.frombuffer(band.tobytes(), np.uint8).reshape(-1, width, 3)
    return rgb


def _deep_colour(path: Path, image: Image.Image, rgb: Bytes) -> Bytes:
    """Pillow keeps the top 8 of 16 bits, which leaves little of a 10- or 12-bit colour picture."""
    if image.format not in ("PNG", "TIFF") or image.mode not in ("RGB", "RGBA") or rgb.max() > 15:
        return rgb
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    deep = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if deep is None or deep.dtype != np.uint16 or deep.shape != rgb.shape:
        return rgb
    levels = cv2.convertScaleAbs(deep, alpha=255 / _white_level(deep.max()))
    return np.asarray(cv2.cvtColor(levels, cv2.COLOR_BGR2RGB))


def _white_level(brightest: float) -> int:
    """Cameras put 8, 10 or 12 bits into 16-bit files, and floating-point pictures end at 1."""
    return next((white for white in (1, 255, 1023, 4095) if brightest <= white), 65535)


def _backing(image: Image.Image) -> str:
    """The colour that takes the place of transparency: black, unless the objects are black."""
    size = min(image.width, 256), min(image.height, 256)
    sample = np.asarray(image.resize(size, 0).convert("RGBA"))
    opaque = sample[sample[..., 3] > 127, :3]
    return "white" if opaque.size and np.mean(opaque.max(axis=1) < 40) > 0.25 else "black"


def _upright(rgb: Bytes, orientation: object) -> Bytes:
    turned: np.ndarray = cv2.transpose(rgb) if orientation in (5, 6, 7, 8) else rgb
    for orientations, axis in (((2, 6), 1), ((3, 7), -1), ((4, 8), 0)):
        if orientation in orientations:
            cv2.flip(turned, axis, dst=turned)
    return turned
