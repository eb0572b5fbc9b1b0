"""Arguments and options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

model = click.argument("model_path", metavar="MODEL", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Seed of every random choice.",
)
device = click.option(
    "--device",
    type=click.Choice(["float", "cpu", "sim", "pynq"], case_sensitive=False),
    help="Where the model runs.  [default: pynq on a board, cpu elsewhere]",
)
core = click.option(
    "--core",
    type=click.Choice(["unrolled"], case_sensitive=False),
    help="The hardware core.  [default: the one that suits the model]",
)
