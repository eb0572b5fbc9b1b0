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


class ScaleCheck:
    """Checks, one by one, `count` pictures that are measured for a trained model."""

    def __init__(self, count: int, imaging: Imaging) -> None:
        self._count, self._imaging, self._scaled = count, imaging, 0

    def __call__(self, source: str, dpi: float | None) -> None:
        self._scaled += bool(dpi)
        model_dpi = self._imaging.dpi
        if needs_scale(self._imaging) and (model_dpi or self._scaled >= STRAY_TAGS * self._count):
            check_scale(source, dpi, model_dpi)


def with_checked_scales(
    pictures: Iterable["Measured"], count: int, imaging: Imaging
) -> Iterator["Measured"]:
    check = ScaleCheck(count, imaging)
    for picture in pictures:
        if not picture.problem:
            check(picture.source, picture.dpi)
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
