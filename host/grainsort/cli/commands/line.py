import click

from grainsort.cli.console import note
from grainsort.cli.options import command_for
from grainsort.commands import line


@command_for(line.take_references)
def references(options: line.ReferencesOptions) -> None:
    gain = line.take_references(options, _wait_for_key).gain / 256
    gains = f"{gain.min():.2f} to {gain.max():.2f}"
    click.echo(f"Wrote {options.output}: {len(gain)} columns, with gains of {gains}.")


def _wait_for_key(request: str) -> None:
    click.pause(f"{request}, then press a key.", err=True)


@command_for(line.calculate_delay)
def delay(options: line.DelayOptions) -> None:
    result = line.calculate_delay(options)
    click.echo(f"--delay {result.delay_ms:.3f} --pulse {options.pulse:g}")
    miss = f"an error of 1 % in speed is {options.distance / 100:g} mm"
    note(f"A kernel flies for {result.flight_ms:.3f} ms; {miss}.")


@command_for(line.fire)
def fire(options: line.FireOptions) -> None:
    device = line.fire(options)
    click.echo(f"Opened valve {options.valve} for {options.pulse:g} ms, on {device}.")


@command_for(line.capture)
def capture(options: line.CaptureOptions) -> None:
    click.echo(f"Saved {len(line.capture(options)):,} kernels in {options.output}.")


command = click.Group(
    commands={"references": references, "delay": delay, "fire": fire, "capture": capture},
    help="Set up a sorting machine: references, delay, valves and training pictures.",
)
