"""The options that say which line to build."""

from dataclasses import dataclass
from typing import Annotated

from grainsort.commands.declaration import CommandOptions, Option
from grainsort.errors import InputError
from grainsort.spec.line.build import MAX_VALVES, LineBuild
from grainsort.spec.line.camera import PixelFormat
from grainsort.spec.line.pixels import MAX_WIDTH, MIN_BUILD_WIDTH


@dataclass(frozen=True, kw_only=True)
class LineBuildOptions(CommandOptions):
    line: Annotated[bool, Option("Put the whole sorting line around the core.")] = False
    valves: Annotated[
        int | None,
        Option(
            "With --line: how many valves. More than the board has pins for go on a valve bar.",
            "N",
            default="the board's usual pins, mostly 4",
            limits=(1, MAX_VALVES),
        ),
    ] = None
    width: Annotated[
        int | None,
        Option(
            "With --line: the widest strip.",
            "PIXELS",
            default=f"{LineBuild.width:,}",
            limits=(MIN_BUILD_WIDTH, MAX_WIDTH),
        ),
    ] = None
    camera: Annotated[
        PixelFormat | None,
        Option("With --line: add the camera port, for these pixels.", default="no port"),
    ] = None

    def line_build(
        self, valve_pins: tuple[str, ...] = (), board_pins: int = LineBuild.valves
    ) -> LineBuild | None:
        if self.line:
            return LineBuild.of(self.valves, self.width, valve_pins, board_pins, self.camera)
        given = {
            "--valves": self.valves,
            "--width": self.width,
            "--valve-pin": valve_pins,
            "--camera": self.camera,
        }
        if option := next(filter(given.get, given), None):
            raise InputError(f"{option} needs --line")
        return None
