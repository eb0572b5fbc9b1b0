"""The Vivado project: the scripts for a board or a chip, and one design's settings."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grainsort.errors import InputError, ToolError
from grainsort.hdl.axi import AxiStream
from grainsort.hdl.export import SHELL_MODULE
from grainsort.spec.boards import BoardSpec, family_script
from grainsort.spec.line import bar, camera
from grainsort.spec.line.build import LineBuild
from grainsort.spec.registers import ADDRESS_BITS, CLOCK_MHZ
from grainsort.tools import run_tool

_SCRIPT = "build.tcl"
_COMMAND = ("vivado", "-mode", "batch", "-source", _SCRIPT)
COMMAND_LINE = shlex.join(_COMMAND)
_CROSSING_NS = 8


@dataclass(frozen=True)
class Pins:
    """A port of the top module that leaves the chip. It is pulled low.

    Its timing is free, unless it is the camera's clock or is `sampled` by it.
    """

    port: str
    direction: str  # "I" or "O"
    places: tuple[str, ...]  # package pins, bit 0 first
    sampled: bool = False

    def constraints(self, board: BoardSpec) -> list[str]:
        lines = []
        for bit, place in enumerate(self.places):
            name = f"{self.port}[{bit}]" if len(self.places) > 1 else self.port
            settings = f"PACKAGE_PIN {place} IOSTANDARD {board.pins.io_standard} PULLDOWN true"
            port = f"[get_ports {{{name}}}]"
            lines += [f"set_property -dict {{{settings}}} {port}", *self._timing(port, board)]
        return lines

    def _timing(self, port: str, board: BoardSpec) -> list[str]:
        period, own = 1000 / camera.MAX_CLOCK_MHZ, f"[get_clocks {camera.CLOCK_PIN}]"
        if self.port == camera.CLOCK_PIN:
            # Only Gray codes and the FIFO's words cross. Each must arrive within one cycle.
            limit = f"set_max_delay -datapath_only {_CROSSING_NS}"
            line_clock = f"[get_clocks {board.vivado.clock}]"
            return [
                f"create_clock -name {self.port} -period {period:.3f} {port}",
                f"{limit} -from {own} -to {line_clock}",
                f"{limit} -from {line_clock} -to {own}",
            ]
        if self.sampled:
            return [
                f"set_input_delay -clock {own} -max {period - camera.SETUP_NS:.3f} {port}",
                f"set_input_delay -clock {own} -min {camera.HOLD_NS:.3f} {port}",
                f"set_property IOB TRUE {port}",
            ]
        return [f"set_false_path -{'from' if self.direction == 'I' else 'to'} {port}"]


def line_pins(board: BoardSpec, build: LineBuild) -> list[Pins]:
    """The line's ports. Refuses a pin that the board lacks, or that two signals would share."""
    pinout, file = board.pins, board.folder / "board.toml"
    given = tuple(map(str.upper, build.valve_pins))
    pins = [
        *(_bar_pins(board) if build.bar else [_valve_pins(board, build.valves, given)]),
        Pins("healthy", "O", (pinout.healthy,)),
        Pins("trigger", "I", (pinout.trigger,)),
        *(_camera_pins(board, build.camera) if build.camera else ()),
    ]
    places = [place for pin in pins for place in pin.places]
    for place in places:
        source = f"--valve-pin {place}" if place in given else f"{file}: pin {place}"
        if not any(place in header for header in pinout.headers.values()):
            raise InputError(
                f"{source}: no header of the {board.title} has this pin; give package "
                f"pins such as {pinout.valves[0]}, from {file}"
            )
        if places.count(place) > 1:
            users = " and ".join(pin.port for pin in pins if place in pin.places)
            raise InputError(f"{source}: is used twice, by {users}; give package pins, each once")
    return pins


def _valve_pins(board: BoardSpec, valves: int, given: tuple[str, ...]) -> Pins:
    if len(places := given or board.pins.valves[:valves]) != valves:
        raise InputError(f"give --valve-pin once for each of the {valves} valves")
    return Pins("valves", "O", places)


def _bar_pins(board: BoardSpec) -> list[Pins]:
    file, places = board.folder / "board.toml", board.pins.bar
    if not places:
        raise InputError(f"{file}: names no pins for a valve bar; add `bar` under [pins]")
    if places[-1] in board.pins.pulled_up_at_boot:
        raise InputError(
            f"{file}: pin {places[-1]} is high after every boot, which would enable the bar's "
            "valves; choose another pin for its enable"
        )
    return [Pins(port, "O", (place,)) for port, place in zip(bar.PINS, places, strict=True)]


