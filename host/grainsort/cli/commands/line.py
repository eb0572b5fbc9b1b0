"""`grainsort line`: commissioning a sorting machine."""

from itertools import islice
from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import note
from grainsort.errors import DeviceError, InputError
from grainsort.files import refuse_overwrite, write_whole

source = click.option(
    "--source", required=True, help="camera:N, a video, a picture taken as a strip, or synthetic."
)
advance = click.option(
    "--advance",
    metavar="ROWS",
    type=int,
    help="How far the belt moves down between frames.  [default: measured]",
)
references = click.option(
    "--references", type=options.PATH, help="The file that `line references` wrote."
)
valves = click.option(
    "--valves", type=click.IntRange(1, 32), default=4, show_default=True, help="How many there are."
)
pulse = click.option("--pulse", metavar="MS", type=float, default=2.0, show_default=True)


@click.group()
def command() -> None:
    """Set up a sorting machine: references, delay, valves and training pictures."""


@command.command("references")
@click.option("--dark", metavar="SOURCE", required=True, help="A view with the lens covered.")
@click.option("--white", metavar="SOURCE", required=True, help="A view of a white card.")
@click.option("-o", "--output", required=True, type=options.PATH, help="Write here.")
def take_references(dark: str, white: str, output: Path) -> None:
    """Take dark and white references, which even out the lamp, lens and sensor."""
    from grainsort.runtime.line.commissioning import column_levels, flat_field_of, save_references
    from grainsort.runtime.line.sources import is_camera

    refuse_overwrite(output, Path(dark), Path(white))
    levels = []
    for name, request in (dark, "Cover the lens"), (white, "Show the camera a white card"):
        if is_camera(name):
            click.pause(f"{request}, then press a key.", err=True)
        levels.append(column_levels(name))
    flat = flat_field_of(*levels)
    save_references(output, flat)
    gains = f"{flat.gain.min() / 256:.2f} to {flat.gain.max() / 256:.2f}"
    click.echo(f"Wrote {output}: {len(flat.gain)} columns, with gains of {gains}.")


@command.command()
@click.option("--distance", metavar="MM", type=float, required=True, help="Camera to nozzles.")
@click.option("--speed", metavar="M/S", type=float, required=True, help="At the camera.")
@click.option("--acceleration", metavar="M/S²", type=float, default=0.0, help="9.81 in free fall.")
@click.option("--lag", metavar="MS", type=float, default=0.0, help="How late the valve answers.")
@pulse
def delay(distance: float, speed: float, acceleration: float, lag: float, pulse: float) -> None:
    """Work out the delay that centres a pulse on its kernel."""
    from grainsort.runtime.line.timing import delay_ms, flight_ms

    flight = flight_ms(distance, speed, acceleration)
    click.echo(f"--delay {delay_ms(flight, pulse, lag):.3f} --pulse {pulse:g}")
    note(f"A kernel flies for {flight:.3f} ms; an error of 1 % in speed is {distance / 100:g} mm.")


@command.command()
@options.model
@click.option("--valve", type=int, required=True, help="The one to open, from 1.")
@pulse
@valves
@options.device
@options.core
@options.bitstream
def fire(
    model_path: Path,
    valve: int,
    pulse: float,
    valves: int,
    device: str | None,
    core: str | None,
    bitstream: Path | None,
) -> None:
    """Open one valve once. Keep hands and eyes away from the nozzles."""
    from contextlib import closing

    from grainsort.runtime import Model
    from grainsort.runtime.line import commissioning
    from grainsort.runtime.line.opening import line_device, open_line

    if line_device(device) not in ("sim", "pynq"):
        raise InputError("this device has no valves; run it on the board, or give --device sim")
    settings = commissioning.firing_settings(Model.load(model_path), valve, valves, pulse)
    with closing(open_line(settings, device, core, bitstream=bitstream)) as line:
        state = commissioning.fire(line)
    if state.ejected != 1 or not state.healthy:
        raise DeviceError(f"the pulse was not given as asked ({state.faults!r}); try again")
    click.echo(f"Opened valve {valve} for {pulse:g} ms, on {line.description}.")


@command.command()
@source
@click.option("-o", "--output", metavar="DIR", required=True, type=options.PATH, help="A class's.")
@click.option("--kernels", type=click.IntRange(1), default=300, show_default=True)
@click.option("--threshold", type=click.IntRange(0, 255), default=48, show_default=True)
@click.option("--dark-objects", is_flag=True, help="Kernels are darker than the background.")
@click.option("--smallest", type=click.IntRange(1, 60_000), default=32, help="Pixels in a kernel.")
@references
@advance
def capture(
    source: str,
    output: Path,
    kernels: int,
    threshold: int,
    dark_objects: bool,
    smallest: int,
    references: Path | None,
    advance: int | None,
) -> None:
    """Save passing kernels as training pictures. Feed one class at a time; Ctrl-C ends it."""
    from contextlib import suppress
    from hashlib import sha256

    from grainsort.runtime.line.commissioning import kernel_pictures, load_references
    from grainsort.runtime.line.sources import SYNTHETIC, open_source
    from grainsort.vision.pictures import png_bytes
    from grainsort.vision.stream.detection import Detection

    flat = load_references(references) if references else None
    strip = open_source(source, advance=advance)
    pictures = kernel_pictures(strip, Detection(threshold, dark_objects, smallest), flat)
    kind, saved = SYNTHETIC if source.lower() == SYNTHETIC else "kernel", set()
    with suppress(KeyboardInterrupt):
        for content in map(png_bytes, islice(pictures, kernels)):
            # Named by content, so that a later capture never replaces another picture.
            write_whole(path := output / f"{kind}-{sha256(content).hexdigest()[:12]}.png", content)
            saved.add(path)
    if not saved:
        raise InputError(f"{source}: shows no whole kernel; check --threshold and --dark-objects")
    click.echo(f"Saved {len(saved):,} kernels in {output}.")
