"""The standard chute, as a source of pixels. docs/guides/trial.md defines it."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from grainsort.runtime.line.feed import Feed
from grainsort.runtime.line.settings import LineOptions, fastest_line_rate
from grainsort.runtime.line.sources import Source, StripOptions
from grainsort.runtime.line.timing import delay_ms
from grainsort.spec.line import chute as standard
from grainsort.spec.line.build import MAX_VALVES
from grainsort.vision.imaging import Imaging
from grainsort.vision.stream.lit import check_backing
from grainsort.vision.synthetic import BeltChunk, lay_belt
from grainsort.vision.synthetic.camera import photographed
from grainsort.vision.synthetic.sprite import tumbled

Options = TypeVar("Options", bound=LineOptions)


@dataclass(frozen=True, kw_only=True)
class ChuteOptions(StripOptions):
    """What is None is as on the standard chute. With 0 `kernels`, it has no end."""

    defects: float = standard.DEFECTS
    spoil: bool = False  # adds synthetic defects to a folder's kernels
    light: float = 1.0  # the lamp drifts evenly from 1 to this factor
    blur: int = 0  # lines


def open_chute(feed: Feed, options: ChuteOptions, imaging: Imaging) -> Source:
    """The feed's kernels at random angles, each slid off the others until it only touches."""
    count = standard.KERNELS if options.kernels is None else options.kernels or None
    width, passed = options.width or standard.WIDTH, 0
    order, angles = (np.random.default_rng([options.seed, stream]) for stream in (5, 6))
    sprites = itertools.islice(feed.mixed(options.defects, order), count)
    belt = lay_belt(
        tumbled(sprites, angles, imaging.aspect),
        width,
        options.seed,
        coverage=options.coverage or standard.COVERAGE,
        colour=feed.backing,
    )
    first = next(belt)
    if imaging.detection:
        check_backing(first.rgb, imaging.detection.colours, feed.name)

    def light(chunk: BeltChunk) -> float:
        nonlocal passed
        passed += len(chunk.kernels)
        return 1 + (options.light - 1) * min(1, passed / (count or standard.KERNELS))

    chunks = photographed(itertools.chain([first], belt), light, options.blur)
    return Source(f"a simulated chute of {feed.name}", width, chunks, warnings=feed.warnings)


def with_standard_jets(options: Options, width: int, aspect: float) -> Options:
    """Fills in the valves, the speed and the pulse, where they are not given."""
    pulse = standard.PULSE_MS if options.pulse is None else options.pulse
    usual: dict[str, Any] = {
        "valves": min(-(-width // standard.VALVE_COLUMNS), MAX_VALVES),
        "line_rate": min(standard.LINE_RATE / aspect, fastest_line_rate(width)),
        "pulse": pulse,
        "delay": delay_ms(max(standard.FLIGHT_MS, pulse), pulse, lag=0),
    }
    return replace(options, **{k: v for k, v in usual.items() if getattr(options, k) is None})
