"""`classify`: a class for each kernel, and the shares of the lot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from grainsort.commands import common
from grainsort.commands.declaration import Option, argument
from grainsort.commands.result import Result
from grainsort.files import write_whole

if TYPE_CHECKING:
    from grainsort.lot.assessment import Lot
    from grainsort.lot.classification import Classified
    from grainsort.vision.measure import Measured


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(common.TableOptions, common.DeviceOptions):
    inputs: Annotated[tuple[Path, ...], argument("INPUT...")]
    dpi: common.DpiOption = None
    ruler: common.RulerOption = None
    model_dpi: common.ModelDpiOption = None
    output: Annotated[Path | None, Option("Write the rows here.", "CSV", flags="-o --output")] = (
        None
    )
    report: common.LotReportOption = None
    mass: Annotated[
        float | None, Option("The sample's mass, for its thousand-kernel weight.", "GRAMS")
    ] = None
    prices: Annotated[
        tuple[str, ...],
        Option(
            "A price, for the lot's value. Once for each class.", "CLASS=VALUE", flags="--price"
        ),
    ] = ()
    grades: Annotated[
        tuple[Path, ...], Option("A file of grade limits, to add to the built-in ones.", "JSON")
    ] = ()
    title: str | None = None  # of the report; by default the names of the inputs
    left_out: tuple[str, ...] = ()  # pictures of the lot that are not among the inputs


def classify(
    options: ClassifyOptions, watch: "Callable[[Measured], None] | None" = None
) -> Result[tuple["Classified", "Lot"]]:
    """Classify tables, pictures or folders: a CSV row for each kernel, and the lot's shares.
    \f
    `watch` is called with the objects of each picture.
    """
    from grainsort.data.table import listed
    from grainsort.lot import classification
    from grainsort.lot.assessment import terms_for
    from grainsort.report.lot_text import lot_text
    from grainsort.runtime import open_device

    outputs = options.output, options.report
    common.check_outputs(outputs, [options.model_file, *options.inputs, *options.grades])
    model = common.load_model(options.model_file, options.model_dpi)
    terms = terms_for(model, grades=options.grades, mass=options.mass, prices=options.prices)
    with open_device(
        model,
        options.device,
        options.core,
        bitstream=options.bitstream,
        simulator=options.simulator,
    ) as device:
        classified = classification.classify(
            device, options.inputs, options.dpi, watch, options.table_format, options.ruler
        )
    lot = classified.lot(replace(terms, mass=None) if options.left_out else terms)
    if options.left_out:
        omission = f"this is only a part of the lot: {listed(options.left_out)} could not be read"
        omission += ", so the mass is not used" * bool(options.mass)
        lot = replace(lot, warnings=(omission, *lot.warnings))
    common.check_outputs(outputs, [picture.source for picture in classified.pictures])
    if options.report:
        from grainsort.report.lot import lot_page

        title = options.title or listed(options.inputs, most=3)
        write_whole(options.report, lot_page(lot, title, classified))
    if options.output:
        write_whole(options.output, classified.csv())
    return Result(
        (classified, lot),
        lot_text(lot, classified.device, classified.scale),
        {**lot.as_json(), "scale": classified.scale, "device": classified.device},
        lot.warnings,
        csv=None if options.output else lambda: [classified.csv().encode(errors="surrogateescape")],
    )
