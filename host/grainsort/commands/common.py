"""Options and checks that several commands share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands.declaration import CommandOptions, Option, argument
from grainsort.data.table_format import TableFormat
from grainsort.errors import InputError
from grainsort.files import refuse_overwrite

if TYPE_CHECKING:
    from grainsort.runtime import Model


def _parse_sets(text: str) -> tuple[str, ...]:
    from grainsort.vision.features import parse_sets

    return parse_sets(text)


CoreName = Literal["unrolled", "engine"]
ModelArgument = Annotated[Path, argument("MODEL")]
DataArgument = Annotated[Path, argument("DATA")]
ModelOutput = Annotated[Path, Option("Write the model here.", "MODEL", flags="-o --output")]
FolderOutput = Annotated[Path, Option("Write the files here.", "DIR", flags="-o --output")]
LotReportOption = Annotated[Path | None, Option("Write the lot report here.", "HTML")]
SeedOption = Annotated[int, Option("The seed of every random choice.", limits=(0, 2**32 - 1))]
CoreOption = Annotated[
    CoreName | None, Option("The hardware core.", default="chosen by the model's size")
]
SimulatorOption = Annotated[
    Literal["builtin", "verilator"],
    Option(
        "What compiles the virtual board. Both give the same bits; Verilator must be installed."
    ),
]
BitstreamOption = Annotated[
    Path | None, Option("The bitstream that a real board loads.", default="GRAINSORT_BITSTREAM")
]
DpiOption = Annotated[
    float | None, Option("The scale of the pictures.", default="the scanner's resolution tag")
]
RulerOption = Annotated[
    float | None, Option("The length of a bar in each picture, which gives the scale.", "MM")
]
ModelDpiOption = Annotated[
    float | None, Option("The scale of the training pictures, for a model that has none.", "DPI")
]
FeaturesOption = Annotated[
    tuple[str, ...] | None,
    Option("The feature sets to measure in pictures.", "SET[,SET]", parse=_parse_sets),
]
LabelOption = Annotated[
    str | None, Option("A table's class column, by name or by number from 1.", "COLUMN")
]
BitsOption = Annotated[
    int | None, Option("The word length.", default="the shortest that agrees with floating point")
]


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(CommandOptions):
    """A model, and where it runs."""

    model_file: ModelArgument
    device: Annotated[
        Literal["float", "cpu", "sim", "pynq"] | None,
        Option("Where the model runs.", default="pynq on a board, otherwise cpu"),
    ] = None
    core: CoreOption = None
    bitstream: BitstreamOption = None
    simulator: SimulatorOption = "builtin"


@dataclass(frozen=True, kw_only=True)
class TableOptions(CommandOptions):
    """How tables are written, for every command that reads one."""

    separator: Annotated[
        str | None,
        Option("Between a table's cells: tab, comma, semicolon, bar or space.", "NAME"),
    ] = None
    decimal: Annotated[str | None, Option("A table's decimal mark: point or comma.", "NAME")] = None
    encoding: Annotated[
        str | None, Option("A table's encoding, such as cp1251, gbk or shift_jis.", "NAME")
    ] = None
    within: Path | None = None  # the workbench keeps a table's pictures to its upload

    @property
    def table_format(self) -> TableFormat:
        return TableFormat(**self.shared_with(TableFormat))


@dataclass(frozen=True, kw_only=True)
class LabelledDataOptions(TableOptions):
    """How to read the labelled data that a model is made from."""

    features: FeaturesOption = None
    label: LabelOption = None
    groups: Annotated[
        str | None,
        Option("A table with the plate or lot of each picture or row; or a column's name.", "FILE"),
    ] = None
    dpi: DpiOption = None


def load_model(path: Path, model_dpi: float | None) -> "Model":
    from grainsort.data.scale import with_model_dpi
    from grainsort.runtime import Model

    model = Model.load(path)
    if model_dpi is None:
        return model
    return replace(model, imaging=with_model_dpi(model.imaging, model_dpi))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse an output file that would replace a folder, an input or another output."""
    sources = [Path(source) for source in set(inputs) if source]
    taken = set()
    for output in filter(None, outputs):
        if output.is_dir():
            raise InputError(f"{output}: is a folder; give the name of a file to write")
        if output.resolve() in taken:
            raise InputError(f"{output}: is given for two outputs; give each its own name")
        taken.add(output.resolve())
        refuse_overwrite(output, *sources)
