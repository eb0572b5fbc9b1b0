"""How pictures become features. A model keeps these settings, so it always measures alike."""

from dataclasses import dataclass
from typing import Literal

from grainsort.errors import InputError
from grainsort.spec.line.filters import Filters
from grainsort.vision.stream.balance import Colour
from grainsort.vision.stream.detection import Detection, check_aspect

Subject = Literal["kernels", "fruit", "leaf"]
MAX_SHRINK = 64


@dataclass(frozen=True)
class Imaging:
    """`subject` picks the segmentation; pictures are brought to the scale `dpi`.

    The rest is for the line. With the `stream` set, `detection` takes the place of the
    segmentation. Pictures are then made `shrink` times smaller still; 0 lets training choose.
    A pixel is `aspect` times as long, in the direction of travel, as it is wide.
    `filters` give the `learned` set. Each picture is balanced so that its backing has the
    colour `backing`, if there is one.
    """

    feature_sets: tuple[str, ...] = ("histogram", "size", "colour")
    subject: Subject = "kernels"
    dpi: float | None = None
    detection: Detection | None = None
    shrink: int = 1
    aspect: float = 1.0
    filters: Filters | None = None
    backing: Colour | None = None

    def __post_init__(self) -> None:
        check_aspect(self.aspect)
        if "learned" in self.feature_sets and not self.filters:
            raise InputError(
                "the `learned` features come from filters that only `grainsort train` learns; "
                "leave them out here, or use a model that has them"
            )
        if self.backing and not all(1 <= level <= 255 for level in self.backing):
            raise ValueError("the backing's red, green and blue must be from 1 to 255")
        if not 0 <= self.shrink <= MAX_SHRINK:
            raise InputError(f"--shrink {self.shrink}: give 1 to {MAX_SHRINK}")

    @property
    def working_dpi(self) -> float | None:
        """The scale of the features."""
        return self.dpi and self.dpi * self.zoom(self.dpi)

    def zoom(self, dpi: float | None) -> float:
        """From a picture of this scale to the one that the features are taken at."""
        return (self.dpi / dpi if self.dpi and dpi else 1) / max(self.shrink, 1)
