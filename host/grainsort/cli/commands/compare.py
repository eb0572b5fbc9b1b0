"""`grainsort compare`: every model and baseline on the same folds."""

from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.commands.train import data_options
from grainsort.cli.console import print_json, warn


@click.command()
@data_options
@click.option(
    "--feature-groups",
    is_flag=True,
    help="Also rank each feature set, all of them, and a selection.",
)
@click.option(
    "--ceiling",
    is_flag=True,
    help="Add MobileNetV2, for pictures. Needs the extra `ceiling`; downloads 14 MB.",
)
@options.seed
@options.as_json
@options.scheduler
def command(
    data: Path,
    recipe: str | None,
    features: str | None,
    label: str | None,
    groups: str | None,
    dpi: float | None,
    feature_groups: bool,
    ceiling: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Rank MLP, SOM, ANFIS, logistic regression and a perceptron on the same folds.

    DATA is a table, or a folder with a subfolder of pictures for each class.
    """
    from grainsort import training
    from grainsort.report.training_text import describe_comparison
    from grainsort.training.ceiling import Ceiling
    from grainsort.training.comparison import compare
    from grainsort.vision.features import parse_sets

    sets = None if features is None else parse_sets(features)
    asked = training.Options(recipe=recipe, features=sets, seed=seed)
    network = Ceiling() if ceiling else None  # first, so that a missing extra costs no waiting
    samples = training.load(data, asked, label=label, groups=groups, dpi=dpi)
    comparison = compare(samples, asked, feature_groups=feature_groups, ceiling=network)
    if as_json:
        print_json(comparison.summary())
    else:
        click.echo(describe_comparison(comparison))
    warn(comparison.warnings)
