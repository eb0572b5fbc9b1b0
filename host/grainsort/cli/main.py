"""Finds the commands, and turns every expected failure into one message."""

import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from grainsort.cli.commands import COMMANDS, load_command
from grainsort.errors import GrainsortError
from grainsort.extras import as_user_errors


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    """SIGTERM unwinds like Ctrl-C, which ends child processes and removes half-written files."""

    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        sys.exit(128 + number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class Commands(click.Group):
    """Imports a command only when it is called, to keep start-up light."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({name.split()[0] for name in COMMANDS})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """click itself ends quietly on a closed pipe."""
        # Imports and netlists live long, and searching them all for garbage costs a twentieth.
        gc.set_threshold(*gc.get_threshold()[:2], 50)
        try:
            with _cleaning_up_on_sigterm():
                return super().main(*args, **kwargs)
        except OSError as error:
            sys.stdout = io.StringIO()  # or Python would try the same write again as it exits
            sys.exit(
                f"Error: {error.filename or 'the output'}: {error.strerror or error}; "
                "check the free space and the permissions, then run this again"
            )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with as_user_errors():
                return super().invoke(ctx)
        except GrainsortError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="grainsort")
def main() -> None:
    """Turn labelled grain kernels into a bit-exact, real-time sorter on a PYNQ-Z2."""
    atexit.register(gc.freeze)  # collecting garbage at exit is a tenth of a short command
