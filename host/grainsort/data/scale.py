"""Sizes in pixels can be compared only if both scales are known, or neither is."""

from collections.abc import Sequence
from pathlib import Path

from grainsort.errors import InputError
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import read_header

_SCALE_FREE_SETS = {"histogram", "colour", "chords", "haralick", "haralick-mean", "leaf"}
_SIZES = ("area", "length", "width", "perimeter")
_STRAY_TAGS = 0.25  # as in training, a few tags among many pictures were set by some program
_ENOUGH_HEADERS = 64


def size_columns(features: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(features) if name.endswith(_SIZES)]


def needs_scale(imaging: Imaging) -> bool:
    return not _SCALE_FREE_SETS.issuperset(imaging.feature_sets)


def check_scale(source: Path | str, dpi: float | None, model_dpi: float | None) -> None:
    """Refuse a `source` at `dpi` if only it, or only the model, has a scale."""
    if model_dpi and not dpi:
        raise InputError(
            f"{source}: has no scale, and the model measures sizes at {model_dpi:g} dpi; give its "
            f"scale with --dpi (--dpi {model_dpi:g} if it was taken like the training pictures)"
        )
    if dpi and not model_dpi:
        raise InputError(
            f"{source}: is at {dpi:g} dpi, and the model's training pictures had no scale, so "
            "sizes cannot be compared; give their scale with --model-dpi "
            f"(--model-dpi {dpi:g} if they were taken in the same way)"
        )


def check_picture_scales(paths: Sequence[Path], imaging: Imaging, dpi: float | None) -> None:
    """For pictures that a trained model will measure. `dpi` takes the place of their tags."""
    if not paths or not needs_scale(imaging):
        return
    if dpi:
        check_scale(paths[0], dpi, imaging.dpi)
    elif imaging.dpi:
        for path in paths:
            check_scale(path, read_header(path).dpi, imaging.dpi)
    else:
        sample = paths[:: 1 + len(paths) // _ENOUGH_HEADERS]
        tagged = [(path, tag) for path in sample if (tag := read_header(path).dpi)]
        if len(tagged) >= _STRAY_TAGS * len(sample):
            check_scale(*tagged[0], None)
