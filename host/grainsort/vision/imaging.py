"""How pictures become features. A model keeps these settings, so it always measures alike."""

from dataclasses import dataclass
from typing import Literal

from grainsort.vision.stream.detection import Detection

Subject = Literal["kernels", "fruit", "leaf"]


@dataclass(frozen=True)
class Imaging:
    """`subject` picks the segmentation; `dpi` is the scale that the features are taken at.

    `detection` is the line's threshold and size limits. With the `stream` set, it takes the place
    of the segmentation.
    """

    feature_sets: tuple[str, ...] = ("histogram", "size", "colour")
    subject: Subject = "kernels"
    dpi: float | None = None
    detection: Detection | None = None
