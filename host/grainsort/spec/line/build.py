"""What is fixed when a line is built. All else is set through its registers."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from grainsort.errors import InputError
from grainsort.spec.line.camera import PixelFormat
from grainsort.spec.line.features import LEARNED, MEANS, MeanFeature
from grainsort.spec.line.pixels import MAX_WIDTH, MIN_BUILD_WIDTH

if TYPE_CHECKING:  # `--help` reads this file, and must not wait for numpy
    from grainsort.spec.line.filters import Filters
else:
    Filters = Any  # cattrs reads the annotation; a saved build leaves its filters to the model

MAX_VALVES = 128
MAX_VALVE_PINS = 32


@dataclass(frozen=True)
class LineBuild:
    """A field that changes no logic stays out of the repr, which names the compiled design.

    The valves are on a `bar` of shift registers, or else each has a pin. A strip may be narrower
    than `width`. A model's learned `filters` are built into the logic.
    With a `camera` format, the line has the camera port.
    """

    valves: int = 4
    valve_pins: tuple[str, ...] = field(default=(), repr=False)  # by default the board's own
    bar: bool = False
    width: int = 2048
    filters: "Filters | None" = None
    camera: PixelFormat | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.valves <= MAX_VALVES:
            raise InputError(f"a line has 1 to {MAX_VALVES} valves, not {self.valves}")
        if not self.bar and self.valves > MAX_VALVE_PINS:
            raise InputError(
                f"up to {MAX_VALVE_PINS} valves can have a pin each; for {self.valves}, leave out "
                "--valve-pin and use a valve bar"
            )
        if not MIN_BUILD_WIDTH <= self.width <= MAX_WIDTH:
            raise InputError(
                f"a line is built for {MIN_BUILD_WIDTH} to {MAX_WIDTH:,} pixels, not {self.width:,}"
            )

    def __str__(self) -> str:
        wiring = "a bar" if self.bar else "their own pins"
        port = f", a camera port for {self.camera}" if self.camera else ""
        return f"{self.valves} valves on {wiring}, up to {self.width:,} pixels{port}"

    @classmethod
    def of(
        cls,
        valves: int | None = None,
        width: int | None = None,
        valve_pins: tuple[str, ...] = (),
        board_pins: int = valves,
        camera: PixelFormat | None = None,
    ) -> "LineBuild":
        """With a bar if the valves outnumber the board's usual pins, and no others are given."""
        valves = valves or len(valve_pins) or board_pins
        bar = not valve_pins and valves > board_pins
        return cls(valves, valve_pins, bar, width or cls.width, camera=camera)

    def holding(self, filters: "Filters | None") -> "LineBuild":
        return replace(self, filters=filters)

    @property
    def means(self) -> tuple[MeanFeature, ...]:
        """Those that the labeller sums."""
        return MEANS + LEARNED[: self.filters.channels if self.filters else 0]

    @property
    def memory_columns(self) -> int:
        """The length of the line memories: a power of two."""
        return 1 << (self.width - 1).bit_length()
