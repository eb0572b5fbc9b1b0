"""Which file names are pictures. Tables ask too, so this loads no imaging library."""

from pathlib import Path

SUFFIXES = frozenset((".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"))


def is_picture(path: Path | str) -> bool:
    """Whether the name is that of a picture file."""
    return Path(path).suffix.lower() in SUFFIXES
