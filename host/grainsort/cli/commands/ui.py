import os
import signal
from pathlib import Path

import click

from grainsort.cli.console import note


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8470,
    show_default=True,
    help="The port; 0 for any free port.",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="Listen on this address. Except on loopback, the browser needs the printed token.",
)
@click.option(
    "--name",
    "names",
    metavar="HOSTNAME",
    multiple=True,
    help="Another host name by which browsers reach this machine.",
)
@click.option(
    "--workspace",
    metavar="DIR",
    type=click.Path(path_type=Path),
    envvar="GRAINSORT_WORKSPACE",
    help="Keep data sets, models and lots here.  [default: in the user's data folder]",
)
def command(port: int, host: str, names: tuple[str, ...], workspace: Path | None) -> None:
    """Train, grade, run the line and build hardware from a local web page.

    Set GRAINSORT_TOKEN to keep one token across restarts, or to require a token on loopback too.
    """
    import platformdirs

    from grainsort.ui.server import guard_for, listening

    folder = workspace or platformdirs.user_data_path("grainsort") / "workspace"
    guard = guard_for(host, os.environ.get("GRAINSORT_TOKEN") or None, names)
    for number in signal.SIGTERM, signal.SIGHUP:  # shut the valves as on Ctrl-C
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    with listening(folder, host, port, guard) as workbench:
        click.echo(workbench.url)
        note(f"Open this address in a browser. The workspace is {folder}. Ctrl-C stops.")
        workbench.server.run()
