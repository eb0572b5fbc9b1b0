"""`grainsort demo`: the whole flow on synthetic durum."""

from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import print_json


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=options.PATH,
    default="demo",
    help="Write here.  [default: demo]",
)
@options.seed
@options.as_json
def command(output: Path, seed: int, as_json: bool) -> None:
    """Train on synthetic durum, generate the Verilog, and grade a tray on the virtual board."""
    from grainsort.cli.demonstration import describe, run_demo

    summary = run_demo(output, seed)
    if as_json:
        print_json(summary)
    else:
        click.echo(describe(summary, output))
    if summary["mismatches"]:
        raise click.ClickException("the virtual board and numpy disagree; please report this")
