"""An unlabelled lot to folders of similar kernels, which can be renamed and trained on."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from grainsort.arrays import Bytes, Floats, Ints
from grainsort.data.folders import left_out, samples_of, settled_imaging
from grainsort.errors import InputError
from grainsort.models.grouping import group_rows
from grainsort.progress import track
from grainsort.vision.imaging import Imaging
from grainsort.vision.isolation import isolated
from grainsort.vision.measure import Measured
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import LOWEST_SCAN_DPI, read_header, read_picture

_USUAL_GROUPS = 16
_KERNELS_A_GROUP = 15  # on average, at least
_FEWEST_KERNELS = 8
_LONGEST_STEM = 50  # characters, of up to 4 bytes each


@dataclass(frozen=True, eq=False)
class Kernel:
    picture: Measured
    row: int

    @property
    def is_alone(self) -> bool:
        return len(self.picture) == 1

    def cut_from(self, rgb: Bytes) -> Bytes:
        return rgb if self.is_alone else isolated(rgb, self.picture, self.row)


@dataclass(frozen=True, eq=False)
class Exploration:
    """`groups` and `distances`, from the group's centre, have an entry for each kernel."""

    kernels: tuple[Kernel, ...]
    groups: Ints
    distances: Floats
    dpi: float | None
    warnings: tuple[str, ...]

    @property
    def counts(self) -> dict[str, int]:
        """By the name of each group's folder."""
        return {folder_name(group): int(n) for group, n in enumerate(np.bincount(self.groups))}


def folder_name(group: int) -> str:
    return f"group-{group + 1:02}"


def explore_pictures(
    paths: list[Path],
    imaging: Imaging,
    *,
    most_groups: int | None = None,
    dpi: float | None = None,
    seed: int = 0,
) -> Exploration:
    """Groups the whole kernels. By default, a small lot gets fewer groups."""
    imaging = settled_imaging(imaging, paths, dpi)
    pictures = list(measure_files(paths, imaging, dpi))
    objects = samples_of(pictures, imaging)
    is_whole, warnings = objects.statuses == "kernel", left_out(objects, paths)
    every = (Kernel(picture, row) for picture in pictures for row in range(len(picture)))
    kernels = tuple(kernel for kernel, whole in zip(every, is_whole, strict=True) if whole)
    if len(kernels) < _FEWEST_KERNELS:
        raise InputError(
            f"{paths[0]}: the lot has {len(kernels)} whole kernels, and groups need "
            f"{_FEWEST_KERNELS} or more; add pictures, or see what is found with: "
            "grainsort measure --annotate"
        )
    most = most_groups or min(_USUAL_GROUPS, max(2, len(kernels) // _KERNELS_A_GROUP))
    groups, distances = group_rows(objects.features[is_whole], most, seed)
    if imaging.dpi and imaging.dpi < LOWEST_SCAN_DPI:
        warnings.append(
            f"a scale under {LOWEST_SCAN_DPI} dpi is not read from files; "
            f"train with --dpi {imaging.dpi:g}"
        )
    return Exploration(kernels, groups, distances, imaging.dpi, tuple(warnings))


def write_groups(found: Exploration, folder: Path) -> None:
    """A picture for each kernel. No two share a name, so any folders can be merged."""
    source, rgb = "", np.empty(0, np.uint8)
    for name in found.counts:
        (folder / name).mkdir()
    places = zip(found.kernels, found.groups.tolist(), stems_of(found.kernels), strict=True)
    for kernel, group, stem in track(places, "Writing groups", len(found.kernels)):
        path, into = Path(kernel.picture.source), folder / folder_name(group)
        if kernel.is_alone and read_header(path).dpi == kernel.picture.dpi:
            shutil.copyfile(path, into / f"{stem}{path.suffix}")
            continue
        if source != kernel.picture.source:
            source, rgb = kernel.picture.source, read_picture(path).rgb
        scale = (kernel.picture.dpi,) * 2 if found.dpi else None
        Image.fromarray(kernel.cut_from(rgb)).save(into / f"{stem}.png", dpi=scale)


def stems_of(kernels: Sequence[Kernel]) -> list[str]:
    """The picture's name, and the kernel's number in a scan, as `measure` gives it."""
    taken: set[str] = set()
    repeats, stems = count(2), []
    for kernel in kernels:
        name = Path(kernel.picture.source).stem.lstrip(".")[:_LONGEST_STEM] or "picture"
        stem = wanted = name if kernel.is_alone else f"{name}-{kernel.row + 1:03}"
        while stem.casefold() in taken:
            stem = f"{wanted}_{next(repeats)}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems
