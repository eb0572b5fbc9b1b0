"""`grainsort sort`: run the line."""

import shutil
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grainsort.cli import options
from grainsort.cli.commands.line import advance, references, source, valves
from grainsort.cli.console import note, print_json, warn
from grainsort.files import refuse_overwrite, write_whole

if TYPE_CHECKING:
    from grainsort.runtime.line import Run, Snapshot

_SYNTHETIC_KERNELS = 1000
_LIVE_SECONDS = 0.25


@click.command()
@options.model
@source
@click.option(
    "--reject", metavar="CLASS", multiple=True, help="A class to eject. Give it once for each."
)
@click.option(
    "--keep",
    multiple=True,
    type=click.Choice(["unknown", "clump", "border", "doubtful"], case_sensitive=False),
    help="Let these pass.  [default: all four are ejected]",
)
@click.option(
    "--confidence",
    type=float,
    default=0.5,
    help="From 0.5 to 1. A kernel whose class is less sure than this is doubtful.",
)
@options.device
@options.core
@options.bitstream
@click.option(
    "--kernels",
    type=click.IntRange(0),
    help=f"Stop after so many; 0 never.  [default: {_SYNTHETIC_KERNELS:,} on the synthetic belt]",
)
@click.option("--arm", is_flag=True, default=None, help="On a real board, let the valves open.")
@click.option("--trigger", is_flag=True, help="Time each line by the trigger pin.")
@click.option("--unsynchronised", is_flag=True, help="Arm although Linux's jitter moves pulses.")
@click.option("--delay", metavar="MS", type=float, help="From a kernel's middle to its pulse.")
@click.option("--pulse", metavar="MS", type=float, help="How long a valve opens.")
@click.option("--max-open", metavar="MS", type=float, help="The cap on on-time.  [default: 50]")
@click.option("--line-rate", type=float, help="Lines a second.  [default: as fast as they go]")
@valves
@click.option(
    "--span",
    "spans",
    metavar="FIRST LAST",
    type=(int, int),
    multiple=True,
    help="A valve's columns, from 0. Give it once for each valve.  [default: equal parts]",
)
@click.option("--threshold", type=click.IntRange(0, 255), help="[default: the model's]")
@references
@advance
@click.option("--dpi", type=float, help="The source's scale.  [default: a scanner's own tag]")
@click.option("--width", type=click.IntRange(1, 2048), help="Of the synthetic belt, in pixels.")
@click.option(
    "--coverage",
    type=click.FloatRange(0.001, 1),
    help="The share of the synthetic belt under kernels.  [default: 0.06]",
)
@options.seed
@click.option(
    "--record",
    type=options.PATH,
    default="grainsort-runs.jsonl",
    show_default=True,
    help="Append the run's settings and totals here.",
)
@click.option("-o", "--output", metavar="CSV", type=options.PATH, help="Append a row per object.")
@click.option("--report", metavar="HTML", type=options.PATH, help="Write the lot report here.")
@options.as_json
def command(model_path: Path, report: Path | None, as_json: bool, **given: Any) -> None:
    """Sort kernels from a camera, a video, a picture or the synthetic belt. Ctrl-C ends the run."""
    from grainsort.lot.running import lot_of
    from grainsort.report.lot_text import lot_text
    from grainsort.runtime import Model
    from grainsort.runtime.line.job import Job

    outputs = [path for path in (report, given["output"], given["record"]) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise click.UsageError("--record, --output and --report each need a file of their own")
    for output in outputs:
        refuse_overwrite(
            output, model_path, Path(given["source"]), given["references"] or model_path
        )
    if given["kernels"] is None and given["source"].lower() == "synthetic":
        given["kernels"] = _SYNTHETIC_KERNELS
    run, machine = Job(**given).prepare(Model.load(model_path))
    _follow(run)

    last, device = run.snapshot(), run.line.description
    lot, separation = lot_of(last), machine and machine.separation()
    if report:
        from grainsort.report.lot import lot_page

        write_whole(report, lot_page(lot, run.source.name))
    if as_json:
        extra = {"machine": separation and separation.as_json(), "device": device}
        print_json({**lot.as_json(), **last.as_json(), "source": run.source.name, **extra})
    else:
        click.echo(lot_text(lot, device))
        fate = "ejected" if run.was_armed else "to eject (not armed)"
        click.echo(
            f"Sorted {run.source.name}: {last.ejected:,} {fate}, {last.late:,} late, "
            f"{last.state.dropped:,} dropped, {last.state.specks:,} specks."
        )
        if separation:
            click.echo(separation)
    warn(lot.warnings)


def _follow(run: "Run") -> None:
    """Show the run until it ends. A first Ctrl-C stops it cleanly; a second does not wait."""

    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        run.stop()

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    live = sys.stderr.isatty()
    told: set[str] = set()
    try:
        run.start()
        while not run.wait(_LIVE_SECONDS):
            now = run.snapshot()
            for text in {*now.warnings} - told:
                note("\r\x1b[K" * live + f"Not healthy: {text}")
                told.add(text)
            if live:
                click.echo(f"\r\x1b[K{_progress(now)}", nl=False, err=True)
    finally:
        click.echo("\r\x1b[K" * live, nl=False, err=True)
        for number, handler in before.items():
            signal.signal(number, handler)


def _progress(now: "Snapshot") -> str:
    counts = sorted(now.named_counts.items(), key=lambda item: -item[1])
    shares = ", ".join(f"{name} {100 * count / now.total:.1f} %" for name, count in counts if count)
    rates = f"{now.kernels_per_s:,.0f}/s, {now.pixels_per_s / 1e6:.1f} Mpx/s"
    text = f"{now.total:,} kernels, {rates}, {now.ejected:,} ejected; {shares}"
    return text[: shutil.get_terminal_size().columns - 1]
