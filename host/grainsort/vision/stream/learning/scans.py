"""Scans of touching kernels as belts, since real ones press closer than composed ones."""

from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np

from grainsort.arrays import Bytes
from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import Picture, read_picture
from grainsort.vision.stream.balance import balanced
from grainsort.vision.stream.pixels import zoomed
from grainsort.vision.synthetic import BeltChunk, Placed
from grainsort.vision.synthetic.camera import lit
from grainsort.vision.synthetic.cutting import Cut, segmented

_MOST_SCANS, _LEAST_TOUCHING = 5, 4
_SIDE = 640  # pixels of a scan that are used, each way
_VARIATIONS = (20, 1.15, 1.2), (45, 1.0, 0.85), (70, 1.1, 1.1)  # degrees, scale, light
_NEAR = np.ones((5, 5), np.uint8)


def touching_scans(
    cuts: Mapping[str, Cut], imaging: Imaging, dpi: float | None, backing: Sequence[int]
) -> list[BeltChunk]:
    """From the few pictures in which the most kernels touch."""
    ranked = sorted(cuts, key=lambda source: -cuts[source].touching)[:_MOST_SCANS]
    chosen = (source for source in ranked if cuts[source].touching >= _LEAST_TOUCHING)
    parts = (_touching_part(read_picture(source, dpi), imaging, backing) for source in chosen)
    return [part for part in parts if part]


def _touching_part(picture: Picture, imaging: Imaging, backing: Sequence[int]) -> BeltChunk | None:
    """Where its kernels touch, as full segmentation parts them; None if none do."""
    rgb, _, objects = segmented(picture, imaging.aspect)
    owners, others = np.zeros(rgb.shape[:2], np.float32), np.zeros(rgb.shape[:2], np.uint8)
    for number, (blob, status) in enumerate(objects, start=1):
        if status == "kernel":
            owners[blob.window][blob.mask > 0] = number
        else:
            others[blob.window] |= blob.mask
    # The seams within a clump are not known, so it must teach nothing.
    hidden = (cv2.dilate(others, _NEAR) > 0) & (owners == 0)
    rgb = np.where(hidden[..., None], np.array(backing, np.uint8), balanced(rgb, imaging.backing))
    rgb = zoomed(_stretched(rgb, 1 / imaging.aspect), imaging.zoom(picture.dpi))
    owners = np.asarray(cv2.resize(owners, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT))
    contacts = np.argwhere((owners > 0) & (cv2.dilate(owners, _NEAR) > owners))
    if not len(contacts):
        return None
    middle = contacts[np.abs(contacts - np.median(contacts, axis=0)).max(axis=1).argmin()]
    top, left = np.minimum(middle - _SIDE // 2, np.subtract(owners.shape, _SIDE)).clip(0)
    window = np.s_[top : top + _SIDE, left : left + _SIDE]
    numbers = owners[window].astype(np.int32)
    return BeltChunk(0, rgb[window].copy(), _kernels(numbers), numbers)


def _stretched(rgb: Bytes, along: float) -> Bytes:
    return rgb if along == 1 else np.asarray(cv2.resize(rgb, None, fx=1, fy=along), np.uint8)


def _kernels(owners: np.ndarray) -> tuple[Placed, ...]:
    rows, columns = np.nonzero(owners)
    order = np.argsort(owners[rows, columns], kind="stable")
    numbers, starts = np.unique(owners[rows, columns][order], return_index=True)
    parts = zip(
        numbers, *(np.split(each[order], starts[1:]) for each in (columns, rows)), strict=True
    )
    return tuple(
        Placed(
            "", "", x.mean(), y.mean(), len(x), x.min(), y.min(), x.max() + 1, y.max() + 1, number
        )
        for number, x, y in parts
    )


def varied(scan: BeltChunk, backing: Sequence[int]) -> Iterator[BeltChunk]:
    """Itself, then turned, scaled and lit in other ways, since a scan has few seams."""
    yield scan
    rows, columns = scan.rgb.shape[:2]
    for degrees, scale, light in _VARIATIONS:
        turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, scale)
        rgb = cv2.warpAffine(scan.rgb, turn, (columns, rows), borderValue=backing)
        owners = cv2.warpAffine(
            np.asarray(scan.owners, np.float32), turn, (columns, rows), flags=cv2.INTER_NEAREST
        ).astype(np.int32)
        if owners.any():
            yield BeltChunk(0, lit(np.asarray(rgb, np.uint8), light), _kernels(owners), owners)
