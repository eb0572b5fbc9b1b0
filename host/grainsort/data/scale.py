"""Sizes in pixels can be compared only if both scales are known, or neither is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grainsort.errors import InputError
from grainsort.vision.imaging import Imaging

if TYPE_CHECKING:  # OpenCV and Pillow are slow to load, and a table needs neither
    from grainsort.vision.measure import Measured

_SCALE_FREE_SETS = {"histogram", "colour", "chords", "haralick", "haralick-mean", "leaf"}
_SIZES = ("area", "length", "width", "perimeter")
STRAY_TAGS = 0.25  # as in training, a few tags among many pictures were set by some program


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
            f"(--model-dpi {dpi:g} if they were taken in the same way), or train again with --dpi"
        )


def with_checked_scales(
    pictures: Iterable["Measured"], count: int, imaging: Imaging
) -> Iterator["Measured"]:
    """Passes on `count` pictures that were measured for a trained model."""
    scaled, matters = 0, needs_scale(imaging)
    for picture in pictures:
        scaled += bool(picture.dpi)
        if matters and not picture.problem and (imaging.dpi or scaled >= STRAY_TAGS * count):
            check_scale(picture.source, picture.dpi, imaging.dpi)
        yield picture


def with_model_dpi(imaging: Imaging | None, dpi: float) -> Imaging:
    """For a model whose training pictures were at `dpi`, but did not say so."""
    from grainsort.vision.pictures import check_dpi

    check_dpi(dpi)
    if imaging is None:
        raise InputError("the model was trained on a table and has no scale; leave out --model-dpi")
    if imaging.dpi and imaging.dpi != dpi:
        raise InputError(f"the model has a scale, {imaging.dpi:g} dpi; leave out --model-dpi")
    return replace(imaging, dpi=dpi)
