import click

from grainsort.cli.console import note, print_json, warn
from grainsort.cli.options import command_for
from grainsort.commands.train import TrainOptions, train


@command_for(train, cluster=True)
def command(options: TrainOptions, as_json: bool) -> None:
    from grainsort.report.training_text import describe_training

    outcome = train(options)
    if as_json:
        print_json(outcome.summary())
    else:
        click.echo(describe_training(outcome))
    warn(outcome.warnings)
    for path in filter(None, (options.model_file, options.report)):
        note(f"Wrote {path}")
