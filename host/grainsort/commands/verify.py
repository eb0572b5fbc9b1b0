"""`verify`: the cocotb regression for a model's hardware."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands import common
from grainsort.commands.declaration import Option
from grainsort.commands.line_build import LineBuildOptions
from grainsort.commands.result import Result
from grainsort.errors import InputError
from grainsort.progress import announce

if TYPE_CHECKING:
    from grainsort.hdl.design import Design
    from grainsort.runtime import Model
    from grainsort.sim.verification import RegressionResult


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(common.TableOptions, LineBuildOptions):
    model_file: common.ModelArgument
    core: common.CoreOption = None
    sim: Annotated[
        Literal["icarus", "verilator"],
        Option("The simulator. Verilator adds line and toggle coverage."),
    ] = "icarus"
    vectors: Annotated[
        int | None,
        Option(
            "How many inputs to test.",
            default="1,000, and more for the functional points that those miss",
            limits=(1, 1_000_000),
        ),
    ] = None
    data: Annotated[
        Path | None,
        Option("A table or folder of real inputs.", default="the examples in the model"),
    ] = None
    rtl: Annotated[
        Path | None,
        Option(
            "Check what `build` wrote here, as its manifest describes it.",
            "DIR",
            default="generate it again",
        ),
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


def verify(options: VerifyOptions) -> Result["RegressionResult"]:
    """Compare every output bit of the generated Verilog with numpy, under cocotb."""
    from grainsort.data.load import load_for_model
    from grainsort.hdl.design import Design
    from grainsort.runtime import Model
    from grainsort.runtime.line import check_model
    from grainsort.sim import verification
    from grainsort.sim.coverage.aiming import aimed
    from grainsort.sim.coverage.points import goals_of, mark_reached
    from grainsort.sim.coverage.summary import Coverage
    from grainsort.sim.stimulus import stimulus

    model = Model.load(options.model_file)
    real = model.training.examples.reshape(-1, len(model.features))
    if options.data:
        real = load_for_model(
            [options.data],
            model.features,
            model.imaging,
            table_format=options.table_format,
            check_scales=False,
        ).features
    codes = stimulus(model.datapath, model.scaling.codes(real), options.vectors, options.seed)
    line = options.line_build()
    design, latency = _built_design(options, model) or (
        Design.of(model.datapath, options.core, line=line and line.holding(model.filters)),
        None,
    )
    if design.line:
        check_model(model)
    goals = goals_of(model.datapath)
    if options.vectors:
        mark_reached(goals, model.datapath, codes)
    else:
        codes = aimed(goals, model.datapath, codes, options.seed)
    core, modules = design.core.name.lower(), verification.modules_tested(design)
    verilog = {top: _read(options.rtl / f"{top}.v") for top in modules} if options.rtl else None
    announce(f"Testing {', '.join(modules)} with {len(codes):,} vectors in {options.sim}")
    tested = verification.verify(
        design,
        model,
        codes,
        options.output or Path(f"{options.model_file.stem}-verify"),
        verilog=verilog,
        latency=latency,
        simulator=options.sim,
        seed=options.seed,
    )
    coverage = Coverage.of(goals, tested.events, tested.code)
    reached = "\n".join(coverage.describe())
    text = (
        f"{tested.vectors:,} vectors, {tested.mismatches:,} mismatches; "
        f"{len(tested.failures)} of {tested.tests} tests failed (simulated)\n"
        f"Modules: {', '.join(modules)}\n"
        f"{reached}\n"
        f"JUnit XML: {tested.junit}"
    )
    waveforms = list(map(str, tested.waveforms))
    facts = {key: getattr(tested, key) for key in ("vectors", "mismatches", "tests", "failures")}
    facts |= {"junit": str(tested.junit), "waveforms": waveforms, "coverage": asdict(coverage)}
    facts |= {"core": core, "modules": modules, "sim": options.sim, "basis": "simulated"}
    failure = "\n  ".join([f"the hardware of {options.model_file} failed:", *tested.failures])
    failure += f"\nSee {', '.join(waveforms)}"
    return Result(tested, text, facts, failure=failure if tested.failures else None)


def _built_design(options: VerifyOptions, model: "Model") -> "tuple[Design, int] | None":
    """The design and the latency that the manifest in the --rtl folder states."""
    from cattrs import BaseValidationError

    from grainsort.hdl.design import Design
    from grainsort.runtime.bitstream import MANIFEST

    if not options.rtl:
        return None
    path, line_file = options.rtl / MANIFEST, options.rtl / f"{Design().line_module}.v"
    if not path.exists() and not line_file.exists():
        return None  # only the core's files were copied, so --core says what they are
    text = _read(path)
    try:
        manifest = json.loads(text)
        design = Design.from_manifest(manifest, model.datapath, model.filters)
        latency = int(manifest["latency_cycles"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (AttributeError, BaseValidationError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged; run `grainsort build` again") from error
    asked: dict[str, object] = {"--core": options.core, "--line": options.line}
    asked |= {"--valves": options.valves, "--width": options.width, "--camera": options.camera}
    line = design.line
    sizes = (line.valves, line.width, line.camera) if line else (None, None, None)
    held = manifest["core"], bool(line), *sizes
    for (option, value), built in zip(asked.items(), held, strict=True):
        if value and value != built:
            raise InputError(f"{path}: describes another design; leave out {option}")
    return design, latency


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); give the folder that `build` wrote"
        ) from error
