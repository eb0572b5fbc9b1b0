"""Pixels to verdicts: the line beside OpenCV and native C, on one strip."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.bench.line_baselines import MEASURED, Measure, in_c, in_opencv
from grainsort.bench.rows import PIXELS, Row, Timings
from grainsort.bench.timing import Method, Stopwatch
from grainsort.errors import InputError, ToolError
from grainsort.runtime import Model
from grainsort.runtime.cpu import CpuDevice
from grainsort.runtime.line import check_model
from grainsort.runtime.line.devices import TwinLine
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import OTHERS, LineOptions, Settings, settings_for
from grainsort.runtime.simulation import DEFAULT_SIMULATOR, simulation
from grainsort.sim.trace import LINE_START, VERDICT
from grainsort.spec.line.build import LineBuild
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.filters import filter_inputs
from grainsort.vision.synthetic import render_belt

_KERNELS, _COVERAGE = 200, 0.25


def line_timings(
    model: Model, device: str, core: str | None, seconds: float, simulator: str = DEFAULT_SIMULATOR
) -> Timings:
    """The fabric's row is there only with the device "sim"."""
    try:
        check_model(model)
    except InputError as error:
        return Timings(notes=[f"No {PIXELS} rows: {error}."])
    belt = render_belt(_KERNELS, width=LineBuild.width, coverage=_COVERAGE, lines=16, gap=4)
    rgb = np.vstack([chunk.rgb for chunk in belt])
    # The synthetic kernels are judged whatever their size, and none waits for its pulse.
    settings = replace(
        settings_for(model, LineBuild.width, LineOptions(keep=OTHERS)),
        detection=Detection(),
        light=None,
    )
    expected = TwinLine(settings).run(rgb)
    on_cpu = _filters_on_cpu if model.filters else _on_cpu
    found = on_cpu(settings, rgb, len(expected), seconds)
    if device == "sim":
        found.add(_simulated(settings, rgb, expected, core, simulator))
    rates = (f"{row.name} {rgb[..., 0].size / row.latency_us:,.0f}" for row in found.rows)
    found.notes.append(
        f"{PIXELS.capitalize()} is a synthetic strip of {LineBuild.width:,} by {len(rgb)} pixels, "
        "whose kernels lie apart. The CPU gets it whole and uses a grey threshold. It corrects no "
        "flat field, parts no kernels, counts no spots and times no valve. "
        f"Million pixels a second: {'; '.join(rates)}."
    )
    return found


def _on_cpu(settings: Settings, rgb: Bytes, kernels: int, seconds: float) -> Timings:
    found, device = Timings(), CpuDevice(settings.model)
    # The CPU is spared the spot features: any column stands in for them.
    columns = [MEASURED.index(name) if name in MEASURED else 0 for name in settings.model.features]
    try:
        device.compile()
        baselines: dict[str, Measure] = {"OpenCV, then C": in_opencv, "native C, one pass": in_c()}
    except ToolError as error:
        return Timings(notes=[f"No {PIXELS} rows for the CPU: {error}."])
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    for name, measure in baselines.items():

        def sort(_: object, measure: Measure = measure) -> object:
            return device.run(measure(rgb, settings.detection)[:, columns])

        found.add(Stopwatch([kernels], seconds).measure(Method(name, sort, rgb, PIXELS)))
    cv2.setNumThreads(threads)
    return found


def _filters_on_cpu(settings: Settings, rgb: Bytes, kernels: int, seconds: float) -> Timings:
    try:
        from grainsort.bench.onnx_filters import filter_methods
    except ImportError as error:
        return Timings(notes=[f"No {PIXELS} rows for the CPU: {error.name} is not installed."])
    assert settings.model.filters
    found = Timings(notes=["The onnxruntime rows run only the filters, and give no verdict."])
    inputs = filter_inputs(rgb, settings.detection.colours.levels(rgb) > 0)
    for name, run in filter_methods(settings.model.filters, inputs).items():
        method = Method(name, lambda _, run=run: run(), rgb, PIXELS)  # type: ignore[misc]
        found.add(Stopwatch([kernels], seconds).measure(method))
    return found


def _simulated(
    settings: Settings, rgb: Bytes, expected: Records, core: str | None, simulator: str
) -> Timings:
    board = simulation("board")(settings.model.datapath, core, simulator, line=settings.build)
    with closing(FabricLine(settings, board)) as line:
        board.watch(settings.width)
        records, trace = line.run(rgb), board.trace()
    if records.differs_from(expected).any():
        raise ToolError("the simulated line and its twin disagree; please report this")
    starts, verdicts = trace.rises(LINE_START), trace.rises(VERDICT)
    whole = max(verdicts[-1], starts[-1] + settings.width) - starts[0]
    wait = (verdicts - starts[records.last_line] - settings.width).max() / CLOCK_MHZ
    name = f"line, {line.description.rpartition(', ')[2].removesuffix(' core')}"
    row = Row(name, "fpga", PIXELS, "simulated", len(records), float(whole) / CLOCK_MHZ)
    note = f"On the line, each verdict is ready within {wait:.1f} us of its kernel's last line."
    return Timings([row], [note])
