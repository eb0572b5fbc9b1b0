"""From a model and an operator's choices to everything that the line is told."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np

from grainsort.arrays import Ints
from grainsort.data.names import name_key
from grainsort.errors import InputError
from grainsort.runtime.line import timing as limits
from grainsort.runtime.line.rules import EJECT_ALL_ELSE, Rules
from grainsort.runtime.line.scales import LightTarget, Scales
from grainsort.runtime.line.timing import CYCLES_PER_MS, Timing
from grainsort.runtime.model import Model
from grainsort.spec.line.build import MAX_VALVES, LineBuild
from grainsort.spec.line.filters import MIN_WIDTH
from grainsort.spec.line.pixels import MAX_WIDTH
from grainsort.spec.line.registers import BLANKING, MAX_CLASSES, RATE_OBJECTS, Mode, Policy
from grainsort.spec.line.registers import LineRegister as Line
from grainsort.spec.line.seams import LINES_BEHIND
from grainsort.spec.line.spots import CELL_BITS, CELLS_A_WORD
from grainsort.vision.features import histogram
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.detection import Detection, check_aspect
from grainsort.vision.stream.features import moment_weights
from grainsort.vision.stream.pixels import FlatField
from grainsort.vision.stream.spots import SpotTables

OTHERS = ("unknown", "clump", "border", "doubtful", "spotted")
_SPECKS = -1  # among the classes to eject
_DUST, _LEAST_CHIP = (
    8,
    4,
)  # an eighth of the largest speck, or under 4 pixels, is only dust or noise
_WEIGHTS = Line.WEIGHT_ACROSS, Line.WEIGHT_ALONG, Line.WEIGHT_MIXED
_QUEUE_CYCLES = CYCLES_PER_MS // 2  # in the default delay, for kernels that wait for a slow core
_MAX_OPEN_MS = 50.0
_DARKEST = 0.003  # of a kernel's pixels, on its edge, may fall under the threshold


@dataclass(frozen=True)
class LineOptions:
    """What is None comes from the model and the strip. Times are in milliseconds."""

    reject: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # those of OTHERS that pass; the rest are ejected
    confidence: float = 0.5  # the best class's odds against the second, as a share
    good_loss: float | None = None  # for a model of good product; by default as it was trained
    valves: int | None = None
    spans: tuple[tuple[int, int], ...] = ()  # by default the valves share the width evenly
    line_rate: float | None = None  # lines a second
    delay: float | None = None
    pulse: float | None = None
    max_open: float | None = None
    trigger: bool = False
    threshold: int | None = None
    columns: tuple[int, int] | None = None  # the first and last that are lit
    aspect: float | None = None
    reject_band: tuple[float, float] = (0.0, 0.5)


@dataclass(frozen=True, eq=False)
class Settings:
    model: Model
    width: int
    detection: Detection
    flat_field: FlatField | None
    scales: Scales
    rules: Rules
    timing: Timing
    columns: tuple[int, int]
    aspect: float
    light: LightTarget | None

    @property
    def build(self) -> LineBuild:
        """The line that these settings need."""
        width = LineBuild.width if self.width <= LineBuild.width else MAX_WIDTH
        bar, filters = bool(self.timing.bar_valves), self.model.filters
        return LineBuild(len(self.rules.spans), bar=bar, width=width, filters=filters)

    def wired(self, *, bar: bool) -> "Settings":
        """These settings for valves on a bar, or else for valves that each have a pin."""
        timing = replace(self.timing, bar_valves=bar * len(self.rules.spans))
        if timing.max_open // timing.step * timing.step <= timing.pulse_ticks * timing.tick:
            raise InputError("--max-open would cut every pulse short; make it longer than --pulse")
        half_kernel = math.sqrt(self.detection.smallest)
        inset = min(round(half_kernel), (1 << Line.CLUMP_INSET.bits) - 1) if bar else 0
        return replace(self, timing=timing, rules=replace(self.rules, inset=inset))

    @property
    def least_judged(self) -> int:
        """The area from which an object gets a verdict."""
        smallest = self.detection.smallest
        return min(smallest, max(_LEAST_CHIP, smallest // _DUST)) if self.rules.specks else smallest

    def writes(self) -> Iterator[tuple[int, int]]:
        """The register writes that set up the fabric."""
        detection, rules, timing = self.detection, self.rules, self.timing
        mode = bool(self.light) * Mode.TRACK_LIGHT | timing.trigger * Mode.TRIGGER
        mode |= (
            bool(detection.spots) * Mode.SPOTS | (rules.least_score is not None) * Mode.GOOD_ONLY
        )
        values = {
            Line.MODE: mode | (self.flat_field is not None) * Mode.FLAT_FIELD,
            Line.WIDTH: self.width,
            Line.LINE_PERIOD: 0 if timing.trigger else timing.period,
            Line.LEVEL_SHIFT: detection.colours.shift,
            Line.SMALLEST: self.least_judged,
            Line.LEAST_KERNEL: detection.smallest,
            **dict(zip(_WEIGHTS, moment_weights(self.aspect), strict=True)),
            Line.LARGEST: detection.largest,
            Line.LONGEST: detection.longest,
            Line.INPUTS: len(self.scales.features),
            Line.REJECT: sum(1 << index for index in rules.reject),
            Line.POLICY: rules.policy,
            Line.CONFIDENCE: rules.margin,
            Line.MOST_SPOTS: rules.most_spots,
            Line.LEAST_SCORE: (rules.least_score or 0) % 2**32,
            Line.TICK: timing.tick_steps,
            Line.DELAY: timing.delay_ticks,
            Line.PULSE: timing.pulse_ticks,
            Line.MAX_OPEN: timing.max_open // timing.step,
            Line.CLUMP_INSET: rules.inset,
        }
        for register, value in values.items():
            yield from register.writes(value=int(value))
        yield from Line.COLUMNS.writes(first=self.columns[0], last=self.columns[1])
        yield from Line.REJECT_BAND.writes(least=rules.band[0], most=rules.band[1])
        (low, rest), seams = detection.colours.rows.T, np.frombuffer(detection.seams.bits, "<u2")
        yield from Line.COLOUR.writes(low=low, rest=rest, hue=_places(low))
        yield from Line.SEAMS.writes(entries=seams.astype(np.int64), word=_places(seams))
        if detection.spots:
            yield from _spot_writes(detection.spots)
        if light := self.light:
            yield from Line.LIGHT_INPUT.writes(value=light.input)
            yield from Line.LIGHT_TARGET.writes(
                code=light.codes & 0xFFFF, best=_places(light.codes)
            )
        scales = self.scales
        for k, feature in enumerate(scales.features):
            yield from Line.INPUT_OFFSET.writes(value=scales.offset[k])
            yield from Line.INPUT.writes(gain=scales.gain[k], shift=scales.shift[k], input=k)
            yield from Line.INPUT_FEATURE.writes(feature=feature, input=k)
        for valve, (first, last) in enumerate(rules.spans):
            yield from Line.VALVE_SPAN.writes(first=first, last=last, valve=valve)
        if flat := self.flat_field:
            column, channel = np.indices(flat.dark.shape, dtype=np.int64)
            yield from Line.FLAT_FIELD.writes(
                dark=flat.dark, gain=flat.gain, column=column, channel=channel
            )


def _spot_writes(tables: SpotTables) -> Iterator[tuple[int, int]]:
    patterns = np.frombuffer(tables.patterns, "<u2").astype(np.int64)
    shifts = CELL_BITS * np.arange(CELLS_A_WORD, dtype=np.int64)
    words = (tables.cells.reshape(-1, CELLS_A_WORD) << shifts).sum(axis=1)
    yield from Line.PATTERNS.writes(entries=patterns, word=_places(patterns))
    yield from Line.RARITY.writes(cells=words, word=_places(words))
    yield from Line.RARITY_GRID.writes(**asdict(tables.grid))


def _places(values: np.ndarray) -> Ints:
    return np.arange(len(values), dtype=np.int64)


def model_warnings(model: Model) -> list[str]:
    if model.imaging and "stream" in model.imaging.feature_sets:
        return []
    return [
        "the model was trained on outlines that the line only approximates, so more "
        "kernels may be unknown or wrong; --recipe line trains on the line's own"
    ]


def check_model(model: Model) -> None:
    """Refuse a model that the line cannot run."""
    Scales.of(model)
    if len(model.classes) > MAX_CLASSES:
        raise InputError(f"the line takes up to {MAX_CLASSES} classes; train a model with fewer")


def detection_of(model: Model) -> Detection:
    """What training learnt; failing that, what its record shows."""
    if model.imaging and model.imaging.detection:
        return model.imaging.detection
    if model.features == histogram.NAMES:
        darker = np.cumsum([0, *model.training.class_means.mean(axis=0)])
        threshold = round(np.interp(_DARKEST, darker, np.linspace(0, 255, len(darker))))
        return Detection(ColourTable.of_threshold(threshold))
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
    assert model.imaging
    aspect = model.imaging.aspect if options.aspect is None else options.aspect
    check_aspect(aspect)
    if model.filters and aspect != model.imaging.aspect:
        raise InputError(
            f"the model's filters learnt pixels with an aspect of {model.imaging.aspect:g}; "
            f"train it on this camera's pictures with --aspect {aspect:g}"
        )
    if model.filters and width < MIN_WIDTH:
        raise InputError(
            f"the strip is {width} pixels wide; learned filters need {MIN_WIDTH} or more"
        )
    detection = detection_of(model).stretched(model.imaging.aspect, aspect)
    if options.threshold is not None:
        colours = ColourTable.of_threshold(options.threshold, detection.colours.has_light_backing)
        detection = replace(detection, colours=colours)
    first, last = columns = options.columns or (flat.columns if flat else (0, width - 1))
    if not 0 <= first <= last < width:
        raise InputError(f"--columns {first} {last}: give two columns from 0 to {width - 1}")
    rules = _rules(model, _spans(columns, width, options), options)
    # The spot tables hold only for the levels and the pixels that they were learnt from.
    is_as_trained = options.threshold is None and aspect == model.imaging.aspect
    if model.good and not is_as_trained:
        raise InputError(
            "a model of good product needs the pixels and the backing that it learnt; leave out "
            "--threshold and --aspect, or train it on this camera's pictures"
        )
    if is_as_trained and "spotted" not in options.keep:
        rules = replace(rules, most_spots=model.most_spots)
    if model.good or options.good_loss is not None:
        rules = replace(rules, least_score=least_score_for(model, options.good_loss))
    light = LightTarget.of(model) if detection.tracks_light else None
    scales, timing = Scales.of(model, aspect), _timing(width, detection, options)
    chosen = Settings(model, width, detection, flat, scales, rules, timing, columns, aspect, light)
    return chosen.wired(bar=LineBuild.of(len(rules.spans)).bar)


def _rules(model: Model, spans: tuple[tuple[int, int], ...], options: LineOptions) -> Rules:
    policy = EJECT_ALL_ELSE
    for name in options.keep:
        if name not in OTHERS:
            raise InputError(f"--keep {name}: choose from {', '.join(OTHERS)}")
        if name != "spotted":
            policy &= ~Policy[name.upper()]
    margin = margin_for(model, options.confidence)
    reject = {each for name in options.reject for each in classes_named(model, name)}
    low, high = options.reject_band
    if not 0 <= low < high <= 1:
        raise InputError(f"--reject-band {low:g} {high:g}: give two shares from 0 to 1, in order")
    band = math.ceil(low * RATE_OBJECTS), math.floor(high * RATE_OBJECTS)
    classes = tuple(sorted(reject - {_SPECKS}))
    return Rules(classes, spans, policy, margin, _SPECKS in reject, band)


def margin_for(model: Model, confidence: float) -> int:
    """The least lead of the best score that is not doubtful."""
    if model.good and confidence != 0.5:
        raise InputError("--confidence is for a model of several classes; use --good-loss")
    if not 0.5 <= confidence < 1:
        raise InputError(f"--confidence {confidence:g}: give 0.5 or more, and less than 1")
    return min(math.ceil(math.log(confidence / (1 - confidence)) / model.score_step), 2**32 - 1)


def least_score_for(model: Model, good_loss: float | None) -> int:
    """The least first score of a kernel that is good."""
    if not model.good:
        raise InputError("--good-loss is for a model from train --good-only; use --confidence")
    return 0 if good_loss is None else model.good.least_score(good_loss)


def rules_at(settings: Settings, sensitivity: float) -> Rules:
    """The sensitivity is the good loss of a model of good product, and otherwise the confidence."""
    if settings.model.good:
        return replace(settings.rules, least_score=least_score_for(settings.model, sensitivity))
    return replace(settings.rules, margin=margin_for(settings.model, sensitivity))


def classes_named(model: Model, text: str) -> list[int]:
    keys = [name_key(name) for name in model.classes]
    if text in model.classes:
        return [model.classes.index(text)]
    if keys.count(name_key(text)) == 1:
        return [keys.index(name_key(text))]
    if "," in text:
        return [index for name in text.split(",") for index in classes_named(model, name)]
    if name_key(text) in ("speck", "specks"):
        return [_SPECKS]
    if name_key(text) in OTHERS:  # ejected unless kept
        return []
    raise InputError(f"--reject {text}: the model's classes are {', '.join(model.classes)}")


def _spans(
    columns: tuple[int, int], width: int, options: LineOptions
) -> tuple[tuple[int, int], ...]:
    count = len(options.spans) or (LineBuild.valves if options.valves is None else options.valves)
    lit = columns[1] + 1 - columns[0]
    if not 1 <= count <= MAX_VALVES or (count > lit and not options.spans):
        raise InputError(f"a line has 1 to {MAX_VALVES} valves, with a column or more for each")
    edges = [columns[0] + lit * valve // count for valve in range(count + 1)]
    spans = options.spans or tuple((edges[k], edges[k + 1] - 1) for k in range(count))
    covered = np.ones(width, bool)
    covered[columns[0] : columns[1] + 1] = False
    for first, last in spans:
        if not 0 <= first <= last < width:
            raise InputError(f"--span {first} {last}: give two columns from 0 to {width - 1}")
        covered[first : last + 1] = True
    if not covered.all():
        raise InputError(f"no valve serves column {covered.argmin()}; widen a --span to reach it")
    return spans


def fastest_line_rate(width: int) -> int:
    return 1000 * CYCLES_PER_MS // (width + BLANKING)


def _timing(width: int, detection: Detection, options: LineOptions) -> Timing:
    """By default: lines as fast as they can go, and time for the longest kernel to pass."""
    period = width + BLANKING
    if options.line_rate is not None:
        second = 1000 * CYCLES_PER_MS
        slowest, fastest = math.ceil(second / limits.MAX_PERIOD), fastest_line_rate(width)
        if not slowest <= options.line_rate <= fastest:
            raise InputError(f"--line-rate: at this width, give {slowest} to {fastest:,} a second")
        period = round(second / options.line_rate)
    most_delay, most_open = limits.MAX_DELAY_MS, limits.MAX_OPEN_MS
    passing = (detection.longest + 2 + LINES_BEHIND) * period + _QUEUE_CYCLES
    delay = _cycles("--delay", options.delay, passing, most_delay)
    kernel = max(2, round(math.sqrt(detection.smallest))) * period  # about half a kernel's width
    pulse = _cycles("--pulse", options.pulse, kernel, most_open / 2)
    usual = max(_MAX_OPEN_MS * CYCLES_PER_MS, 4 * pulse)
    max_open = _cycles("--max-open", options.max_open, usual, most_open)
    return Timing(period, delay, pulse, max_open, options.trigger)


def _cycles(option: str, milliseconds: float | None, default: float, most: float) -> int:
    if milliseconds is None:
        return round(min(default, most * CYCLES_PER_MS))
    if not 0 < milliseconds <= most:
        raise InputError(
            f"{option} {milliseconds:g}: give milliseconds, above 0 and up to {most:,g}"
        )
    return math.ceil(milliseconds * CYCLES_PER_MS)
