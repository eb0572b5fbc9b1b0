"""`import`: from a network that was trained elsewhere to a model file."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from grainsort.commands import common
from grainsort.commands.declaration import Option, argument
from grainsort.commands.result import Result
from grainsort.errors import InputError

if TYPE_CHECKING:
    from grainsort.training.importing.importer import Imported


def _parse_names(text: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))] or [""]


def _parse_numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.strip("[] ").replace(",", " ").split()]
    except ValueError as error:
        raise InputError(f"{error}; give numbers with commas between them") from error


def _statistic(name: str) -> Option:
    purpose = f"The {name} of each input, if Keras left its Normalization's out of the graph."
    return Option(purpose, "X,Y", parse=_parse_numbers)


@dataclass(frozen=True, kw_only=True)
class ImportOptions(common.LabelledDataOptions):
    network: Annotated[Path, argument("ONNX")]
    data: common.DataArgument
    model_file: common.ModelOutput
    classes: Annotated[
        list[str] | None,
        Option(
            "The label in DATA for each output, in order.",
            "A,B",
            default="the names in the graph, otherwise the labels in sorted order",
            parse=_parse_names,
        ),
    ] = None
    columns: Annotated[
        list[str] | None,
        Option(
            "The network's inputs, in order.",
            "A,B",
            default="every measurement in DATA, from left to right",
            parse=_parse_names,
        ),
    ] = None
    mean: Annotated[list[float] | None, _statistic("mean")] = None
    variance: Annotated[list[float] | None, _statistic("variance")] = None
    bits: common.BitsOption = None
    seed: common.SeedOption = 0


def import_network(options: ImportOptions) -> Result["Imported"]:
    """Convert a dense network from scikit-learn, PyTorch or Keras, in floats, QDQ or QONNX.

    DATA holds labelled kernels of every class, in the units that the graph takes. It sets the
    ranges, the word length and what counts as unknown. Use kernels that the network was not
    trained on.
    """
    from grainsort.training.importing import import_source
    from grainsort.training.importing.inputs import load_inputs
    from grainsort.training.importing.onnx_file import OnnxFile

    file = OnnxFile(options.network)
    samples = load_inputs(
        options.data,
        features=options.features,
        columns=options.columns,
        label=options.label,
        groups=options.groups,
        dpi=options.dpi,
        table_format=options.table_format,
    )
    inputs = options.data, options.groups, *file.files, *samples.sources
    common.check_outputs([options.model_file], inputs)
    source = file.source(
        samples.names, samples.features, mean=options.mean, variance=options.variance
    )
    imported = import_source(
        source, samples, classes=options.classes, bits=options.bits, seed=options.seed
    )
    imported.model.save(options.model_file)
    summary, notes = imported.summary(), [f"Wrote {options.model_file}"]
    return Result(imported, _describe(summary), summary, summary["warnings"], notes)


def _describe(found: dict[str, Any]) -> str:
    from grainsort.data.table import listed

    words, same = f"{found['bits']} bits", found["same_scores"]
    if same is not None:
        words = f"the graph's own, else {words}; its very scores for {100 * same:.1f} %"
    return (
        f"Data      {found['samples']:,} kernels\n"
        f"Inputs    {len(found['features'])}: {listed(found['features'], most=24)}\n"
        f"Outputs   {len(found['classes'])}: {listed(found['classes'], most=24)}\n"
        f"Model     {found['model']}; {found['parameters']:,} parameters\n"
        f"Words     {words}; "
        f"the same class as the network for {100 * found['agreement']:.1f} %\n\n"
        "Accuracy on these kernels:\n"
        f"  fixed point  {100 * found['accuracy']:.1f} %\n"
        f"  float        {100 * found['accuracy_float']:.1f} %\n"
        f"  unknown      {100 * found['unknown']:.1f} %"
    )
