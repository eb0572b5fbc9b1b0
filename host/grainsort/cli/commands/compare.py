import click

from grainsort.cli.console import print_json, warn
from grainsort.cli.options import command_for
from grainsort.commands.compare import CompareOptions, compare


@command_for(compare, cluster=True)
def command(options: CompareOptions, as_json: bool) -> None:
    from grainsort.report.training_text import describe_comparison

    comparison = compare(options)
    if as_json:
        print_json(comparison.summary())
    else:
        click.echo(describe_comparison(comparison))
    warn(comparison.warnings)
