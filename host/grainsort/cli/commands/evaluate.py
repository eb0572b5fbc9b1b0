import click

from grainsort.cli.console import print_json, warn
from grainsort.cli.options import command_for
from grainsort.commands.evaluate import EvaluateOptions, evaluate


@command_for(evaluate, cluster=True)
def command(options: EvaluateOptions, as_json: bool) -> None:
    from grainsort.report.lot_text import evaluation_text

    evaluation = evaluate(options)
    if as_json:
        print_json(evaluation.as_json())
    else:
        click.echo(evaluation_text(evaluation))
    warn(evaluation.warnings)
