"""From a model and an operator's choices to everything that the line is told."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from grainsort.data.names import name_key
from grainsort.errors import InputError
from grainsort.runtime.line import timing as limits
from grainsort.runtime.line.rules import EJECT_ALL_ELSE, Rules
from grainsort.runtime.line.scales import Scales
from grainsort.runtime.line.timing import CYCLES_PER_MS, Timing
from grainsort.runtime.model import Model
from grainsort.spec.line.build import MAX_VALVES, LineBuild
from grainsort.spec.line.pixels import MAX_WIDTH
from grainsort.spec.line.registers import BLANKING, MAX_CLASSES, Mode, Policy
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.vision.features import histogram
from grainsort.vision.stream.detection import Detection
from grainsort.vision.stream.pixels import FlatField

OTHERS = ("unknown", "clump", "border", "doubtful")
_QUEUE_CYCLES = CYCLES_PER_MS // 2  # in the default delay, for kernels that wait for a slow core
_MAX_OPEN_MS = 50.0
_DARKEST = 0.003  # of a kernel's pixels, on its edge, may fall under the threshold


@dataclass(frozen=True)
class LineOptions:
    """What is None comes from the model and the strip. Times are in milliseconds."""

    reject: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # those of OTHERS that pass; the rest are ejected
    confidence: float = 0.5  # the best class's odds against the second, as a share
    valves: int = LineBuild.valves
    spans: tuple[tuple[int, int], ...] = ()  # by default the valves share the width evenly
    line_rate: float | None = None  # lines a second
    delay: float | None = None
    pulse: float | None = None
    max_open: float | None = None
    trigger: bool = False
    threshold: int | None = None


@dataclass(frozen=True, eq=False)
class Settings:
    model: Model
    width: int
    detection: Detection
    flat_field: FlatField | None
    scales: Scales
    rules: Rules
    timing: Timing

    @property
    def build(self) -> LineBuild:
        """The line that these settings need."""
        return LineBuild(valves=len(self.rules.spans))

    def writes(self) -> Iterator[tuple[int, int]]:
        """The register writes that set up the fabric."""
        detection, rules, timing = self.detection, self.rules, self.timing
        mode = detection.dark_objects * Mode.DARK_OBJECTS | timing.trigger * Mode.TRIGGER
        values = {
            Line.MODE: mode | (self.flat_field is not None) * Mode.FLAT_FIELD,
            Line.WIDTH: self.width,
            Line.LINE_PERIOD: 0 if timing.trigger else timing.period,
            Line.THRESHOLD: detection.threshold,
            Line.SMALLEST: detection.smallest,
            Line.LARGEST: detection.largest,
            Line.LONGEST: detection.longest,
            Line.INPUTS: len(self.scales.features),
            Line.REJECT: sum(1 << index for index in rules.reject),
            Line.POLICY: rules.policy,
            Line.CONFIDENCE: rules.margin,
            Line.TICK: timing.tick,
            Line.DELAY: timing.delay_ticks,
            Line.PULSE: timing.pulse_ticks,
            Line.MAX_OPEN: timing.max_open,
        }
        for register, value in values.items():
            yield from register.writes(value=int(value))
        scales = self.scales
        for k, feature in enumerate(scales.features):
            yield from Line.INPUT_OFFSET.writes(value=scales.offset[k])
            yield from Line.INPUT.writes(
                gain=scales.gain[k], shift=scales.shift[k], feature=feature, input=k
            )
        for valve, (first, last) in enumerate(rules.spans):
            yield from Line.VALVE_SPAN.writes(first=first, last=last, valve=valve)
        if flat := self.flat_field:
            column, channel = np.indices(flat.dark.shape, dtype=np.int64)
            yield from Line.FLAT_FIELD.writes(
                dark=flat.dark, gain=flat.gain, column=column, channel=channel
            )


def model_warnings(model: Model) -> list[str]:
    if model.imaging and "stream" in model.imaging.feature_sets:
        return []
    return [
        "the model was trained on outlines that the line's threshold only approximates, so more "
        "kernels may be unknown or wrong; --features stream,histogram trains on the line's own"
    ]


def check_model(model: Model) -> None:
    """Refuse a model that the line cannot run."""
    Scales.of(model)
    if len(model.classes) > MAX_CLASSES:
        raise InputError(f"the line takes up to {MAX_CLASSES} classes; train a model with fewer")


def detection_of(model: Model) -> Detection:
    """What training learnt of threshold and sizes; failing that, what its record shows."""
    if model.imaging and model.imaging.detection:
        return model.imaging.detection
    if model.features == histogram.NAMES:
        darker = np.cumsum([0, *model.training.class_means.mean(axis=0)])
        return Detection(round(np.interp(_DARKEST, darker, np.linspace(0, 255, len(darker)))))
    if not {"stream_area", "stream_length"} <= {*model.features}:
        return Detection()
    area, length = model.features.index("stream_area"), model.features.index("stream_length")
    low, high = model.training.low, model.training.high
    return Detection().sized_for(low[area], high[area], high[length])


def settings_for(
    model: Model, width: int, options: LineOptions, flat: FlatField | None = None
) -> Settings:
    check_model(model)
    if not 1 <= width <= MAX_WIDTH:
        raise InputError(f"the strip is {width:,} pixels wide; the line takes up to {MAX_WIDTH:,}")
    if flat:
        flat.check_width(width)
    detection = detection_of(model)
    if options.threshold is not None:
        detection = replace(detection, threshold=options.threshold)
    rules, timing = _rules(model, width, options), _timing(width, detection, options)
    return Settings(model, width, detection, flat, Scales.of(model), rules, timing)


def _rules(model: Model, width: int, options: LineOptions) -> Rules:
    policy = EJECT_ALL_ELSE
    for name in options.keep:
        if name not in OTHERS:
            raise InputError(f"--keep {name}: choose from {', '.join(OTHERS)}")
        policy &= ~Policy[name.upper()]
    if not 0.5 <= options.confidence < 1:
        raise InputError(f"--confidence {options.confidence:g}: give 0.5 or more, and less than 1")
    odds = options.confidence / (1 - options.confidence)
    margin = min(math.ceil(math.log(odds) / model.score_step), 2**32 - 1)
    reject = {index for name in options.reject for index in _classes_named(model, name)}
    return Rules(tuple(sorted(reject)), _spans(width, options), policy, margin)


def _classes_named(model: Model, text: str) -> list[int]:
    keys = [name_key(name) for name in model.classes]
    if text in model.classes:
        return [model.classes.index(text)]
    if keys.count(name_key(text)) == 1:
        return [keys.index(name_key(text))]
    if "," in text:
        return [index for name in text.split(",") for index in _classes_named(model, name)]
    if name_key(text) in OTHERS:  # ejected unless kept
        return []
    raise InputError(f"--reject {text}: the model's classes are {', '.join(model.classes)}")


def _spans(width: int, options: LineOptions) -> tuple[tuple[int, int], ...]:
    count = len(options.spans) or options.valves
    if not 1 <= count <= min(MAX_VALVES, width):
        raise InputError(f"a line has 1 to {MAX_VALVES} valves, with a column or more for each")
    edges = [width * valve // count for valve in range(count + 1)]
    spans = options.spans or tuple((edges[k], edges[k + 1] - 1) for k in range(count))
    covered = np.zeros(width, bool)
    for first, last in spans:
        if not 0 <= first <= last < width:
            raise InputError(f"--span {first} {last}: give two columns from 0 to {width - 1}")
        covered[first : last + 1] = True
    if not covered.all():
        raise InputError(f"no valve serves column {covered.argmin()}; widen a --span to reach it")
    return spans


def _timing(width: int, detection: Detection, options: LineOptions) -> Timing:
    """By default: lines as fast as they can go, and time for the longest kernel to pass."""
    period = width + BLANKING
    if options.line_rate is not None:
        second = 1000 * CYCLES_PER_MS
        slowest, fastest = math.ceil(second / limits.MAX_PERIOD), second // period
        if not slowest <= options.line_rate <= fastest:
            raise InputError(f"--line-rate: at this width, give {slowest} to {fastest:,} a second")
        period = round(second / options.line_rate)
    most_delay, most_open = limits.MAX_DELAY_MS, limits.MAX_OPEN_MS
    passing = (detection.longest + 2) * period + _QUEUE_CYCLES
    delay = _cycles("--delay", options.delay, passing, most_delay)
    kernel = max(2, round(math.sqrt(detection.smallest))) * period  # about half a kernel's width
    pulse = _cycles("--pulse", options.pulse, kernel, most_open / 2)
    usual = max(_MAX_OPEN_MS * CYCLES_PER_MS, 4 * pulse)
    max_open = _cycles("--max-open", options.max_open, usual, most_open)
    timing = Timing(period, delay, pulse, max_open, options.trigger)
    if max_open <= timing.pulse_ticks * timing.tick:
        raise InputError("--max-open would cut every pulse short; make it longer than --pulse")
    return timing


def _cycles(option: str, milliseconds: float | None, default: float, most: float) -> int:
    if milliseconds is None:
        return round(min(default, most * CYCLES_PER_MS))
    if not 0 < milliseconds <= most:
        raise InputError(
            f"{option} {milliseconds:g}: give milliseconds, above 0 and up to {most:,g}"
        )
    return math.ceil(milliseconds * CYCLES_PER_MS)
