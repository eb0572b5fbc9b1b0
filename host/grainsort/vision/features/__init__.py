"""Named sets of features, each a function of one cutout. docs/features.md defines them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from grainsort.arrays import Floats
from grainsort.errors import InputError
from grainsort.vision.cutout import Cutout
from grainsort.vision.features import chords, colour, haralick, histogram, leaf, size, texture
from grainsort.vision.imaging import Subject
from grainsort.vision.stream.features import STREAM_NAMES
from grainsort.vision.stream.measuring import line_features


@dataclass(frozen=True)
class FeatureSet:
    """`measure` gives one finite number for each of `names`, on objects found as `subject`."""

    names: tuple[str, ...]
    measure: Callable[[Cutout], Floats]
    subject: Subject = "kernels"


FEATURE_SETS: dict[str, FeatureSet] = {
    "histogram": FeatureSet(histogram.NAMES, histogram.measure),
    "size": FeatureSet(size.NAMES, size.measure),
    "colour": FeatureSet(colour.NAMES, colour.measure),
    "texture": FeatureSet(texture.NAMES, texture.measure),
    "chords": FeatureSet(chords.NAMES, chords.measure, "fruit"),
    "haralick": FeatureSet(haralick.NAMES, haralick.measure, "leaf"),
    "haralick-mean": FeatureSet(haralick.MEAN_NAMES, haralick.measure_mean, "leaf"),
    "leaf": FeatureSet(leaf.NAMES, leaf.measure, "leaf"),
    "stream": FeatureSet(STREAM_NAMES, lambda cutout: line_features(cutout)["stream"]),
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
    """The name of each number that `measure_cutout` gives. No two sets share a name."""
    return tuple(feature for name in sets for feature in FEATURE_SETS[name].names)


def measure_cutout(cutout: Cutout, sets: Sequence[str]) -> Floats:
    """The features of `sets`, end to end. Beside `stream`, the histogram is the line's too."""
    own = line_features(cutout) if "stream" in sets else {}
    parts = [own[name] if name in own else FEATURE_SETS[name].measure(cutout) for name in sets]
    return np.concatenate(parts)


def subject_of(sets: Sequence[str]) -> Subject:
    """The segmentation that `sets` need. Leaf sets come first: they read the whole picture."""
    subjects = {FEATURE_SETS[name].subject for name in sets}
    if "leaf" in subjects:
        return "leaf"
    return "fruit" if "fruit" in subjects else "kernels"
