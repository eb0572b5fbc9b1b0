"""Whether the scale of a line's source is known well enough for the model."""

import numpy as np

from grainsort.data.scale import check_scale, needs_scale, size_columns
from grainsort.runtime.line.blocks import is_blocks
from grainsort.runtime.line.sources import is_synthetic
from grainsort.runtime.model import Model
from grainsort.vision.pictures import read_header
from grainsort.vision.suffixes import is_picture


def check_source_scale(model: Model, source: str, dpi: float | None) -> None:
    """A camera or a video cannot state its scale, so it is usually taken to have the model's.

    If that is wrong, its kernels fit no class, and the gate and the lot's check find it. They
    cannot where size separates the classes: there the scale must be given.
    """
    if not model.imaging or not needs_scale(model.imaging) or is_synthetic(source):
        return
    if is_picture(source) and not is_blocks(source):
        check_scale(source, dpi or read_header(source).dpi, model.imaging.dpi)
    elif dpi or _size_separates_classes(model):
        check_scale(source, dpi, model.imaging.dpi)


def _size_separates_classes(model: Model) -> bool:
    sizes, record = size_columns(model.features), model.training
    spread = record.class_deviations[:, sizes].mean(axis=0)
    return bool((np.ptp(record.class_means[:, sizes], axis=0) > spread).any())
