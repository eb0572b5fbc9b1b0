"""`grainsort measure`: features without a model."""

from contextlib import ExitStack
from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import note, warn
from grainsort.files import refuse_overwrite, staged_folder, write_whole


@click.command()
@click.argument("inputs", metavar="PICTURE...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--features",
    default="histogram,size,colour",
    show_default=True,
    help="Feature sets, joined by commas.",
)
@click.option("--dpi", type=float, help="The pictures' scale.  [default: a scanner's own tag]")
@click.option(
    "--annotate",
    "folder",
    metavar="DIR",
    type=options.PATH,
    help="Save each picture here, with what was found drawn on it.",
)
@click.option("--steps", is_flag=True, help="With --annotate, save each step's picture too.")
@click.option("-o", "--output", metavar="CSV", type=options.PATH, help="Write the table here.")
@options.scheduler
def command(
    inputs: tuple[Path, ...],
    features: str,
    dpi: float | None,
    folder: Path | None,
    steps: bool,
    output: Path | None,
) -> None:
    """Find the objects in pictures, or folders of them, and print a CSV row for each."""
    from grainsort.data.folders import find_pictures
    from grainsort.data.measurements import Measurements
    from grainsort.vision.annotate import annotated_names, save_annotated
    from grainsort.vision.features import parse_sets, subject_of
    from grainsort.vision.imaging import Imaging
    from grainsort.vision.measure_files import measure_files

    if steps and not folder:
        raise click.UsageError("--steps needs --annotate DIR, to have somewhere to save them")
    sets = parse_sets(features)
    imaging = Imaging(sets, subject_of(sets))
    paths = [picture for given in inputs for picture in find_pictures(given)]
    refuse_overwrite(output, *paths)
    names = annotated_names(paths, folder) if folder else []
    table = Measurements(sets)
    with ExitStack() as stack:
        scratch = stack.enter_context(staged_folder(folder)) if folder else None
        for index, measured in enumerate(measure_files(paths, imaging, dpi)):
            table.add(measured)
            if scratch:
                save_annotated(measured, scratch / names[index], imaging if steps else None)
        if output:
            write_whole(output, b"".join(table.csv()))
    if not output:
        for part in table.csv():
            click.echo(part, nl=False)
    note(table.summary())
    warn(table.warnings())
