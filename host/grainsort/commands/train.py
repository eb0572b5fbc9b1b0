"""`train`: from labelled kernels to a model file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from grainsort.commands import common
from grainsort.commands.declaration import Option
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.extras import require
from grainsort.files import write_whole

if TYPE_CHECKING:
    from grainsort.data.samples import Samples
    from grainsort.training import Options, Outcome

RecipeName = Literal["line", "vitreousness", "seeds", "wheat-type", "pear-shape", "leaf-disease"]
_FOR_GOOD_ONLY = {
    *("data", "model_file", "report", "good_only", "good_loss"),
    *("dpi", "shrink", "aspect", "seed", "features"),
}


def _parse_counts(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,6}([ ,x]+[0-9]{1,6})*", text.strip().lower()):
        raise InputError(f"{text!r} is not a list of whole numbers")
    return tuple(map(int, re.findall("[0-9]+", text)))


def _parse_layers(text: str) -> tuple[int, ...]:
    return () if (counts := _parse_counts(text)) == (0,) else counts


def _parse_grid(text: str) -> tuple[int, ...]:
    if len(counts := _parse_counts(text)) != 2:
        raise InputError("give rows and columns, such as 4x4")
    return counts


@dataclass(frozen=True, kw_only=True)
class TrainingDataOptions(common.LabelledDataOptions):
    """What `train` and `compare` share. Fields of `training.Options` are passed on by name."""

    data: common.DataArgument
    recipe: Annotated[
        RecipeName | None, Option("A preset of features and model. Other options override it.")
    ] = None
    shrink: Annotated[
        int | None,
        Option(
            "For the line: make pictures this many times smaller.",
            "N",
            default="chosen by --recipe line, else 1",
            limits=(1, 64),
        ),
    ] = None
    aspect: Annotated[
        float | None,
        Option("For the line: a pixel's length along the belt over its width.", default="1"),
    ] = None
    seed: common.SeedOption = 0

    def training_options(self) -> "Options":
        from grainsort.training import Options

        return Options(**self.shared_with(Options))

    def load(self) -> "Samples":
        from grainsort.training import load

        settings = self.training_options()
        return load(
            self.data,
            settings,
            label=self.label,
            groups=self.groups,
            dpi=self.dpi,
            table_format=self.table_format,
        )


@dataclass(frozen=True, kw_only=True)
class TrainOptions(TrainingDataOptions):
    model_file: common.ModelOutput
    report: Annotated[Path | None, Option("Write a page of charts here.", "HTML")] = None
    good_only: Annotated[
        bool, Option("Learn from pictures of good product alone. All else is then unknown.")
    ] = False
    good_loss: Annotated[
        float | None,
        Option("With --good-only: the share of good kernels to lose.", "FRACTION", default="0.02"),
    ] = None
    gate_loss: Annotated[
        float | None,
        Option(
            "The share of known kernels that may be called unknown. More finds more foreign ones.",
            "FRACTION",
            default="0.015, or 0.004 for the line",
        ),
    ] = None
    select: Annotated[
        Literal["cfs", "none"] | None, Option("Select features by correlation, or keep them all.")
    ] = None
    model: Annotated[
        Literal["mlp", "som", "anfis"] | None, Option("The kind of model.", default="mlp")
    ] = None
    hidden: Annotated[
        tuple[int, ...] | None,
        Option("MLP: units in each hidden layer; 0 for no layer.", "N[,N]", parse=_parse_layers),
    ] = None
    activation: Annotated[
        Literal["logistic", "relu"] | None, Option("MLP: the function of the hidden units.")
    ] = None
    trainer: Annotated[
        Literal["lbfgs", "backprop", "levenberg-marquardt"] | None,
        Option("MLP: the training algorithm."),
    ] = None
    grid: Annotated[
        tuple[int, int] | None, Option("SOM: rows and columns of nodes.", "RxC", parse=_parse_grid)
    ] = None
    memberships: Annotated[
        int | None, Option("ANFIS: membership functions for each feature.", default="3")
    ] = None
    bits: common.BitsOption = None
    optimise: Annotated[
        Literal["area"] | None, Option("Search for the core with the fewest LUTs.")
    ] = None
    margin: Annotated[
        float | None,
        Option("The accuracy that --optimise may lose, in percent points.", "POINTS", default="1"),
    ] = None
    luts: Annotated[
        int | None, Option("Search for the most accurate core of at most so many LUTs.", "N")
    ] = None


def train(
    options: TrainOptions, amend: "Callable[[Samples], Samples] | None" = None
) -> Result["Outcome"]:
    """Train, cross-validate and quantise a model.

    DATA is a table of measurements, a folder with a subfolder of pictures for each class, or a
    table of picture files and their labels. Its val and test splits are scored, never trained on.
    The features, the model's size and the regularisation are chosen from the data, unless you
    give them. With --good-only, DATA is a folder of pictures of good product.
    \f
    `amend` may change the samples before training.
    """
    from grainsort import training
    from grainsort.report.training_text import describe_training

    outputs = options.model_file, options.report
    common.check_outputs(outputs, [options.data, options.groups])
    if options.good_only or options.good_loss is not None:
        return _train_good_only(options)
    samples = options.load()
    common.check_outputs(outputs, samples.sources)
    outcome = training.train(amend(samples) if amend else samples, options.training_options())
    outcome.model.save(options.model_file)
    if options.report:
        from grainsort.report.training import training_page  # matplotlib is slow to load

        write_whole(options.report, training_page(outcome))
    notes = [f"Wrote {path}" for path in outputs if path]
    return Result(outcome, describe_training(outcome), outcome.summary(), outcome.warnings, notes)


def _train_good_only(options: TrainOptions) -> Result[Any]:
    from grainsort.report.good_only import describe_good_training, good_training_page
    from grainsort.runtime.good_product import DEFAULT_LOSS, check_good_loss
    from grainsort.training.good_only import load_good, train_good_only

    if not options.good_only:
        raise InputError("--good-loss is for --good-only; add that, or leave it out")
    for field in fields(options):
        given = getattr(options, field.name)
        if field.name not in _FOR_GOOD_ONLY and given not in (field.default, "line"):
            raise InputError(f"--good-only does not take --{field.name}; leave it out")
    sets = {*(options.features or ())}
    if sets and sets - {"learned"} != {"stream"}:
        raise InputError("--good-only takes --features stream, or stream,learned; give one of them")
    if "learned" in sets:
        require("optax")
    check_good_loss(loss := DEFAULT_LOSS if options.good_loss is None else options.good_loss)
    samples = load_good(options.data, options.dpi, options.shrink, options.aspect)
    common.check_outputs(outputs := (options.model_file, options.report), samples.sources)
    outcome = train_good_only(samples, loss, options.seed, "learned" in sets if sets else None)
    outcome.model.save(options.model_file)
    if options.report:
        write_whole(options.report, good_training_page(outcome))
    text, notes = describe_good_training(outcome), [f"Wrote {path}" for path in outputs if path]
    return Result(outcome, text, outcome.summary(), outcome.warnings, notes)
