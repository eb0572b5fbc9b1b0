"""`ui`: starts the workbench."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import click

from grainsort.cli.console import note
from grainsort.commands.declaration import Option
from grainsort.commands.plant import PlantOptions
from grainsort.commands.result import Result


@dataclass(frozen=True, kw_only=True)
class WorkbenchOptions(PlantOptions):
    port: Annotated[int, Option("The port; 0 for any free port.", limits=(0, 65535))] = 8470
    host: Annotated[
        str, Option("Listen here. Except on loopback, browsers need the printed token.", "ADDRESS")
    ] = "127.0.0.1"
    name: Annotated[
        tuple[str, ...], Option("Another name by which browsers reach this machine.", "HOSTNAME")
    ] = ()
    workspace: Annotated[
        Path | None,
        Option(
            "Keep data sets, models and lots here.",
            "DIR",
            default="GRAINSORT_WORKSPACE, otherwise grainsort/workspace in the user's data folder",
        ),
    ] = None


def serve(options: WorkbenchOptions) -> Result[None]:
    """Train, grade, run the line and build hardware from a local web page.

    Set GRAINSORT_TOKEN to keep one token across restarts, or to require a token on loopback too.
    """
    import platformdirs

    from grainsort.ui.server import access_for, listening

    default = platformdirs.user_data_path("grainsort") / "workspace"
    folder = options.workspace or Path(os.environ.get("GRAINSORT_WORKSPACE") or default)
    access = access_for(options.host, os.environ.get("GRAINSORT_TOKEN") or None, options.name)
    for number in signal.SIGTERM, signal.SIGHUP:  # shut the valves as on Ctrl-C
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    with listening(folder, options.host, options.port, access, options) as workbench:
        click.echo(workbench.url)
        note(f"Open this address in a browser. The workspace is {folder}. Ctrl-C stops.")
        workbench.server.run()
    return Result(None)
