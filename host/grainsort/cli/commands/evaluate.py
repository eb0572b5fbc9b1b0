"""`grainsort evaluate`: a model's accuracy on labelled data."""

from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import print_json, warn


@click.command()
@options.model
@click.argument("data", type=options.PATH)
@options.device
@options.core
@options.bitstream
@click.option("--label", metavar="COLUMN", help="The class column, by name or number from 1.")
@click.option("--dpi", type=float, help="The pictures' scale.  [default: a scanner's own tag]")
@options.as_json
@options.scheduler
def command(
    model_path: Path,
    data: Path,
    device: str | None,
    core: str | None,
    bitstream: Path | None,
    label: str | None,
    dpi: float | None,
    as_json: bool,
) -> None:
    """Score a model on a labelled table, or on a folder with a subfolder for each class."""
    from grainsort.lot.evaluation import evaluate
    from grainsort.report.lot_text import evaluation_text
    from grainsort.runtime import Model, open_device

    with open_device(Model.load(model_path), device, core, bitstream=bitstream) as opened:
        evaluation = evaluate(opened, data, label=label, dpi=dpi)
    if as_json:
        print_json(evaluation.as_json())
    else:
        click.echo(evaluation_text(evaluation))
    warn(evaluation.warnings)
