"""Folders and lists of pictures, measured."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.data.picture_files import some
from grainsort.data.picture_sets import PictureSet, class_folders
from grainsort.data.samples import Samples
from grainsort.data.scale import with_checked_scales
from grainsort.data.splits import TEST, TRAIN, VAL, split_to_score
from grainsort.errors import InputError
from grainsort.spec.line.spots import MAX_SPOTS, SPOT_PIXELS
from grainsort.vision.features import feature_names
from grainsort.vision.fingerprints import fingerprint, packed
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import Measured
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import read_header, read_picture
from grainsort.vision.portrait import shows_a_leaf
from grainsort.vision.problems import report_problems
from grainsort.vision.stream.learning.product import LearntProduct, is_for_the_line, learn_product
from grainsort.vision.stream.learning.spots import spot_limit


def samples_of(measured: Measured | Iterable[Measured], imaging: Imaging) -> Samples:
    """A row for every object of one picture or of several, whatever its status."""
    names = feature_names(imaging.feature_sets)
    features, sources, statuses = [np.empty((0, len(names)))], [], []
    items: list[int] = []
    problems, scales = {}, {}
    for picture in [measured] if isinstance(measured, Measured) else measured:
        features.append(picture.features)
        sources += [picture.source] * len(picture)
        items += range(1, len(picture) + 1)
        statuses += picture.statuses.tolist()
        scales[picture.source] = picture.dpi
        if picture.problem:
            problems[picture.source] = picture.problem
    return Samples(
        features=np.concatenate(features),
        names=names,
        sources=np.array(sources, dtype=object),
        items=np.array(items, dtype=np.int64),
        statuses=np.array(statuses, dtype=object),
        imaging=imaging,
        scales=scales,
        warnings=tuple(report_problems(problems, found_any="kernel" in statuses)),
    )


def read_labelled_folder(
    folder: Path | str, imaging: Imaging, dpi: float | None = None, *, settle: bool = True
) -> Samples:
    """The whole kernels in each subfolder's pictures, labelled by subfolder, grouped by picture.

    The result's `imaging` has the scale and subject that the pictures turned out to need.
    To measure for a model that exists, pass its imaging with `settle=False`.
    """
    read = measure_for_training if settle else measure_for_scoring
    return read(class_folders(Path(folder)), imaging, dpi)


def measure_for_training(pictures: PictureSet, imaging: Imaging, dpi: float | None) -> Samples:
    """The training split, which alone settles how all are measured; the others as `held_out`."""
    if not (label_of := pictures.of_split(TRAIN)):
        raise InputError(f"{pictures.path}: has no train split, only val or test; add one")
    imaging = settled_imaging(imaging, list(label_of), dpi)
    product = learn_product(imaging, label_of, dpi) if is_for_the_line(imaging) else None
    imaging = product.imaging if product else imaging
    samples = _whole_kernels(pictures, TRAIN, imaging, dpi, product)
    if lacking := sorted(set(label_of.values()) - {label_of[Path(s)] for s in samples.sources}):
        first = next(path for path, label in label_of.items() if label == lacking[0])
        raise InputError(
            f"{first.parent}: no whole kernel was found in its pictures of {lacking[0]!r}; "
            "see what is found with: grainsort measure --annotate"
        )
    if imaging.detection:
        imaging = (samples := with_spot_limit(samples)).imaging or imaging
        prints = packed(fingerprint(read_picture(path).rgb) for path in label_of)
        samples = replace(samples, fingerprints=prints)
    present = [split for split in (VAL, TEST) if split in pictures.splits.values()]
    held_out = {split: _whole_kernels(pictures, split, imaging, dpi) for split in present}
    return replace(samples, held_out=held_out, warnings=(*pictures.warnings, *samples.warnings))


def with_spot_limit(samples: Samples, least: int = 0) -> Samples:
    """With the limit that these kernels keep, in their pictures and on composed belts."""
    imaging = samples.imaging
    if not (imaging and imaging.detection and (tables := imaging.detection.spots)):
        return samples
    column = samples.names.index(SPOT_PIXELS)
    views = np.empty(0) if samples.views is None else samples.views[..., column]
    most = max(least, spot_limit(samples.features[:, column], views[~np.isnan(views)]))
    detection = replace(imaging.detection, spots=replace(tables, most=min(most, MAX_SPOTS)))
    return replace(samples, imaging=replace(imaging, detection=detection))


def measure_for_scoring(pictures: PictureSet, imaging: Imaging, dpi: float | None) -> Samples:
    """The test split, or else the val split, or else all."""
    split = split_to_score({*pictures.splits.values(), TRAIN})
    samples = _whole_kernels(pictures, split, imaging, dpi, for_model=True)
    if not len(samples):
        raise InputError(
            f"{pictures.path}: no whole kernel was found in its pictures; "
            "see what is found with: grainsort measure --annotate"
        )
    return replace(samples, warnings=(*pictures.warnings, *samples.warnings))


def _whole_kernels(
    pictures: PictureSet,
    split: str,
    imaging: Imaging,
    dpi: float | None,
    product: LearntProduct | None = None,
    for_model: bool = False,
) -> Samples:
    label_of = pictures.of_split(split)
    measured = measure_files(list(label_of), imaging, dpi)
    if for_model:
        measured = with_checked_scales(measured, len(label_of), imaging)
    if product and product.views:
        found = list(measured)
        every = replace(samples_of(found, imaging), views=product.views_of(found), product=product)
    else:
        every = samples_of(measured, imaging)
    whole = every.take(every.statuses == "kernel")
    paths = list(map(Path, whole.sources))
    return replace(
        whole,
        labels=np.array([label_of[path] for path in paths], dtype=object),
        groups=np.array([pictures.groups.get(path, str(path)) for path in paths], dtype=object),
        splits=np.full(len(whole), split, dtype=object) if pictures.splits else None,
        warnings=tuple(left_out(every, list(label_of))),
    )


def settled_imaging(imaging: Imaging, paths: list[Path], dpi: float | None) -> Imaging:
    """With the scale and the subject that these pictures turn out to need."""
    return _with_subject(_with_scale(imaging, paths, dpi), paths)


def _with_scale(imaging: Imaging, paths: list[Path], dpi: float | None) -> Imaging:
    """Tags count only if every picture has one: a few among many were stamped by some program."""
    if imaging.dpi or dpi:
        return replace(imaging, dpi=imaging.dpi or dpi)
    tags, untagged = set(), []
    for path in paths:
        if tag := read_header(path).dpi:
            tags.add(tag)
        else:
            untagged.append(path)
            if 4 * len(untagged) > len(paths):
                return imaging
    if untagged and max(tags) > 1.01 * min(tags):
        raise InputError(
            f"{untagged[0]}: has no scale, and the other pictures are at {min(tags):g} to "
            f"{max(tags):g} dpi; save it with its resolution, or give one --dpi for all"
        )
    return imaging if untagged else replace(imaging, dpi=min(tags))


def _with_subject(imaging: Imaging, paths: list[Path]) -> Imaging:
    if imaging.subject != "kernels":
        return imaging
    tried = paths[:: max(1, len(paths) // 16)]
    misses = 0
    for path in tried:
        misses += not shows_a_leaf(read_picture(path).rgb)
        if misses > 0.3 * len(tried):
            return imaging
    return replace(imaging, subject="leaf")


def left_out(every: Samples, paths: list[Path]) -> list[str]:
    counts = Counter(every.statuses.tolist())
    warnings = list(every.warnings)
    if counts["border"]:
        warnings.append(f"objects left out as cut by a picture's border: {counts['border']}")
    if counts["clump"]:
        warnings.append(f"clumps left out because they could not be split: {counts['clump']}")
    only_parts = set(every.sources[every.statuses != "other"].tolist())
    only_parts -= set(every.sources[every.statuses == "kernel"].tolist())
    if empty := [path for path in paths if str(path) in only_parts]:
        warnings.append(f"no whole kernel was found in {some(empty)}, only clumps or cut ones")
    return warnings
