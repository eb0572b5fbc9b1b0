"""`line`: the commands that set up a sorting machine."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option
from grainsort.commands.result import Result
from grainsort.errors import DeviceError, InputError
from grainsort.files import write_whole
from grainsort.progress import track
from grainsort.spec.line.build import MAX_VALVES
from grainsort.spec.line.camera import FrameValid

if TYPE_CHECKING:
    from grainsort.runtime.line.port.options import PortOptions
    from grainsort.vision.stream.pixels import FlatField

ValvesOption = Annotated[int, Option("How many valves there are.", limits=(1, MAX_VALVES))]
PulseOption = Annotated[float, Option("How long a valve stays open.", "MS")]


@dataclass(frozen=True, kw_only=True)
class CameraPortOptions(CommandOptions):
    """For the source `port`."""

    bitstream: common.BitstreamOption = None
    frame_valid: Annotated[
        FrameValid,
        Option("The port takes the lines in a frame, the first row of each frame, or all lines."),
    ] = "gate"
    line_rate: Annotated[
        float | None, Option("The port triggers so many lines per second.", default="no trigger")
    ] = None

    def port(self) -> "PortOptions":
        from grainsort.runtime.line.port.options import PortOptions

        return PortOptions(**self.shared_with(PortOptions))


@dataclass(frozen=True, kw_only=True)
class SourceOptions(CameraPortOptions):
    """Where the pixels come from."""

    source: Annotated[
        str, Option("port, camera:N, genicam:ID, blocks:FOLDER, a video, a picture, or synthetic.")
    ]
    references: Annotated[Path | None, Option("The file that `line references` wrote.")] = None
    advance: Annotated[
        int | None,
        Option(
            "How far the belt moves down between frames; negative for up. "
            "For line-scan blocks, their height.",
            "ROWS",
            default="measured",
        ),
    ] = None
    encoder: Annotated[
        float | None, Option("The port follows a belt encoder of so many counts a millimetre.", "N")
    ] = None
    speed: Annotated[
        float | None, Option("With --encoder: the speed at which rates and times hold.", "M/S")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ReferencesOptions(CameraPortOptions):
    dark: Annotated[str, Option("A view with the lens covered.", "SOURCE")]
    white: Annotated[str, Option("A view of a white card.", "SOURCE")]
    output: Annotated[Path, Option("Write the references here.", flags="-o --output")]


def take_references(
    options: ReferencesOptions, ask: Callable[[str], None] | None = None
) -> Result["FlatField"]:
    """Take dark and white references. They correct for an uneven lamp, lens and sensor.

    They also keep a camera's exposure, gain and white balance, as it chose them for the white card.
    \f
    Before a camera is read, `ask` tells the operator what to do, and waits.
    """
    from grainsort.runtime.line.commissioning import column_levels, flat_field_of
    from grainsort.runtime.line.port.options import is_port
    from grainsort.runtime.line.references import References
    from grainsort.runtime.line.sources import controls_of, is_camera

    common.check_outputs([options.output], [options.dark, options.white])
    if ask and (is_camera(options.white) or is_port(options.white)):
        ask("Show the camera a white card")
    controls = controls_of(options.white)  # in the dark, a camera would choose its highest gain
    white = column_levels(options.white, controls, options.port())
    if ask and (is_camera(options.dark) or is_port(options.dark)):
        ask("Cover the lens")
    flat_field = flat_field_of(column_levels(options.dark, controls, options.port()), white)
    References(flat_field, controls).save(options.output)
    gain = flat_field.gain / 256
    gains = f"{len(gain)} columns, with gains of {gain.min():.2f} to {gain.max():.2f}"
    gains += "".join(f", {name} {value:g}" for name, value in (controls or {}).items())
    is_unlocked = is_camera(options.white) and not controls
    unlocked = f"{options.white}: cannot be locked from here; turn its automatic modes off yourself"
    return Result(flat_field, f"Wrote {options.output}: {gains}.", {}, [unlocked] * is_unlocked)


@dataclass(frozen=True, kw_only=True)
class DelayOptions(CommandOptions):
    distance: Annotated[float, Option("From the camera to the nozzles.", "MM")]
    speed: Annotated[float, Option("The speed of a kernel at the camera.", "M/S")]
    acceleration: Annotated[float, Option("9.81 in free fall.", "M/S²")] = 0.0
    lag: Annotated[float, Option("The response time of a valve.", "MS")] = 0.0
    pulse: PulseOption = 2.0


def calculate_delay(options: DelayOptions) -> Result[float]:
    """Calculate the delay that centres a pulse on its kernel."""
    from grainsort.runtime.line.timing import delay_ms, flight_ms

    flight = flight_ms(options.distance, options.speed, options.acceleration)
    delay, miss = delay_ms(flight, options.pulse, options.lag), options.distance / 100
    note = f"A kernel flies for {flight:.3f} ms; an error of 1 % in speed is {miss:g} mm."
    return Result(delay, f"--delay {delay:.3f} --pulse {options.pulse:g}", notes=[note])


@dataclass(frozen=True, kw_only=True)
class FireOptions(common.DeviceOptions):
    valve: Annotated[int, Option("The valve to open, counted from 1.")]
    pulse: PulseOption = 2.0
    valves: ValvesOption = 4


def fire(options: FireOptions) -> Result[None]:
    """Open one valve once. Keep hands and eyes away from the nozzles."""
    from grainsort.runtime import Model
    from grainsort.runtime.line import commissioning
    from grainsort.runtime.line.opening import line_device, open_line

    if line_device(options.device) not in ("sim", "pynq"):
        raise InputError("this device has no valves; run it on the board, or give --device sim")
    model = Model.load(options.model_file)
    settings = commissioning.firing_settings(model, options.valve, options.valves, options.pulse)
    line = open_line(
        settings,
        options.device,
        options.core,
        bitstream=options.bitstream,
        simulator=options.simulator,
    )
    with closing(line):
        state = commissioning.fire(line)
    if state.ejected != 1 or not state.healthy:
        raise DeviceError(f"the pulse was not given as asked ({state.faults!r}); try again")
    text = f"Opened valve {options.valve} for {options.pulse:g} ms, on {line.description}."
    return Result(None, text)


@dataclass(frozen=True, kw_only=True)
class CaptureOptions(SourceOptions):
    output: common.FolderOutput
    kernels: Annotated[int, Option("How many kernels to save.", limits=(1, 10**9))] = 300
    threshold: Annotated[
        int, Option("The grey level that separates kernels from background.", limits=(0, 255))
    ] = 48
    dark_objects: Annotated[bool, Option("Kernels are darker than the background.")] = False
    backing: Annotated[
        str | None,
        Option("A view of the empty belt. Kernels are then found by colour.", "SOURCE"),
    ] = None
    smallest: Annotated[
        int, Option("The area of the smallest kernel, in pixels.", limits=(1, 60_000))
    ] = 32


def capture(options: CaptureOptions) -> Result[set[Path]]:
    """Save passing kernels as training pictures. Ctrl-C stops it.

    Feed one class at a time, and give each class its own folder.
    """
    from grainsort.runtime.line.commissioning import backing_colours, kernel_pictures
    from grainsort.runtime.line.references import References
    from grainsort.runtime.line.sources import SYNTHETIC, open_source
    from grainsort.vision.imaging import Imaging
    from grainsort.vision.pictures import png_bytes
    from grainsort.vision.stream.colours import ColourTable
    from grainsort.vision.stream.detection import Detection

    references = References.load(options.references) if options.references else None
    flat_field = references.flat_field if references else None
    colours = ColourTable.of_threshold(options.threshold, options.dark_objects)
    if options.backing:
        colours = backing_colours(options.backing, references, options.port())
    detection = Detection(colours, smallest=options.smallest)
    imaging = Imaging(detection=detection if options.backing and not flat_field else None)
    taken = {"advance": options.advance, "references": options.references, **vars(options.port())}
    strip = open_source(options.source, imaging, **taken)
    pictures = kernel_pictures(strip, detection, flat_field)
    kind, saved = SYNTHETIC if options.source.lower() == SYNTHETIC else "kernel", set()
    with suppress(KeyboardInterrupt):
        wanted = track(islice(pictures, options.kernels), "Capturing", options.kernels)
        for content in map(png_bytes, wanted):
            # Named by content, so that a later capture never replaces another picture.
            path = options.output / f"{kind}-{sha256(content).hexdigest()[:12]}.png"
            write_whole(path, content)
            saved.add(path)
    if not saved:
        raise InputError(
            f"{options.source}: shows no whole kernel; check --threshold, or give --backing"
        )
    return Result(saved, f"Saved {len(saved):,} kernels in {options.output}.", {}, strip.warnings)
