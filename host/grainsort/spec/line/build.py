"""What is fixed when a line is built. All else is set through its registers."""

from dataclasses import dataclass, field

from grainsort.errors import InputError

MAX_VALVES = 32


@dataclass(frozen=True)
class LineBuild:
    """A field that changes no logic stays out of the repr, which names the compiled design."""

    valves: int = 4
    width = 2048  # of the standard chute
    valve_pins: tuple[str, ...] = field(default=(), repr=False)  # by default the board's own

    def __post_init__(self) -> None:
        if not 1 <= self.valves <= MAX_VALVES:
            raise InputError(f"a line has 1 to {MAX_VALVES} valves, not {self.valves}")
