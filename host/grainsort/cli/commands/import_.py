"""`grainsort import`: a network that was trained elsewhere to a model file."""

import csv
from pathlib import Path
from typing import Any

import click

from grainsort.cli import options
from grainsort.cli.console import note, print_json, warn
from grainsort.files import refuse_overwrite


def _names(text: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))] or [""]


@click.command("import")
@click.argument("network", metavar="ONNX", type=options.PATH)
@click.argument("data", type=options.PATH)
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
    "--classes",
    metavar="A,B",
    type=_names,
    help="DATA's label for each output.  [default: the graph's names, else the labels sorted]",
)
@click.option(
    "--columns",
    metavar="A,B",
    type=_names,
    help="The network's inputs, in its order.  [default: every measurement in DATA]",
)
@click.option("--features", metavar="SET[,SET]", help="Feature sets to measure in pictures.")
@click.option("--label", metavar="COLUMN", help="A table's class column, by name or number.")
@click.option("--groups", metavar="FILE", help="Each picture's or row's plate or lot; or a column.")
@click.option("--dpi", type=float, help="The pictures' scale.  [default: a scanner's own tag]")
@click.option("--bits", type=int, help="Word length.  [default: enough to agree with the network]")
@options.seed
@options.as_json
def command(
    network: Path,
    data: Path,
    model_path: Path,
    classes: list[str] | None,
    features: str | None,
    bits: int | None,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Quantise a dense network from scikit-learn, PyTorch or Keras.

    DATA is labelled kernels of every class, in the units that the graph takes. It sets the ranges,
    the word length and what counts as unknown. Kernels that the network has never seen are best.
    """
    from grainsort.training.importing import import_source
    from grainsort.training.importing.inputs import load_inputs
    from grainsort.training.importing.onnx_file import OnnxFile
    from grainsort.vision.features import parse_sets

    file = OnnxFile(network)
    samples = load_inputs(data, features=parse_sets(features) if features else None, **reading)
    others = {*samples.sources, reading["groups"] or data}
    refuse_overwrite(model_path, data, *file.files, *map(Path, others))
    source = file.source(samples.names)
    imported = import_source(source, samples, classes=classes, bits=bits, seed=seed)
    imported.model.save(model_path)
    summary = imported.summary()
    if as_json:
        print_json(summary)
    else:
        click.echo(_describe(summary))
    warn(summary["warnings"])
    note(f"Wrote {model_path}")


def _describe(found: dict[str, Any]) -> str:
    from grainsort.data.table import listed

    return (
        f"Data      {found['samples']:,} kernels\n"
        f"Inputs    {len(found['features'])}: {listed(found['features'], most=24)}\n"
        f"Outputs   {len(found['classes'])}: {listed(found['classes'], most=24)}\n"
        f"Model     {found['model']}; {found['parameters']:,} parameters\n"
        f"Words     {found['bits']} bits; "
        f"the same class as the network for {100 * found['agreement']:.1f} %\n\n"
        "Accuracy on these kernels:\n"
        f"  fixed point  {100 * found['accuracy']:.1f} %\n"
        f"  float        {100 * found['accuracy_float']:.1f} %\n"
        f"  unknown      {100 * found['unknown']:.1f} %"
    )
