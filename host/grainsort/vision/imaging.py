"""How pictures become features. A model keeps these settings, so it always measures alike."""

from dataclasses import dataclass
from typing import Literal

Subject = Literal["kernels", "fruit", "leaf"]


@dataclass(frozen=True)
class Imaging:
    """`subject` picks the segmentation; `dpi` is the scale that the features are taken at."""

    feature_sets: tuple[str, ...] = ("histogram", "size", "colour")
    subject: Subject = "kernels"
    dpi: float | None = None
