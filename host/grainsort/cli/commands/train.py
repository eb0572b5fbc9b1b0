"""`grainsort train`: labelled kernels to a model file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from grainsort.cli import options
from grainsort.cli.console import note, print_json, warn
from grainsort.errors import InputError
from grainsort.files import refuse_overwrite, write_whole


def _choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


def _counts(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,6}([ ,x]+[0-9]{1,6})*", text.strip().lower()):
        raise click.BadParameter(f"{text!r} is not a list of whole numbers")
    return tuple(map(int, re.findall("[0-9]+", text)))


def _layers(text: str) -> tuple[int, ...]:
    return () if _counts(text) == (0,) else _counts(text)


def _grid(text: str) -> tuple[int, ...]:
    if len(_counts(text)) != 2:
        raise click.BadParameter("give rows and columns, such as 4x4")
    return _counts(text)


_DATA_OPTIONS = (
    click.argument("data", type=options.PATH),
    click.option(
        "--recipe",
        type=_choice("vitreousness", "seeds", "wheat-type", "pear-shape", "leaf-disease"),
        help="A published method's features and model. Other options override it.",
    ),
    click.option("--features", metavar="SET[,SET]", help="Feature sets to measure in pictures."),
    click.option("--label", metavar="COLUMN", help="A table's class column, by name or number."),
    click.option(
        "--groups", metavar="FILE", help="Each picture's or row's plate or lot; or a column."
    ),
    click.option("--dpi", type=float, help="The pictures' scale.  [default: a scanner's own tag]"),
)


def data_options(function: Callable[..., None]) -> Callable[..., None]:
    """DATA, and the options that say how to read it."""
    for option in reversed(_DATA_OPTIONS):
        function = option(function)
    return function


@click.command()
@data_options
@click.option(
    "-o",
    "--output",
    "model_path",
    metavar="MODEL",
    required=True,
    type=options.PATH,
    help="Write the model here.",
)
@click.option(
    "--select",
    type=_choice("cfs", "none"),
    help="Correlation-based feature selection, or none at all.",
)
@click.option("--model", type=_choice("mlp", "som", "anfis"), help="The model.  [default: mlp]")
@click.option("--hidden", metavar="N[,N]", type=_layers, help="MLP: hidden units; 0 for none.")
@click.option("--activation", type=_choice("logistic", "relu"), help="MLP: its hidden units.")
@click.option(
    "--trainer",
    type=_choice("lbfgs", "backprop", "levenberg-marquardt"),
    help="MLP: how it learns.",
)
@click.option("--grid", metavar="RxC", type=_grid, help="SOM: rows and columns of nodes.")
@click.option("--memberships", type=int, help="ANFIS: Gaussians on each feature.  [default: 3]")
@click.option("--bits", type=int, help="Word length.  [default: enough to agree with float]")
@click.option(
    "--optimise", type=_choice("area"), help="Search for the fewest LUTs within the margin."
)
@click.option(
    "--margin",
    metavar="POINTS",
    type=float,
    help="Accuracy that --optimise may give up against float.  [default: 1]",
)
@click.option("--report", metavar="HTML", type=options.PATH, help="Write a page of charts here.")
@options.seed
@options.as_json
@options.scheduler
def command(
    data: Path,
    model_path: Path,
    features: str | None,
    label: str | None,
    groups: str | None,
    dpi: float | None,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train, cross-validate and quantise a model.

    DATA is a table, or a folder with a subfolder of pictures for each class. Features, size and
    regularisation are chosen from the data unless you give them.
    """
    from grainsort import training
    from grainsort.report.training_text import describe_training
    from grainsort.vision.features import parse_sets

    outputs = [path for path in (model_path, report) if path]
    if report and report.resolve() == model_path.resolve():
        raise click.UsageError("--report would take the model's place; give it another name")
    _protect(outputs, [data, *([Path(groups)] if groups else [])])
    asked = training.Options(
        features=None if features is None else parse_sets(features), **settings
    )
    samples = training.load(data, asked, label=label, groups=groups, dpi=dpi)
    _protect(outputs, [Path(source) for source in set(samples.sources)])
    outcome = training.train(samples, asked)
    outcome.model.save(model_path)
    if as_json:
        print_json(outcome.summary())
    else:
        click.echo(describe_training(outcome))
    warn(outcome.warnings)
    note(f"Wrote {model_path}")
    if report:
        from grainsort.report.training import training_page

        write_whole(report, training_page(outcome))
        note(f"Wrote {report}")


def _protect(outputs: list[Path], inputs: list[Path]) -> None:
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path}: is a folder; give the name of a file to write")
        refuse_overwrite(path, *inputs)
