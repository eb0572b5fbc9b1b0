"""Shows a running line on the terminal."""

import shutil
import signal
import sys
from typing import TYPE_CHECKING

import click

from grainsort.cli.console import note

if TYPE_CHECKING:
    from grainsort.runtime.line import Run, Snapshot

_LIVE_SECONDS = 0.25


def follow_run(run: "Run") -> None:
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
