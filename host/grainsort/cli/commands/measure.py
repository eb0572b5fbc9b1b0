import click

from grainsort.cli.console import note, warn
from grainsort.cli.options import command_for
from grainsort.commands.measure import MeasureOptions, measure


@command_for(measure, cluster=True)
def command(options: MeasureOptions) -> None:
    table = measure(options)
    if not options.output:
        for part in table.csv():
            click.echo(part, nl=False)
    note(table.summary())
    warn(table.warnings())
