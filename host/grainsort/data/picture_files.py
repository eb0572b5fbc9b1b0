"""Finding the pictures in folders."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from grainsort.errors import InputError
from grainsort.vision.suffixes import is_picture

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_UNREAD_PICTURES = {".heic", ".heif", ".avif", ".gif", ".jp2", ".dng", ".cr2", ".nef", ".arw"}


def find_pictures(*paths: Path | str, warnings: list[str] | None = None) -> list[Path]:
    """The files themselves, and the pictures anywhere below folders, with 2.jpg before 10.jpg.

    What is left out is told in `warnings`.
    """
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
        found = pictures_below(path, warnings) if path.is_dir() else [path]
        if not found:
            raise InputError(
                f"{path}: holds no JPEG, PNG, TIFF, BMP or WebP pictures; check the path"
            )
        files += found
    if scans := without_annotated(files, warnings):
        return scans
    raise InputError(f"{files[0]}: was drawn by --annotate; give the picture that it was made from")


def pictures_below(folder: Path, warnings: list[str] | None = None, depth: int = 99) -> list[Path]:
    files = _files_below(folder, depth)
    unread = [file for file in files if file.suffix.lower() in _UNREAD_PICTURES]
    if unread and warnings is not None:
        warnings.append(f"left out until saved as JPEG, PNG or TIFF: {some(unread)}")
    return list(filter(is_picture, files))


def without_annotated(files: Iterable[Path], warnings: list[str] | None) -> list[Path]:
    """An annotated picture shows kernels that its scan has already counted."""
    from grainsort.vision.annotate import is_annotated

    marked = [(file, is_annotated(file)) for file in files]
    if (drawn := [file for file, is_drawn in marked if is_drawn]) and warnings is not None:
        warnings.append(f"left out, being drawn by --annotate: {some(drawn)}")
    return [file for file, is_drawn in marked if not is_drawn]


def some(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    return ", ".join(map(str, paths[:3])) + more


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder), key=_natural)  # noqa: PTH208
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}); check the path") from error
    return [folder / n for n in names if not n.startswith(".") and n not in _SYSTEM_FOLDERS]


def _files_below(folder: Path, depth: int, above: tuple[Path, ...] = ()) -> list[Path]:
    if (real := folder.resolve()) in above or len(above) > depth:  # a link back up
        return []
    files = []
    for entry in entries(folder):
        files += _files_below(entry, depth, (*above, real)) if entry.is_dir() else [entry]
    return files
