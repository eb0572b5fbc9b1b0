"""Finds the samples' kernels again as patches, and measures those with new filters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.arrays import Floats
from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.progress import track
from grainsort.vision.features import feature_names, measure_cutouts
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import read_picture
from grainsort.vision.stream.balance import balanced
from grainsort.vision.stream.learning.belts import Composer
from grainsort.vision.stream.learning.patches import Patch
from grainsort.vision.stream.learning.product import LearntProduct
from grainsort.vision.stream.measuring import find_objects
from grainsort.vision.stream.pixels import zoomed
from grainsort.vision.synthetic.cutting import backing_colour
from grainsort.vision.synthetic.matching import match_kernels
from grainsort.vision.synthetic.sprite import Sprite

_BELT_VIEWS, _MOST_BELT_VIEWS = 15_000, 16


def patches_of(samples: Samples) -> tuple[Sequence[Patch], list[list[Patch]]]:
    """For each row: its kernel in its own picture, and on composed belts."""
    if not (samples.imaging and samples.product):
        raise InputError(
            f"{samples.sources[0]}: no kernel could be cut out to teach the filters; leave bare "
            "backing around the kernels, or leave `learned` out of --features"
        )
    pictured, sprites = zip(*_pictured(samples, samples.product), strict=True)
    return pictured, _on_belts(sprites, samples.product)


def measured_with(
    imaging: Imaging, samples: Samples, pictured: Sequence[Patch], views: Sequence[Sequence[Patch]]
) -> Samples:
    """The samples with the features of `imaging`, from each row's patches."""
    names = feature_names(imaging.feature_sets)
    rows = np.full((len(samples), 1 + max(map(len, views)), len(names)), np.nan)
    for row, patch in enumerate(track(pictured, "Measuring with the filters", len(pictured))):
        cutouts = [each.cutout(imaging.filters) for each in (patch, *views[row])]
        rows[row, : len(cutouts)] = measure_cutouts(cutouts, imaging.feature_sets)
    held_out = {split: _measured_again(part, imaging) for split, part in samples.held_out.items()}
    changes = {"features": rows[:, 0], "views": rows[:, 1:], "held_out": held_out}
    return replace(samples, names=names, imaging=imaging, **changes)  # type: ignore[arg-type]


def _pictured(samples: Samples, product: LearntProduct) -> list[tuple[Patch, Sprite | None]]:
    """Each row's kernel in its own picture, and cut out of it, if that was done."""
    imaging, rows_of, found_for = product.imaging, defaultdict(list), {}
    assert imaging.detection
    for row, source in enumerate(samples.sources):
        rows_of[source].append(row)
    for source, rows in track(rows_of.items(), "Finding the kernels again", len(rows_of)):
        picture = read_picture(Path(source), samples.scales[source])
        rgb = balanced(zoomed(picture.rgb, zoom := imaging.zoom(picture.dpi)), imaging.backing)
        found = find_objects(rgb, imaging.detection, imaging.aspect)
        features = measure_cutouts((each.cutout for each in found), imaging.feature_sets)
        for row in rows:
            same = found[np.abs(features - samples.features[row]).sum(axis=1).argmin()]
            sprite, cut = None, product.cuts.get(source)
            if cut and cut.sprites:
                away = np.hypot(*(cut.centres * zoom - same.centre).T)
                if away.min() < min(same.cutout.mask.shape) / 2:
                    sprite = cut.sprites[away.argmin()]
            found_for[row] = Patch.around(same, rgb, imaging.detection.colours), sprite
    return [found_for[row] for row in range(len(samples))]


def _on_belts(sprites: Sequence[Sprite | None], product: LearntProduct) -> list[list[Patch]]:
    """Each kernel at random angles among neighbours, wherever the line finds it singly."""
    patches: list[list[Patch]] = [[] for _ in sprites]
    if rows := [row for row, sprite in enumerate(sprites) if sprite]:
        colour, aspect = backing_colour(product.cuts.values()), product.imaging.aspect
        composer = Composer(list(filter(None, sprites)), colour, aspect)
        each = min(max(1, _BELT_VIEWS // len(rows)), _MOST_BELT_VIEWS)
        for view, patch in _singles(composer, each, product.imaging):
            patches[rows[view // each]].append(patch)
    return patches


def _singles(composer: Composer, each: int, imaging: Imaging) -> Iterator[tuple[int, Patch]]:
    assert imaging.detection
    for belt, views in composer.belts(each):
        found = find_objects(belt.rgb, imaging.detection, imaging.aspect)
        boxes = np.array([(f.left, f.top, *f.cutout.mask.shape[::-1]) for f in found], np.int64)
        boxes = boxes.reshape(-1, 2, 2).cumsum(axis=1).reshape(-1, 4)
        areas = [np.count_nonzero(f.cutout.mask) * (f.status == "kernel") for f in found]
        matches = match_kernels(belt.kernels, boxes, np.array(areas, np.int64))
        for view, match in zip(views.tolist(), matches.tolist(), strict=True):
            if match >= 0:
                yield view, Patch.around(found[match], belt.rgb, imaging.detection.colours)


def _measured_again(samples: Samples, imaging: Imaging) -> Samples:
    """Exactly as `evaluate` will measure them."""
    features: dict[str, Floats] = {}
    for dpi in set(samples.scales.values()):
        paths = [Path(source) for source, scale in samples.scales.items() if scale == dpi]
        features |= {each.source: each.features for each in measure_files(paths, imaging, dpi)}
    rows = [features[s][item - 1] for s, item in zip(samples.sources, samples.items, strict=True)]
    names = feature_names(imaging.feature_sets)
    return replace(
        samples, features=np.reshape(rows, (-1, len(names))), names=names, imaging=imaging
    )
