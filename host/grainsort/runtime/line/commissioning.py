"""Setting up a machine: references, a test pulse, and training pictures from its own camera."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.errors import InputError
from grainsort.runtime.line.cameras.camera import Controls
from grainsort.runtime.line.devices import Line, State
from grainsort.runtime.line.port.options import PortOptions
from grainsort.runtime.line.references import References
from grainsort.runtime.line.rules import Rules
from grainsort.runtime.line.settings import LineOptions, Settings, settings_for
from grainsort.runtime.line.sources import Source, frames_of
from grainsort.runtime.model import Model
from grainsort.spec.line.pixels import GAIN_BITS, GAIN_FRACTION
from grainsort.vision.stream.colours import ColourTable
from grainsort.vision.stream.detection import MAX_SIDE, Detection
from grainsort.vision.stream.finder import Finder
from grainsort.vision.stream.learning.colours import learn_colours
from grainsort.vision.stream.lit import extent, lit_part
from grainsort.vision.stream.measuring import window_of
from grainsort.vision.stream.pixels import FlatField
from grainsort.vision.synthetic import BeltChunk

WHITE_LEVEL = 240  # what the white reference reads once corrected
_REFERENCE_FRAMES = 16
_MARGIN = 4
_BACKING_PIXELS = 100_000
_TEST_WIDTH, _TEST_DELAY_MS = 64, 2.0


def column_levels(
    name: str, controls: Controls | None = None, port: PortOptions | None = None
) -> Floats:
    """The mean of each (column, channel) of a picture, or of a camera's or video's first frames."""
    with closing(frames_of(name, controls, port)) as frames:
        return np.mean([rgb.mean(axis=0) for rgb in islice(frames, _REFERENCE_FRAMES)], axis=0)


def flat_field_of(dark: Floats, white: Floats) -> FlatField:
    if dark.shape != white.shape:
        raise InputError("the dark and white references differ in width; take both with one camera")
    level = np.rint(dark)
    gain = np.rint((WHITE_LEVEL << GAIN_FRACTION) / np.maximum(white - level, 1))
    dim = gain.max(axis=1) >= 1 << GAIN_BITS
    first, last = extent(~dim)
    gain[dim] = 0  # at the sides, that leaves a column out
    if (within := first + np.flatnonzero(dim[first : last + 1])).size:
        raise InputError(
            f"at column {within[0]} the white reference is hardly brighter than the dark one; "
            "add light, clean the window, and check that the two are not swapped"
        )
    if white.max() > 254:
        raise InputError(
            "the white reference is overexposed; shorten the exposure and take it again"
        )
    return FlatField(level.astype(np.int64), gain.astype(np.int64))


def firing_settings(model: Model, valve: int, valves: int, pulse: float) -> Settings:
    """Settings under which any object at all is ejected, by `valve` (from 1) alone."""
    if not 1 <= valve <= valves:
        raise InputError(f"--valve {valve}: the valves are numbered 1 to {valves}")
    spans = tuple((0, _TEST_WIDTH - 1) if k == valve - 1 else (0, 0) for k in range(valves))
    options = LineOptions(spans=spans, delay=_TEST_DELAY_MS, pulse=pulse)
    settings = settings_for(model, _TEST_WIDTH, options)
    rules = Rules(tuple(range(len(model.score_names))), spans)
    return replace(settings, detection=Detection(smallest=1), rules=rules)


def fire(line: Line) -> State:
    """Show one spot to a line with `firing_settings`, so that the pulse takes the whole path."""
    rgb = np.zeros((4, _TEST_WIDTH, 3), np.uint8)
    rgb[1, _TEST_WIDTH // 2] = 255
    line.set_armed(True)
    line.push(rgb)
    line.finish()
    return line.state()


def backing_colours(
    name: str, references: References | None, port: PortOptions | None = None
) -> ColourTable:
    """A table for which everything is an object that is unlike this view of the empty belt."""
    with closing(frames_of(name, references.controls if references else None, port)) as frames:
        rgb = next(frames)
    if references:
        flat = references.flat_field
        flat.check_width(rgb.shape[1])
        rgb = flat.correct(rgb)
    rows, (first, last) = lit_part(rgb)
    pixels = rgb[rows, first : last + 1].reshape(-1, 3)
    return learn_colours(pixels[:: len(pixels) // _BACKING_PIXELS + 1], pixels[:0])


def kernel_pictures(
    source: Source, detection: Detection, flat: FlatField | None
) -> Iterator[Bytes]:
    """Each whole kernel as the line sees it, with a margin from which its neighbours are gone."""
    if flat:
        flat.check_width(source.width)
    chunks = (chunk for chunk in source.chunks if len(chunk.rgb))
    for strip in ([chunk] for chunk in chunks) if source.port else [chunks]:
        finder = Finder(source.width, detection, flat.columns if flat else source.columns)
        yield from _whole_kernels(strip, finder, flat)


def _whole_kernels(
    strip: Iterable[BeltChunk], finder: Finder, flat: FlatField | None
) -> Iterator[Bytes]:
    colours, mask = finder.rgb, finder.mask
    for chunk in chain(strip, [None]):
        if chunk:
            found = finder.push(flat.correct(chunk.rgb) if flat else chunk.rgb)
        else:
            found = finder.flush()
        colours = np.concatenate([colours[-MAX_SIDE - _MARGIN - 1 :], finder.rgb])
        mask = np.concatenate([mask[-MAX_SIDE - _MARGIN - 1 :], finder.mask])
        for k in np.flatnonzero(found.flags == 0).tolist():
            window, own = window_of(mask, finder.labeller.lines - len(mask), found, k, _MARGIN)
            rgb = colours[window].copy()
            rgb[mask[window] & ~own] = rgb[~mask[window]][0]
            yield rgb
