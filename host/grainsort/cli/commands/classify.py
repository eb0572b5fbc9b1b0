"""`grainsort classify`: a class for each kernel, and the shares of the lot."""

from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import note, print_json, warn
from grainsort.files import refuse_overwrite, write_whole


@click.command()
@options.model
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=options.PATH)
@options.device
@options.core
@options.bitstream
@click.option("--dpi", type=float, help="The pictures' scale.  [default: a scanner's own tag]")
@click.option("-o", "--output", metavar="CSV", type=options.PATH, help="Write the rows here.")
@click.option("--report", metavar="HTML", type=options.PATH, help="Write the lot report here.")
@click.option(
    "--mass",
    metavar="GRAMS",
    type=float,
    help="The sample's mass, for its thousand-kernel weight.",
)
@click.option(
    "--price",
    "prices",
    metavar="CLASS=VALUE",
    multiple=True,
    help="A class's price, for the lot's value. Give it once for each class.",
)
@click.option(
    "--grades",
    metavar="JSON",
    multiple=True,
    type=options.PATH,
    help="Grade limits to add to the built-in ones.",
)
@options.as_json
@options.scheduler
def command(
    model_path: Path,
    inputs: tuple[Path, ...],
    device: str | None,
    core: str | None,
    bitstream: Path | None,
    dpi: float | None,
    output: Path | None,
    report: Path | None,
    mass: float | None,
    prices: tuple[str, ...],
    grades: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Classify tables, pictures or folders: a CSV row for each kernel, and the lot's shares."""
    from grainsort.data.table import listed
    from grainsort.lot.assessment import terms_for
    from grainsort.lot.classification import classify
    from grainsort.report.lot_text import lot_text
    from grainsort.runtime import Model, open_device

    if output and report and output.resolve() == report.resolve():
        raise click.UsageError(f"{output} is both the CSV and the report; give each its own name")
    model = Model.load(model_path)
    terms = terms_for(model, grades=grades, mass=mass, prices=prices)
    with open_device(model, device, core, bitstream=bitstream) as opened:
        classified = classify(opened, inputs, dpi)
    lot = classified.lot(terms)

    pictures = [Path(picture.source) for picture in classified.pictures]
    for target in output, report:
        refuse_overwrite(target, model_path, *inputs, *grades, *pictures)
    if report:
        from grainsort.report.lot import lot_page

        write_whole(report, lot_page(lot, listed(inputs, most=3), classified))
    if output:
        write_whole(output, classified.csv())

    summary = lot_text(lot, classified.device, classified.scale)
    if as_json:
        print_json({**lot.as_json(), "scale": classified.scale, "device": classified.device})
    elif output:
        click.echo(summary)
    else:
        click.echo(classified.csv().encode(errors="surrogateescape"), nl=False)
        note(summary)
    warn(lot.warnings)
