"""`verify`: the cocotb regression for a model's hardware."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands import common
from grainsort.commands.declaration import Option
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.progress import announce

if TYPE_CHECKING:
    from grainsort.sim.verification import Verdict


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(common.TableOptions):
    model_file: common.ModelArgument
    core: common.CoreOption = None
    sim: Annotated[Literal["icarus", "verilator"], Option("The simulator.")] = "icarus"
    vectors: Annotated[
        int | None,
        Option(
            "How many inputs to test.",
            default="1,000, and more to reach every table entry",
            limits=(1, 1_000_000),
        ),
    ] = None
    data: Annotated[
        Path | None,
        Option("A table or folder of real inputs.", default="the examples in the model"),
    ] = None
    rtl: Annotated[
        Path | None,
        Option("Check the Verilog that `build` wrote here.", "DIR", default="generate it again"),
    ] = None
    output: Annotated[
        Path | None,
        Option(
            "Write JUnit XML, logs and waveforms here.",
            "DIR",
            flags="-o --output",
            default="NAME-verify, after the model's name",
        ),
    ] = None
    seed: common.SeedOption = 0


def verify(options: VerifyOptions) -> Result["Verdict"]:
    """Compare every output bit of the generated Verilog with numpy, under cocotb."""
    from grainsort.data.load import load_for_model
    from grainsort.hdl.project import Hardware
    from grainsort.runtime import Model
    from grainsort.sim import verification
    from grainsort.sim.stimulus import stimulus

    model = Model.load(options.model_file)
    real = model.training.examples.reshape(-1, len(model.features))
    if options.data:
        real = load_for_model(
            [options.data], model.features, model.imaging, table_format=options.table_format
        ).features
    codes = stimulus(model.datapath, model.scaling.codes(real), options.vectors, options.seed)
    hardware = Hardware.of(model.datapath, options.core)
    if options.rtl:
        verilog = {top: _read_verilog(options.rtl / f"{top}.v") for top in hardware.verilog}
        hardware = replace(hardware, verilog=verilog)
    core = hardware.core.name.lower()
    announce(f"Running {len(codes):,} vectors through the {core} core in {options.sim}")
    output = options.output or Path(f"{options.model_file.stem}-verify")
    tested = verification.verify(hardware, codes, output, simulator=options.sim, seed=options.seed)
    text = (
        f"{tested.vectors:,} vectors, {tested.mismatches:,} mismatches; "
        f"{len(tested.failures)} of {tested.tests} tests failed (simulated)\n"
        f"JUnit XML: {tested.junit}"
    )
    waveforms = list(map(str, tested.waveforms))
    json = {**vars(tested), "junit": str(tested.junit), "waveforms": waveforms}
    json |= {"core": core, "sim": options.sim, "basis": "simulated"}
    failure = "\n  ".join([f"the hardware of {options.model_file} failed:", *tested.failures])
    failure += f"\nSee {', '.join(waveforms)}"
    return Result(tested, text, json, failure=failure if tested.failures else None)


def _read_verilog(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); give the folder that `build` wrote"
        ) from error
