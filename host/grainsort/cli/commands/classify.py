import click

from grainsort.cli.console import note, print_json, warn
from grainsort.cli.options import command_for
from grainsort.commands.classify import ClassifyOptions, classify


@command_for(classify, cluster=True)
def command(options: ClassifyOptions, as_json: bool) -> None:
    from grainsort.report.lot_text import lot_text

    result = classify(options)
    classified = result.classified
    summary = lot_text(result.lot, classified.device, classified.scale)
    if as_json:
        print_json(result.as_json())
    elif options.output:
        click.echo(summary)
    else:
        click.echo(classified.csv().encode(errors="surrogateescape"), nl=False)
        note(summary)
    warn(result.lot.warnings)