def _camera_pins(board: BoardSpec, pixel_format: camera.PixelFormat) -> list[Pins]:
    file, pins, bits = (
        board.folder / "board.toml",
        board.pins.camera,
        camera.DATA_PINS[pixel_format],
    )
    if not pins or board.addresses.capture_dma is None:
        raise InputError(
            f"{file}: has no camera port; add [pins.camera], and `capture_dma` under [addresses]"
        )
    if len(pins.data) < bits:
        raise InputError(
            f"{file}: has {len(pins.data)} data pins for a camera, and {pixel_format} needs "
            f"{bits}; add pins, or choose another --camera"
        )
    if pins.clock not in pins.clock_inputs:
        raise InputError(
            f"{file}: pin {pins.clock} cannot take the camera's clock; choose one of "
            f"{', '.join(pins.clock_inputs)}"
        )
    return [
        Pins(camera.CLOCK_PIN, "I", (pins.clock,)),  # first, since the next three refer to it
        Pins("camera_line_valid", "I", (pins.line_valid,), sampled=True),
        Pins("camera_frame_valid", "I", (pins.frame_valid,), sampled=True),
        Pins("camera_data", "I", pins.data[:bits], sampled=True),
        Pins("line_trigger", "O", (pins.line_trigger,)),
        Pins("encoder_a", "I", pins.encoder[:1]),
        Pins("encoder_b", "I", pins.encoder[1:]),
    ]


def write_project(
    folder: Path, board: BoardSpec, *, top: str = SHELL_MODULE, pins: Sequence[Pins] = ()
) -> None:
    """`top`.v must join these files. It has the shell's AXI ports, and any of `pins`."""
    shutil.copyfile(family_script(_SCRIPT), folder / _SCRIPT)
    shutil.copyfile(family_script(board.vivado.script), folder / "processor.tcl")
    high_memory = " ".join(f"0x{value:X}" for value in board.addresses.high_memory or ())
    ports = " ".join(f"{pin.port} {pin.direction} {len(pin.places)}" for pin in pins)
    has_camera = any(pin.port == camera.CLOCK_PIN for pin in pins)
    settings = {
        "top": top,
        "part": board.part,
        "processor_mhz": board.processor.mhz,
        "clock_mhz": CLOCK_MHZ,
        "stream_bits": AxiStream.members["tdata"].shape,
        "shell_base": f"0x{board.addresses.shell:08X}",
        "dma_base": f"0x{board.addresses.dma:08X}",
        "capture_base": f"0x{board.addresses.capture_dma:08X}" if has_camera else "{}",
        "span": f"0x{1 << ADDRESS_BITS:08X}",
        "memory_bytes": f"0x{board.addresses.memory_bytes:08X}",
        "high_memory": f"{{{high_memory}}}",
        "address_bits": board.addresses.dma_bits,
        "pins": f"{{{ports}}}",
    }
    _write_settings(folder, f"the {board.title}. Not yet run on that board", settings)
    lines = [
        "# The processor block constrains its own clock. Pins not named here are pulled low.",
        "# Only a camera's pins are timed. Other inputs are synchronised inside, and outputs have",
        "# 100 ns of slack.",
        "set_property BITSTREAM.CONFIG.UNUSEDPIN Pulldown [current_design]",
        *board.vivado.constraints,
        *(line for pin in pins for line in pin.constraints(board)),
    ]
    (folder / "constraints.xdc").write_text("\n".join(lines) + "\n")


def write_part_project(folder: Path, part: str, top: str, clock_mhz: float) -> None:
    """`top`.v must join these files. It is a bare core, whose clock is `clk`."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", part, re.ASCII):
        raise InputError(f"--part {part!r} is no chip's name; give one such as xc7a35tcpg236-1")
    shutil.copyfile(family_script("part.tcl"), folder / _SCRIPT)
    _write_settings(folder, "a bare core. Not yet run on that chip", {"top": top, "part": part})
    clock = f"create_clock -name clk -period {1000 / clock_mhz:.3f} [get_ports clk]\n"
    (folder / "constraints.xdc").write_text(clock)


def _write_settings(folder: Path, purpose: str, settings: Mapping[str, object]) -> None:
    lines = [f"# For {' '.join(purpose.split())}.", *(f"set {k} {v}" for k, v in settings.items())]
    (folder / "settings.tcl").write_text("\n".join(lines) + "\n")


def has_vivado() -> bool:
    return shutil.which(_COMMAND[0]) is not None


def run_vivado(folder: Path) -> None:
    """Run the script in a folder that `write_project` or `write_part_project` filled."""
    try:
        run_tool([shutil.which(_COMMAND[0]) or _COMMAND[0], *_COMMAND[1:]], folder, name="Vivado")
    except ToolError as error:
        raise ToolError(f"{error}\nVivado did not finish; see {folder / 'vivado.log'}") from error
