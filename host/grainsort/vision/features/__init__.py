"""Named sets of features, each a function of one cutout. See docs/reference/features.md."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from grainsort.arrays import Floats
from grainsort.errors import InputError
from grainsort.vision.cutout import Cutout
from grainsort.vision.features import chords, colour, haralick, histogram, leaf, size, texture
from grainsort.vision.imaging import Subject
from grainsort.vision.stream.features import LEARNED_NAMES, SPOT_NAMES, STREAM_NAMES
from grainsort.vision.stream.measuring import line_features

_BATCH = 128  # cutouts held at once


@dataclass(frozen=True)
class FeatureSet:
    """`measure` gives a row of finite numbers, `names`, for each object found as `subject`."""

    names: tuple[str, ...]
    measure: Callable[[Sequence[Cutout]], Floats]
    subject: Subject = "kernels"


def _singly(measure: Callable[[Cutout], Floats]) -> Callable[[Sequence[Cutout]], Floats]:
    return lambda cutouts: np.array([measure(cutout) for cutout in cutouts])


FEATURE_SETS: dict[str, FeatureSet] = {
    "histogram": FeatureSet(histogram.NAMES, histogram.measure_all),
    "size": FeatureSet(size.NAMES, size.measure_all),
    "colour": FeatureSet(colour.NAMES, colour.measure_all),
    "texture": FeatureSet(texture.NAMES, _singly(texture.measure)),
    "chords": FeatureSet(chords.NAMES, _singly(chords.measure), "fruit"),
    "haralick": FeatureSet(haralick.NAMES, _singly(haralick.measure), "leaf"),
    "haralick-mean": FeatureSet(haralick.MEAN_NAMES, _singly(haralick.measure_mean), "leaf"),
    "leaf": FeatureSet(leaf.NAMES, _singly(leaf.measure), "leaf"),
    "stream": FeatureSet(STREAM_NAMES, _singly(lambda cutout: line_features(cutout)["stream"])),
    "spots": FeatureSet(SPOT_NAMES, _singly(lambda cutout: line_features(cutout)["spots"])),
    "learned": FeatureSet(LEARNED_NAMES, _singly(lambda cutout: line_features(cutout)["learned"])),
}


def parse_sets(text: str) -> tuple[str, ...]:
    """The sets in a list such as "Size, color": in the order given, each once."""
    spelling = text.lower().replace("color", "colour").replace("_", "-")
    sets = tuple(dict.fromkeys(spelling.replace(",", " ").split()))
    unknown = [name for name in sets if name not in FEATURE_SETS]
    if unknown or not sets:
        cause = f"there is no feature set {unknown[0]!r}" if unknown else "no feature set is named"
        raise InputError(f"{cause}; choose from {', '.join(FEATURE_SETS)}, joined by commas")
    return sets


def feature_names(sets: Sequence[str]) -> tuple[str, ...]:
    """The name of each number that `measure_cutouts` gives. No two sets share a name."""
    return tuple(feature for name in sets for feature in FEATURE_SETS[name].names)


def measure_cutouts(cutouts: Iterable[Cutout], sets: Sequence[str]) -> Floats:
    """A row for each cutout: the features of `sets`, end to end."""
    waiting, rows = iter(cutouts), [np.empty((0, len(feature_names(sets))))]
    while batch := list(islice(waiting, _BATCH)):
        rows.append(_measure_batch(batch, sets))
    return np.concatenate(rows)


def _measure_batch(cutouts: list[Cutout], sets: Sequence[str]) -> Floats:
    """Beside `stream`, the histogram is the line's too."""
    lines = [line_features(cutout) for cutout in cutouts] if "stream" in sets else [{}]
    parts = [
        [line[name] for line in lines] if name in lines[0] else FEATURE_SETS[name].measure(cutouts)
        for name in sets
    ]
    return np.hstack(parts)


def subject_of(sets: Sequence[str]) -> Subject:
    """The segmentation that `sets` need. Leaf sets come first: they read the whole picture."""
    subjects = {FEATURE_SETS[name].subject for name in sets}
    if "leaf" in subjects:
        return "leaf"
    return "fruit" if "fruit" in subjects else "kernels"
