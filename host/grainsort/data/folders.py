"""Folders of pictures, with one subfolder for each class."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from grainsort.data.samples import Samples
from grainsort.errors import InputError
from grainsort.vision.features import feature_names
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import Measured
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import is_picture, read_header, read_picture
from grainsort.vision.portrait import shows_a_leaf
from grainsort.vision.stream.learning import with_detection

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_UNREAD_PICTURES = {".heic", ".heif", ".avif", ".gif", ".jp2", ".dng", ".cr2", ".nef", ".arw"}


def find_pictures(path: Path | str) -> list[Path]:
    """The file itself, or the pictures anywhere below a folder, with 2.jpg before 10.jpg."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if not path.is_dir():
        return [path]
    if pictures := [file for file in _files_below(path) if is_picture(file)]:
        return pictures
    raise InputError(f"{path}: holds no JPEG, PNG, TIFF, BMP or WebP pictures; check the path")


def samples_of(measured: Measured | Iterable[Measured], imaging: Imaging) -> Samples:
    """A row for every object of one picture or of several, whatever its status."""
    names = feature_names(imaging.feature_sets)
    features, sources, statuses = [np.empty((0, len(names)))], [], []
    items: list[int] = []
    for picture in [measured] if isinstance(measured, Measured) else measured:
        features.append(picture.features)
        sources += [picture.source] * len(picture)
        items += range(1, len(picture) + 1)
        statuses += picture.statuses.tolist()
    return Samples(
        features=np.concatenate(features),
        names=names,
        sources=np.array(sources, dtype=object),
        items=np.array(items, dtype=np.int64),
        statuses=np.array(statuses, dtype=object),
        imaging=imaging,
    )


def read_labelled_folder(
    folder: Path | str, imaging: Imaging, dpi: float | None = None, *, settle: bool = True
) -> Samples:
    """The whole kernels in each subfolder's pictures, labelled by subfolder, grouped by picture.

    The result's `imaging` has the scale and subject that the pictures turned out to need.
    To measure for a model that exists, pass its imaging with `settle=False`.
    """
    label_of, warnings = _labelled_pictures(Path(folder))
    paths = list(label_of)
    if settle:
        imaging = _with_subject(_with_scale(imaging, paths, dpi), paths)
        imaging = with_detection(imaging, label_of, dpi)
    every = samples_of(measure_files(paths, imaging, dpi), imaging)
    whole = every.statuses == "kernel"
    sources = every.sources[whole]
    labels = np.array([label_of[Path(source)] for source in sources], dtype=object)
    if lacking := sorted(set(label_of.values()) - set(labels)):
        raise InputError(
            f"{Path(folder) / lacking[0]}: no whole kernel was found in its pictures; "
            "see what is found with: grainsort measure --annotate"
        )
    return replace(
        every,
        features=every.features[whole],
        sources=sources,
        items=every.items[whole],
        statuses=every.statuses[whole],
        labels=labels,
        groups=sources.copy(),
        warnings=(*warnings, *_left_out(every, paths)),
    )


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder), key=_natural)  # noqa: PTH208
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}); check the path") from error
    return [folder / n for n in names if not n.startswith(".") and n not in _SYSTEM_FOLDERS]


def _files_below(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return []
    files = []
    for entry in _entries(folder):
        files += _files_below(entry, (*above, real)) if entry.is_dir() else [entry]
    return files


def _labelled_pictures(folder: Path) -> tuple[dict[Path, str], list[str]]:
    """Each picture's class, and warnings of what has none."""
    label_of, warnings, unread = {}, [], []
    entries = _entries(folder)
    for subfolder in filter(Path.is_dir, entries):
        files = _files_below(subfolder)
        pictures = list(filter(is_picture, files))
        unread += [file for file in files if file.suffix.lower() in _UNREAD_PICTURES]
        label_of.update(dict.fromkeys(pictures, subfolder.name))
        if not pictures:
            warnings.append(f"{subfolder} holds no pictures, so it is not a class")
    if not label_of:
        raise InputError(
            f"{folder}: has no subfolders with JPEG, PNG, TIFF, BMP or WebP pictures; "
            "put each class's pictures in a subfolder named after it"
        )
    if loose := [entry for entry in entries if is_picture(entry) and entry.is_file()]:
        warnings.append(f"left out, being in no class's subfolder: {_some(loose)}")
    if unread:
        warnings.append(f"left out until saved as JPEG, PNG or TIFF: {_some(unread)}")
    return label_of, warnings


def _with_scale(imaging: Imaging, paths: list[Path], dpi: float | None) -> Imaging:
    """Tags count only if every picture has one: a few among many were stamped by some program."""
    if imaging.dpi or dpi:
        return replace(imaging, dpi=imaging.dpi or dpi)
    tags = []
    for path in paths:
        if (tag := read_header(path).dpi) is None:
            return imaging
        tags.append(tag)
    return replace(imaging, dpi=min(tags))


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


def _left_out(every: Samples, paths: list[Path]) -> list[str]:
    counts = Counter(every.statuses.tolist())
    warnings = []
    if counts["border"]:
        warnings.append(f"objects left out as cut by a picture's border: {counts['border']}")
    if counts["clump"]:
        warnings.append(f"clumps left out because they could not be split: {counts['clump']}")
    used = set(every.sources[every.statuses == "kernel"].tolist())
    if empty := [path for path in paths if str(path) not in used]:
        warnings.append(f"no whole kernel was found in {_some(empty)}")
    return warnings


def _some(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    return ", ".join(map(str, paths[:3])) + more
